"""Level Zero: the loader's headers, and those of the functions that Intel's driver serves."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from callproof.api import Api
from callproof.api.headers import conventions
from callproof.api.headers.conventions import ADDRESS, OUT, Corrections, filled, sized
from callproof.api.headers.declarations import Declarations

_LOADER_HEADERS = (
    "ze_api.h",
    "zes_api.h",
    "zet_api.h",
    "zer_api.h",
    "loader/ze_loader.h",
    "newer.h",
)
_DRIVER_HEADERS = (
    "driver_experimental/zex_api.h",
    "driver_experimental/mcl_ext/zex_mutable_cmdlist_ext.h",
    "zet_intel_gpu_metric.h",
    "undeclared.h",
)
# Exported from loader 1.33 on, which is newer than the headers. Its new enums are integers here.
_NEWER = """
ze_result_t zeCommandListAppendSignalEventWithParameters(
    ze_command_list_handle_t hCommandList, const void *pNext, ze_event_handle_t hEvent);
ze_result_t zeCommandListAppendWaitOnEventsWithParameters(
    ze_command_list_handle_t hCommandList, const void *pNext, uint32_t numEvents,
    ze_event_handle_t *phEvents); ///< [in][range(0, numEvents)]
ze_result_t zeCommandQueueSetPriorityExt(
    ze_command_queue_handle_t hCommandQueue, ze_command_queue_priority_t priority);
ze_result_t zeDeviceGetCompilerInfo(
    ze_device_handle_t hDevice, uint32_t paramName, const void *pNext, size_t *pSize, void *pData);
ze_result_t zeKernelGetModuleHandle(ze_kernel_handle_t hKernel, ze_module_handle_t *phModule);
ze_result_t zeModuleGetDeviceHandle(ze_module_handle_t hModule, ze_device_handle_t *phDevice);
ze_result_t zesDeviceGetHealthStatusExt(zes_device_handle_t hDevice, uint32_t *pHealth);
ze_result_t zesDeviceSetHealthStatusExt(zes_device_handle_t hDevice, uint32_t health);
"""
# Served by name, and declared in none of the driver's public headers.
_UNDECLARED = """
ze_result_t zeGraphPauseCaptureExt(ze_graph_handle_t hGraph);
ze_result_t zeGraphResumeCaptureExt(ze_graph_handle_t hGraph);
ze_result_t zeGraphGetIdExt(ze_graph_handle_t hGraph, uint64_t *pGraphId);
"""

_CORRECTIONS: Corrections = {
    # Memory that the device reads or writes.
    r"zeCommandListAppendWriteGlobalTimestamp\.dstptr": ADDRESS,
    r"zeCommandListAppendLaunch\w+Indirect\.p\w+Buffer": ADDRESS,
    r"(\w+_t|zexCounterBasedEventCreate)\.(device|host)Address": ADDRESS,
    r"ze_rtas_\w+\.(pBounds(Out)?|ppGeometries)": ADDRESS,
    # Values that are passed by address.
    r"zeCommandListAppendMemoryFill\w*\.pattern": sized("bytes", "pattern_size"),
    r"zexCommandListAppendMemoryFill\w*\.pattern": sized("bytes", "patternSize"),
    r"(zeKernelSetArgumentValue|ze_mutable_kernel_\w+)\.pArgValue": sized("bytes", "argSize"),
    r"zexVariableSetValue\.pValue": sized("bytes", "valueSize"),
    r"\w+_ipc_\w+_t\.data|\w+_[lu]uid\w*_t\.id": {"content": "bytes"},
    r"\w+WithArguments\.pArguments": {"content": "values", "length": None, "selector": "hKernel"},
    r"\w+\.pConstantValues": {"content": "values", "length": None},
    r"ze_mutable_graph_argument_exp_desc_t\.pArgValue": {"content": "unsized"},
    r"zeDeviceGetRuntimeRequirements\.pObjDesc": {"content": "chain"},
    r"ze\w+GetExtensionFunctionAddress\.ppFunctionAddress": {
        "content": "entry",
        "selector": "name",
    },
    # Binaries.
    r"ze_module_desc_t\.pInputModule": sized("binary", "inputSize"),
    r"ze_module_program_exp_desc_t\.pInputModules": sized("binary", "count", sizes="inputSizes"),
    r"zesFirmwareFlash\.pImage": sized("binary", "size"),
    r"zexCommandListLoadNativeBinary\.pBinary": sized("binary", "binarySize"),
    r"zexCommandListGetNativeBinary\.pModule": sized("binary", "moduleSize"),
    r"zeDeviceGetCompilerInfo\.pData": filled("binary", "pSize"),
    r"zexCommandListGetNativeBinary\.pBinary": filled("binary", "pBinarySize"),
    r"\w+\.p(ModuleNativeBinary|KernelBinary|DebugInfo)": filled("binary", "pSize"),
    # Text that the driver writes.
    r"\w+\.p(BuildLog|FirmwareLog|Requirements|Name)": filled("string", "pSize"),
    r"zexKernelGetArgumentType\.pString": filled("string", "pSize"),
    r"zeIntelGetDriverVersionString\.pDriverVersion": filled("string", "pVersionSize"),
    r"zeKernelGetSourceAttributes\.pString": {"content": "data", "type": "void**"},
    # A const input that is marked as an output too.
    r"zeCommandListGetNextCommandIdWithKernelsExp\.desc": {"direction": "in"},
    # Arrays that are described in words only, or wrongly.
    r"\w+\.phWaitEvents": {"length": "numWaitEvents", "direction": "in"},
    r"zetIntelMetricTracerDecodeExp2\.phMetric": {"length": "metricCount"},
    r"zetIntelMetricTracerDecodeExp2\.phMetricScopes": {"length": "metricScopeCount"},
    r"zetMetricTracerCreateExp\.phMetricGroups": {"length": "metricGroupCount"},
    r"zesDriverEventListen(Ex)?\.pEvents": {"length": "count"},
    r"zesFabricPortGetMultiPortThroughput\.pThroughput": {"type": "void**"},
    r"zetMetricCreateFromProgrammableExp2?\.pParameterValues": {"length": "parameterCount"},
    r"zetDeviceCreateMetricGroupsFromMetricsExp\.phMetrics": {"length": "metricCount"},
    r"zetDeviceGetConcurrentMetricGroupsExp\.phMetricGroups": {"length": "metricGroupCount"},
    r"\w+\.pMetricGroupsCountPerConcurrentGroup": {
        "length": "metricGroupCount",
        "written": "pConcurrentGroupCount",
    },
    r"\w+GetExcludedMetricsExp\.phMetrics": filled("data", "pCount"),
    r"\w+\.pParameterInfo": filled("data", "pParameterCount"),
    r"\w+\.pValueInfo": filled("data", "pValueInfoCount"),
    r"zet_intel_metric_calculation_exp_desc_t\.phMetrics": {"length": "metricCount"},
    r"zet_intel_metric_calculation_exp_desc_t\.phMetricScopes": {"length": "metricScopesCount"},
    r"zetIntel\w+\.pMetricResults": ADDRESS,  # counted in reports, whose size is not passed
    r"zexCommandListAppendMIMath\.opArray": {"length": "noOperations"},
    r"zexCommandListGetVariablesList\.pVariablesInfos": filled("data", "pVariablesCount"),
    r"zexMemGetIpcHandles\.pIpcHandles": filled("data", "numIpcHandles"),
    r"zex_device_module_register_file_exp_t\.registerFileSizes": {
        "length": "registerFileSizesCount"
    },
    r"zexCounterBasedEventGetIpcHandle\.phIpc|zeDeviceGetPriorityLevels\.\w+Priority": OUT,
    r"zeCommandListEndGraphCapture\w+\.phGraph": {"optional": False},
    r"zetTracerExpSet\w+\.pCoreCbs": {**ADDRESS, "type": "void*"},
    # Unions.
    r"(zet_typed_value_t\.value|zet_debug_event_t\.info)": {"selector": "type"},
}
_UNION_CASES = {
    "zet_value_t.ui32": "ZET_VALUE_TYPE_UINT32",
    "zet_value_t.ui64": "ZET_VALUE_TYPE_UINT64",
    "zet_value_t.fp32": "ZET_VALUE_TYPE_FLOAT32",
    "zet_value_t.fp64": "ZET_VALUE_TYPE_FLOAT64",
    "zet_value_t.b8": "ZET_VALUE_TYPE_BOOL8",
    "zet_debug_event_info_t.detached": "ZET_DEBUG_EVENT_TYPE_DETACHED",
    "zet_debug_event_info_t.module": "ZET_DEBUG_EVENT_TYPE_MODULE_(UN)?LOAD",
    "zet_debug_event_info_t.thread": "ZET_DEBUG_EVENT_TYPE_THREAD_(STOPPED|UNAVAILABLE)",
    "zet_debug_event_info_t.page_fault": "ZET_DEBUG_EVENT_TYPE_PAGE_FAULT",
}
# The driver's stypes are macros without a comment. These do not spell their struct's name.
_DRIVER_STRUCTS = {
    "ZEX_STRUCTURE_TYPE_LABEL_DESCRIPTOR": "zex_label_desc_t",
    "ZEX_STRUCTURE_TYPE_OPERAND_DESCRIPTOR": "zex_operand_desc_t",
    "ZEX_STRUCTURE_TYPE_VARIABLE_DESCRIPTOR": "zex_variable_desc_t",
    "ZEX_STRUCTURE_TYPE_TEMP_VARIABLE_DESCRIPTOR": "zex_temp_variable_desc_t",
    "ZEX_STRUCTURE_TYPE_COMMAND_VISIT_EXT_DESC": "ze_visit_ext_desc_t",
    "ZEX_INTEL_STRUCTURE_TYPE_QUEUE_COPY_OPERATIONS_OFFLOAD_HINT_EXP_PROPERTIES": (
        "zex_intel_queue_copy_operations_offload_hint_exp_desc_t"
    ),
    "ZEX_STRUCTURE_COUNTER_BASED_EVENT_EXTERNAL_STORAGE_ALLOC_PROPERTIES": (
        "zex_counter_based_event_external_storage_properties_t"
    ),
}


def derive(loader: Path, driver: Path) -> tuple[Api, dict[str, Any]]:
    """The model, and what a C header needs besides, from checkouts of the two repositories."""
    with tempfile.TemporaryDirectory() as folder:
        include = Path(folder)
        shutil.copytree(driver / "level_zero/include", include, dirs_exist_ok=True)
        shutil.copytree(loader / "include", include / "level_zero", dirs_exist_ok=True)
        text = "".join(_rewrite_as_c(path) for path in sorted(include.rglob("*.h")))
        extensions = dict(re.findall(r"#define (\w+) .*\((ze\w?_\w+?)(?:_ext)?_t[,)]", text))
        constants = re.findall(r'#define (ZE\w+) +(?:\d+|"\w+") *$', text, re.MULTILINE)
        (include / "level_zero/newer.h").write_text(_NEWER)
        (include / "level_zero/undeclared.h").write_text(_UNDECLARED)
        exported = _parse(include, _LOADER_HEADERS).functions
        header = _parse(include, _LOADER_HEADERS + _DRIVER_HEADERS, [*extensions, *constants])

    conventions.describe(header, _CORRECTIONS)
    conventions.pick_union_fields(header, _UNION_CASES)
    chained = {
        enum: conventions.announced_structs(header, enum)
        for enum in ("ze_structure_type_t", "zes_structure_type_t", "zet_structure_type_t")
    }
    for name, enum in extensions.items():
        if name in header.macros:
            _extend(header, f"{enum}_t", name, chained)
    for enum in ("zes_structure_type_t", "zet_structure_type_t"):
        header.types[enum] = replace(header.types[enum], answers=chained[enum])

    functions = {
        name: replace(function, by_name=name not in exported)
        for name, function in sorted(header.functions.items())
        if not name.startswith("zel") or name == "zelLoaderTranslateHandle"
    }
    types = conventions.needed_types(
        header,
        functions.values(),
        lambda it: it.kind != "callback" and not re.search(r"^zel_|(_params|callbacks)_t", it.name),
    )
    results = types["ze_result_t"].values
    answers = {code for name, code in results.items() if code and "_ERROR_" not in name}
    version = re.search(r"@version v\S+-r(\S+)", (loader / "include/ze_api.h").read_text())
    assert version, "ze_api.h does not state its version"
    core = chained["ze_structure_type_t"]
    api = Api("ze", version[1], "ze_result_t", frozenset(answers), functions, types, core)
    return api, {
        "header": header,
        "constants": {name: header.macros[name] for name in constants if name in header.macros},
        "tables": _dispatch_tables(loader),
    }


def _rewrite_as_c(path: Path) -> str:
    text = path.read_text()
    text = re.sub(r"using (\w+)_ext_t = uint32_t;", r"typedef \1_t \1_ext_t;", text)
    text = re.sub(r"static_cast<(\w+)>", r"(\1)", text).replace("constexpr", "static const")
    path.write_text(text)
    return text


def _parse(include: Path, names: tuple[str, ...], macros: Sequence[str] = ()) -> Declarations:
    text = "".join(f"#include <level_zero/{name}>\n" for name in names)
    return Declarations(text, [include], macros, distinct=r"\w+_flags_t|ze_bool_t")


def _extend(header: Declarations, enum: str, name: str, chained: dict[str, dict[int, str]]) -> None:
    """Adds a value that the driver defines as a macro to the enum that it is cast to."""
    value = int(header.macros[name])
    type_ = header.types[enum]
    header.types[enum] = replace(type_, values={**type_.values, name: value})
    words = set(name.lower().split("_")) - {"structure", "type"} | {"t"}
    spelled = (it for it in header.types if set(it.split("_")) == words)
    if enum in chained and (struct := _DRIVER_STRUCTS.get(name) or next(spelled, None)):
        chained[enum].setdefault(value, struct)


def _dispatch_tables(loader: Path) -> dict[str, Any]:
    """For each getter that a driver exports: its table's type, and each slot's function and age."""
    tables = {}
    for family in ("ze", "zes", "zet", "zer"):
        declared = (loader / f"include/{family}_ddi.h").read_text()
        filled_in = (loader / f"source/loader/{family}_ldrddi.cpp").read_text()
        for getter, type_, body in re.findall(
            r"^(\w+ProcAddrTable)\(.*?(\w+_dditable_t)\*(.*?)^}",
            filled_in,
            re.DOTALL | re.MULTILINE,
        ):
            found = re.findall(
                r"VERSION_1_(\d+)\) {[^}]*?pDdiTable->(\w+) += loader\w*::(\w+)", body
            )
            slots = {slot: [function, int(minor)] for minor, slot, function in found}
            layout = declared.partition(f"struct _{type_}\n")[2].partition("}")[0]
            order = re.findall(r"(pfn\w+);", layout)
            tables[getter] = {"type": type_, "slots": {slot: slots[slot] for slot in order}}
    return tables
