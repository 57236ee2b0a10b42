"""OpenCL with Intel's USM extension. Its headers have no annotations, but very regular names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from callproof.api import Api, Function, Member, Type
from callproof.api.headers import conventions
from callproof.api.headers.conventions import ADDRESS, Corrections, sized
from callproof.api.headers.declarations import Declarations
from derive_model.opencl_answers import ANSWERS

_STATUS = "cl_status"
_BY_NAME = re.compile(
    r"cl(\w*Mem(Alloc|Free|BlockingFree|AllocInfo|Pointer|Fill|cpy|Advise|set)?INTEL"
    r"|CreateBufferWithPropertiesINTEL|CreateProgramWithILKHR|GetKernelSu\w+KHR)"
)
# Comments that head a group of values without naming their type as it is declared.
_GROUPS = {
    "error codes": _STATUS,
    "command execution status": "cl_execution_status",
    "cl_mem_flags and cl_svm_mem_flags": "cl_mem_flags",
    "cl_unified_shared_memory_capabilities_intel": (
        "cl_device_unified_shared_memory_capabilities_intel"
    ),
    "cl_mem_alloc_info_intel": "cl_mem_info_intel",
}
_EXTENSIONS = r"cl_(intel_(unified_shared_memory|required_subgroup_size)|khr_(icd|fp16))"


def _listed(length: str, written: str) -> dict[str, Any]:
    return {"length": length, "written": written, "optional": True}


_CORRECTIONS: Corrections = {
    r"\w+\.event_wait_list": {"length": "num_events_in_wait_list"},
    r"\w+\.event_list": {"length": "num_events"},
    r"\w+\.(devices|device_list|lengths|binary_status)": {"length": "num_devices"},
    r"\w+\.mem_(objects|list)": {"length": "num_mem_objects"},
    r"\w+GLObjects\.mem_objects": {"length": "num_objects"},
    r"\w+\.(svm_pointers|sizes)": {"length": "num_svm_pointers", "direction": "in"},
    r"\w+\.(input_headers|header_include_names)": {"length": "num_input_headers"},
    r"\w+\.input_programs": {"length": "num_input_programs"},
    r"\w+\.\w+_work_(offset|size)": {"length": "work_dim"},
    r"\w+\.(\w*origin|region)": {"length": 3},
    r"clGetPlatformIDs\.platforms": _listed("num_entries", "num_platforms"),
    r"clGetDeviceIDs\.devices": _listed("num_entries", "num_devices"),
    r"clCreateSubDevices\.out_devices": _listed("num_devices", "num_devices_ret"),
    r"clCreateKernelsInProgram\.kernels": _listed("num_kernels", "num_kernels_ret"),
    r"\w+\.image_formats": _listed("num_entries", "num_image_formats"),
    r"clEnqueue(?!Marker\.)\w+\.event|\w+\.(\w+_ret|binary_status)": {"optional": True},
    r"clGet\w+\.num_(platforms|devices|image_formats)": {"optional": True},
    r"clGet\w+\.param_value": sized(
        "info",
        "param_value_size",
        selector="param_name",
        written="param_value_size_ret",
        direction="out",
        optional=True,
    ),
    r"clSetKernelExecInfo\.param_value": sized("info", "param_value_size", selector="param_name"),
    r"clGetKernelSubGroupInfo\w*\.input_value": sized("bytes", "input_value_size"),
    r"clSetKernelArg\.arg_value": sized("bytes", "arg_size"),
    r"clSetProgramSpecializationConstant\.spec_value": sized("bytes", "spec_size"),
    r"\w+\.pattern": sized("bytes", "pattern_size"),
    r"clEnqueueFillImage\.fill_color": {"content": "unsized"},
    r"clCreateSubBuffer\.buffer_create_info": {"content": "data", "type": "cl_buffer_region*"},
    r"clEnqueueNativeKernel\.args_mem_loc": ADDRESS,
    r"clCreateProgramWithIL\w*\.il": sized("binary", "length"),
    r"clCreateProgramWithBinary\.binaries": sized("binary", "num_devices", sizes="lengths"),
    r"clCreateProgramWithSource\.strings": sized("binary", "count", sizes="lengths"),
    r"clCreateProgramWithSource\.lengths": {"length": "count"},
    r"clSetUserEventStatus\.execution_status": {"type": "cl_execution_status"},
    r"clSetEventCallback\.command_exec_callback_type": {"type": "cl_execution_status"},
    r"\w+\.(errcode_ret|binary_status)": {"type": f"{_STATUS}*"},
}


def derive(include: Path) -> tuple[Api, dict[str, Any]]:
    """The model, and what a C header needs besides, from the folder that holds `CL/`."""
    core = (include / "CL/cl.h").read_text()
    sections = re.split(r"^/\*{20,}\n\* ", (include / "CL/cl_ext.h").read_text(), flags=re.M)
    extensions = "".join(it for it in sections if re.match(_EXTENSIONS + "\n", it))
    groups = list(_groups(core + extensions))
    enums = {type_ for type_, _ in groups}
    header = Declarations(
        # Without a language version, the headers do without anonymous unions.
        "#undef __STDC_VERSION__\n#define CL_TARGET_OPENCL_VERSION 310\n"
        "#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n#include <CL/opencl.h>",
        [include],
        macros=[name for _, name in groups],
        distinct="|".join(enums),
    )
    _make_enums(header, groups, core + extensions)
    conventions.rewrite(header, lambda owner, it, _: _by_type(header, owner, it))
    conventions.correct(header, _CORRECTIONS)

    exported = set(re.findall(r"^ *(cl\w+)\(", core + (include / "CL/cl_gl.h").read_text(), re.M))
    exported = {name for name in exported if not name.endswith(("KHR", "INTEL"))}
    functions = {
        name: _with_status(replace(function, by_name=name not in exported))
        for name, function in sorted(header.functions.items())
        if name in exported or _BY_NAME.fullmatch(name)
    }
    types = conventions.needed_types(header, functions.values(), lambda it: it.name in enums)
    dispatch = (include / "CL/cl_icd.h").read_text().partition("struct _cl_icd_dispatch {")[2]
    slots = re.findall(r"(cl[A-Z]\w+);", dispatch.partition("} cl_icd_dispatch")[0])
    release = max(re.findall(r"#ifdef CL_VERSION_(\d_\d)", core)).replace("_", ".")
    return Api("cl", release, _STATUS, frozenset(), functions, types, {}), {
        "header": header,
        "dispatch": list(dict.fromkeys(it for it in slots if not it.endswith("_tag"))),
    }


def _groups(text: str) -> Iterator[tuple[str, str]]:
    """Each value's type and name: they are macros under a comment such as `/* cl_mem_info */`."""
    type_ = None
    for line in text.splitlines():
        if (heading := re.fullmatch(r"/\*+ *(.*?)(?: - bitfield)? *\*/", line)) and (
            "reserved" not in line
        ):
            title = _GROUPS.get(heading[1].lower(), heading[1])
            type_ = title if re.fullmatch(r"cl_\w+", title) and title != "cl_version" else None
        elif type_ and (
            macro := re.match(r"#define (CL_\w+)(?<!_EXTENSION_VERSION) +[-(\dC]", line)
        ):
            yield type_, macro[1]


def _make_enums(header: Declarations, groups: Sequence[tuple[str, str]], text: str) -> None:
    for name in (_STATUS, "cl_execution_status"):
        header.types[name] = Type(name, "int", 4, signed=True)
    for name in dict(groups):
        values = {macro: int(header.macros[macro]) for type_, macro in groups if type_ == name}
        is_flags = re.search(rf"typedef cl_bitfield +{name};", text)
        type_ = replace(header.types[name], kind="flags" if is_flags else "enum", values=values)
        header.types[name] = replace(type_, answers=_answers(type_))
    header.types["cl_bool"] = replace(header.types["cl_bool"], kind="bool")


def _answers(enum: Type) -> dict[int, str]:
    if not re.search(r"_info(_intel)?$", enum.name):
        return {}
    answers: dict[int, str] = {}
    for name, value in enum.values.items():
        answer = next(type_ for type_, end in ANSWERS if re.search(f"({end})$", name))
        is_known = answer != "uint32_t" or not name.endswith(("_KHR", "_INTEL"))
        if answer and is_known:
            answers.setdefault(value, answer)
    return answers


def _by_type(header: Declarations, owner: str, member: Member) -> Member:
    if member.name == "flags" and member.type == "uint64_t":
        return replace(member, type="cl_mem_flags")
    if member.type == "void*":
        return replace(member, content="address")
    if member.base == "char":
        return replace(member, content="string")
    if member.name.endswith("properties") and member.const:
        return replace(member, content="list", type="uint64_t*")
    is_output = owner in header.functions and member.depth and not member.const
    return replace(member, direction="out") if is_output else member


def _with_status(function: Function) -> Function:
    returns = function.returns
    if returns.type == "int32_t":
        returns = replace(returns, type=_STATUS)
    elif function.name.startswith("clGetExtensionFunctionAddress"):
        returns = replace(returns, content="entry", selector="func_name")
    elif returns.depth:
        returns = replace(returns, content="address")
    has_errcode = any(param.name == "errcode_ret" for param in function.params)
    return replace(function, returns=returns, status_param="errcode_ret" if has_errcode else None)
