"""The model of one build of Unified Runtime, from its `ur_api.h`."""

import re
from dataclasses import replace
from pathlib import Path

from callproof.api.codec import answer_base
from callproof.api.headers import conventions
from callproof.api.headers.conventions import OUT, Corrections, sized
from callproof.api.headers.declarations import Declarations
from callproof.api.model import Api, Type

_CORRECTIONS: Corrections = {
    # Arrays that are described in words only.
    r"ur\w+\.p(Global|Local)Work(Offset|Size)": {"length": "workDim"},
    r"urKernelGetSuggested\w+\.p\w+Work(Offset|Size)": {"length": "numWorkDim"},
    r"ur\w+\.pSyncPointWaitList": {"length": "numSyncPointsInWaitList"},
    r"urDeviceSelectBinary\.pBinaries": {"length": "NumBinaries"},
    r"urKernelSetSpecializationConstants\.pSpecConstants": {"length": "count"},
    r"ur_device_partition_properties_t\.pProperties": {"length": "PropCount"},
    r"urAdapterGet\.phAdapters": {"written": "pNumAdapters"},
    r"urPlatformGet\.phPlatforms": {"written": "pNumPlatforms"},
    r"urDeviceGet(Selected)?\.phDevices": {"written": "pNumDevices"},
    r"urDevicePartition\.phSubDevices": {"written": "pNumDevicesRet"},
    # Values that are passed by address.
    r"ur\w+\.pPattern": sized("bytes", "patternSize"),
    r"urKernelSetArgValue\.pArgValue": sized("bytes", "argSize"),
    r"\w+_update_value_arg_desc_t\.pNewValueArg": sized("bytes", "argSize"),
    r"\w+_update_pointer_arg_desc_t\.pNewPointerArg": {"type": "void**", "content": "data"},
    r"ur_specialization_constant_info_t\.pValue": sized("bytes", "size"),
    r"ur_exp_kernel_arg_value_t\.value": sized("bytes", "size"),
    r"urUSMPoolSetInfoExp\.pPropValue": sized("info", "propSize", selector="propName"),
    # Binaries.
    r"urProgramCreateWithIL\.pIL": sized("binary", "length"),
    r"urProgramCreateWithBinary\.ppBinaries": sized("binary", "numDevices", sizes="pLengths"),
    r"ur_program_metadata_value_t\.pData": sized("binary", "size"),
    r"ur_program_metadata_value_t\.pString": sized("string", "size"),
    # These two queries take no capacity: the size that they return is all there is to go by.
    r"ur(USMPool|BindlessImagesImage)GetInfoExp\.pPropValue": {"content": "unsized", **OUT},
    r"urQueueGetNativeHandle\.pDesc": {"direction": "in"},
}
_UNION_CASES = {
    "ur_device_partition_value_t.equally": "UR_DEVICE_PARTITION_EQUALLY",
    "ur_device_partition_value_t.count": "UR_DEVICE_PARTITION_BY_COUNTS",
    "ur_device_partition_value_t.affinity_domain": "UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN",
    "ur_program_metadata_value_t.data32": "UR_PROGRAM_METADATA_TYPE_UINT32",
    "ur_program_metadata_value_t.data64": "UR_PROGRAM_METADATA_TYPE_UINT64",
    "ur_program_metadata_value_t.pData": "UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY",
    "ur_program_metadata_value_t.pString": "UR_PROGRAM_METADATA_TYPE_STRING",
    "ur_exp_kernel_arg_value_t.value": "UR_EXP_KERNEL_ARG_TYPE_VALUE",
    "ur_exp_kernel_arg_value_t.pointer": "UR_EXP_KERNEL_ARG_TYPE_POINTER",
    "ur_exp_kernel_arg_value_t.memObjTuple": "UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ",
    "ur_exp_kernel_arg_value_t.sampler": "UR_EXP_KERNEL_ARG_TYPE_SAMPLER",
    "ur_kernel_launch_property_value_t.clusterDim": r"\w+_PROPERTY_ID_CLUSTER_DIMENSION",
    "ur_kernel_launch_property_value_t.cooperative": r"\w+_PROPERTY_ID_COOPERATIVE",
    "ur_kernel_launch_property_value_t.workgroup_mem_size": r"\w+_PROPERTY_ID_WORK_GROUP_MEMORY",
    "ur_kernel_launch_property_value_t.opportunistic_queue_serialize": r"\w+_ID_OPPORTUNISTIC_\w+",
}
_BINARY_ANSWERS = ("UR_PROGRAM_INFO_IL", "UR_PROGRAM_INFO_BINARIES")


def declarations(path: Path) -> Declarations:
    header = Declarations(
        f'#include "{path.resolve()}"', distinct=r"\w+_flags_t|ur_bool_t|\w+_native_handle_t"
    )
    for name in header.types:
        if name.endswith("_native_handle_t"):
            header.types[name] = Type(name, "handle", 8)
    conventions.describe(header, _CORRECTIONS)
    conventions.pick_union_fields(header, _UNION_CASES)
    for name, type_ in header.types.items():
        if type_.kind == "enum":
            header.types[name] = replace(type_, answers=_answers(header, type_))
    return header


def model(header: Declarations, release: str) -> Api:
    # UR_FUNCTION_USM_HOST_ALLOC is urUSMHostAlloc.
    ids = {
        name.removeprefix("UR_FUNCTION_").replace("_", ""): value
        for name, value in header.types["ur_function_t"].values.items()
    }
    functions = {
        name: replace(header.functions[name], id=ids.get(name[2:].upper()))
        for name in sorted(header.functions)
    }
    types = conventions.needed_types(
        header, functions.values(), lambda it: not it.name.endswith("_params_t")
    )
    chained = conventions.announced_structs(header, "ur_structure_type_t")
    return Api("ur", release, "ur_result_t", frozenset(), functions, types, chained)


def _answers(header: Declarations, enum: Type) -> dict[int, str]:
    """From comments that begin like `[::ur_device_handle_t[]]`."""
    answers = {}
    for name, value in enum.values.items():
        found = re.match(r"\[(?:::)?(\w+) ?(\*?)(\[\d*\])?\]", header.comments[enum.name, name])
        if found and name not in _BINARY_ANSWERS:
            base = "int32_t" if found[1] == "int" else header.aliases.get(found[1], found[1])
            if base not in header.types:
                base = base.removesuffix("_t") + "s_t"  # the bits stand for their flags
            answer = base + found[2] + ("[]" if found[3] else "")
            if answer_base(answer) in header.types:
                answers[value] = answer
    return answers
