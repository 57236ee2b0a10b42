"""What each Level Zero function means, by the specification and the headers of Intel's driver."""

import re

from callproof.api.semantics.operands import area, copy_region, reads, records, texels, writes
from callproof.api.semantics.vocabulary import (
    NO_EFFECT,
    NOT_MODELLED,
    Action,
    Cell,
    CommandKind,
    MemoryKind,
    Semantics,
    Trait,
    each,
    row,
)

_LIST = "hCommandList"
_EVENTS = {"signals": "hSignalEvent", "waits": "phWaitEvents"}
_NO_EVENTS = {"signals": "", "waits": ""}
_COPY = (writes("dstptr"), reads("srcptr"))
_TO_IMAGE = writes(None, area("pDstRegion"), image="hDstImage")
_FROM_IMAGE = reads(None, area("pSrcRegion"), image="hSrcImage")
_TIMESTAMP, _KERNEL_TIMESTAMPS, _GROUP_COUNT = 8, 32, 12  # their sizes
# The specification asks less of a barrier with a wait list, and of a signal or a reset. Intel's
# driver stalls for them, and its adapters rely on that.
_BARRIER = Trait.FOLLOWS_ALL | Trait.HOLDS_ALL


def _append(*cells: Cell, **parts: str) -> Semantics:
    return row(Action.COMMAND, *cells, **{"target": _LIST, **_EVENTS, **parts})


def _transfer(*cells: Cell, **parts: str) -> Semantics:
    return _append(CommandKind.TRANSFER, *cells, **parts)


def _launch(*cells: Cell, **parts: str) -> Semantics:
    return _append(CommandKind.KERNEL, *cells, **{"kernel": "hKernel", **parts})


def _destroy(handle: str, *cells: Cell, **parts: str) -> Semantics:
    return row(Trait.DEFERRED, *cells, destroys=handle, **parts)


def _create_event(action: Action, *cells: Cell, **parts: str) -> Semantics:
    return row(action, *cells, creates="phEvent", **parts)


_COMMANDS = {
    **each(
        _launch(groups="pLaunchFuncArgs"),
        "zeCommandListAppendLaunchKernel zeCommandListAppendLaunchCooperativeKernel",
    ),
    "zeCommandListAppendLaunchKernelWithParameters": _launch(groups="pGroupCounts"),
    "zeCommandListAppendLaunchKernelWithArguments": _launch(
        arguments="pArguments", groups="groupCounts", group_size="groupSizes"
    ),
    "zexCommandListAppendVariableLaunchKernel": _launch(),
    "zeCommandListAppendLaunchKernelIndirect": _launch(
        reads("pLaunchArgumentsBuffer", _GROUP_COUNT)
    ),
    "zeCommandListAppendLaunchMultipleKernelsIndirect": _launch(
        reads("pCountBuffer", 4),
        reads("pLaunchArgumentsBuffer", records("numKernels", _GROUP_COUNT)),
        kernel="phKernels",
    ),
    **each(
        _transfer(*_COPY),
        """zeCommandListAppendMemoryCopy zeCommandListAppendMemoryCopyWithParameters
        zexCommandListAppendMemoryCopyWithParameters""",
    ),
    "zeCommandListAppendMemoryCopyFromContext": _transfer(*_COPY, source_context="hContextSrc"),
    # `size` may be more than the structure that is copied.
    "zeRTASBuilderCommandListAppendCopyExt": _transfer(writes("dstptr", 0), reads("srcptr", 0)),
    "zeCommandListAppendMemoryCopyRegion": _transfer(
        writes("dstptr", copy_region("dstRegion", "dstPitch", "dstSlicePitch")),
        reads("srcptr", copy_region("srcRegion", "srcPitch", "srcSlicePitch")),
    ),
    "zeCommandListAppendMemoryFill": _transfer(writes("ptr")),
    "zeCommandListAppendMemoryFillWithParameters": _transfer(writes("ptr")),
    "zexCommandListAppendMemoryFillWithParameters": _transfer(writes("ptr"), signals="hEvent"),
    "zeCommandListAppendImageCopy": _transfer(
        writes(None, area(), image="hDstImage"), reads(None, area(), image="hSrcImage")
    ),
    "zeCommandListAppendImageCopyRegion": _transfer(_TO_IMAGE, _FROM_IMAGE),
    "zeCommandListAppendImageCopyToMemory": _transfer(
        writes("dstptr", texels("pSrcRegion"), image="hSrcImage"), _FROM_IMAGE
    ),
    "zeCommandListAppendImageCopyToMemoryExt": _transfer(
        writes("dstptr", texels("pSrcRegion", "destRowPitch", "destSlicePitch"), image="hSrcImage"),
        _FROM_IMAGE,
    ),
    "zeCommandListAppendImageCopyFromMemory": _transfer(
        _TO_IMAGE, reads("srcptr", texels("pDstRegion"), image="hDstImage")
    ),
    "zeCommandListAppendImageCopyFromMemoryExt": _transfer(
        _TO_IMAGE,
        reads("srcptr", texels("pDstRegion", "srcRowPitch", "srcSlicePitch"), image="hDstImage"),
    ),
    "zeCommandListAppendHostFunction": _append(CommandKind.HOST_FUNCTION),
    "zeCommandListAppendWriteGlobalTimestamp": _append(
        CommandKind.TIMESTAMP, writes("dstptr", _TIMESTAMP)
    ),
    "zeCommandListAppendQueryKernelTimestamps": _append(
        CommandKind.TIMESTAMP,
        writes("dstptr", records("numEvents", _KERNEL_TIMESTAMPS, "pOffsets")),
        reads_events="phEvents",
    ),
    **each(
        _append(CommandKind.BARRIER, _BARRIER),
        "zeCommandListAppendBarrier zeCommandListAppendMemoryRangesBarrier",
    ),
    **each(
        _append(CommandKind.SIGNAL, Trait.FOLLOWS_ALL, signals="hEvent", waits=""),
        "zeCommandListAppendSignalEvent zeCommandListAppendSignalEventWithParameters",
    ),
    **each(
        _append(CommandKind.WAIT, Trait.HOLDS_ALL, signals="", waits="phEvents"),
        "zeCommandListAppendWaitOnEvents zeCommandListAppendWaitOnEventsWithParameters",
    ),
    "zeCommandListAppendEventReset": _append(
        CommandKind.RESET, _BARRIER, resets="hEvent", **_NO_EVENTS
    ),
    "zeCommandListAppendSignalExternalSemaphoreExt": _append(),
    "zeCommandListAppendWaitExternalSemaphoreExt": _append(
        CommandKind.WAIT, Trait.HOLDS_ALL | Trait.WAITS_OUTSIDE
    ),
    # The read has no extent, because it is meant to race with the write that ends it.
    **each(
        _append(
            CommandKind.WAIT,
            Trait.HOLDS_ALL | Trait.UNCAPTURABLE,
            reads("ptr", 0),
            word="ptr",
            value="data",
            descriptor="desc",
            waits="",
        ),
        "zexCommandListAppendWaitOnMemory zexCommandListAppendWaitOnMemory64",
    ),
    "zexCommandListAppendWriteToMemory": _append(
        _BARRIER | Trait.UNCAPTURABLE, writes("ptr", 0), word="ptr", value="data", **_NO_EVENTS
    ),
    "zetCommandListAppendMetricQueryEnd": _append(Trait.MARKER | Trait.HOLDS_ALL),
    "zetCommandListAppendMetricMemoryBarrier": _append(CommandKind.BARRIER, _BARRIER, **_NO_EVENTS),
    **each(
        _append(address="ptr", **_NO_EVENTS),
        "zeCommandListAppendMemoryPrefetch zeCommandListAppendMemAdvise",
    ),
    # Marks for a profiler, and arithmetic on the engine's own registers.
    **each(
        _append(**_NO_EVENTS),
        """zetCommandListAppendMarkerExp zetCommandListAppendMetricQueryBegin
        zetCommandListAppendMetricStreamerMarker zexCommandListAppendMILoadRegImm
        zexCommandListAppendMILoadRegReg zexCommandListAppendMIMath""",
    ),
    "zexCommandListAppendMILoadRegMem": _append(reads("address", 4), **_NO_EVENTS),
    "zexCommandListAppendMIStoreRegMem": _append(writes("address", 4), **_NO_EVENTS),
    "zexCommandListAppendCustomOperation": row(
        Action.NOT_MODELLED, signals="hEvent", waits="phWaitEvents"
    ),
    # Branches within a list, arguments that change after the append, and commands from elsewhere.
    **each(
        NOT_MODELLED,
        """zexCommandListAppendJump zexCommandListAppendLoadRegVariable
        zexCommandListAppendStoreRegVariable zexCommandListLoadNativeBinary
        zexCommandListTempMemSet zexKernelSetArgumentVariable zexKernelSetVariableGroupSize
        zexVariableSetValue
        zeCommandListVisitExt zeGraphVisitExt""",
    ),
}

_LISTS = {
    "zeDeviceGet": row(Action.LIST_DEVICES, root_devices="phDevices"),
    "zeDeviceGetSubDevices": row(Action.LIST_DEVICES, device="hDevice", sub_devices="phSubdevices"),
    "zeDeviceGetRootDevice": row(
        Action.LIST_DEVICES, device="hDevice", parent_device="phRootDevice"
    ),
    "zeDeviceCanAccessPeer": row(device="hDevice", peer="hPeerDevice", result="value"),
    "zeDeviceGetP2PProperties": row(device="hDevice", peer="hPeerDevice", result="pP2PProperties"),
    "zeDeviceGetCommandQueueGroupProperties": row(
        Action.DESCRIBE_ENGINES, device="hDevice", result="pCommandQueueGroupProperties"
    ),
    "zelLoaderTranslateHandle": row(
        Action.TRANSLATE_HANDLE, Trait.LOADER_ONLY, source="handleIn", result="handleOut"
    ),
    "zeCommandListCreate": row(
        Action.CREATE_LIST,
        Trait.CACHED,
        creates="phCommandList",
        device="hDevice",
        descriptor="desc",
    ),
    "zeCommandListCreateImmediate": row(
        Action.CREATE_IMMEDIATE_LIST,
        Trait.CACHED,
        creates="phCommandList",
        device="hDevice",
        descriptor="altdesc",
    ),
    "zeCommandQueueCreate": row(
        Action.CREATE_QUEUE,
        Trait.CACHED,
        creates="phCommandQueue",
        device="hDevice",
        descriptor="desc",
    ),
    "zeCommandListCreateCloneExp": row(
        Action.CLONE_LIST, creates="phClonedCommandList", source=_LIST
    ),
    "zeCommandListClose": row(Action.CLOSE, Trait.ENDS_BATCH, target=_LIST),
    "zeCommandListReset": row(Action.RESET_LIST, Trait.CACHED, target=_LIST),
    "zeCommandListDestroy": _destroy(_LIST, Action.DESTROY_LIST, Trait.CACHED),
    "zeCommandQueueDestroy": _destroy("hCommandQueue", Action.DESTROY_LIST, Trait.CACHED),
    "zeCommandQueueExecuteCommandLists": row(
        Action.SUBMIT,
        Trait.ENDS_BATCH,
        target="hCommandQueue",
        lists="phCommandLists",
        fence="hFence",
    ),
    **each(
        row(Action.SUBMIT, target="hCommandListImmediate", lists="phCommandLists", **_EVENTS),
        """zeCommandListImmediateAppendCommandListsExp
        zeCommandListImmediateAppendCommandListsWithParameters""",
    ),
    **each(
        row(Action.NUMBER_COMMAND, target=_LIST, command="pCommandId"),
        "zeCommandListGetNextCommandIdExp zeCommandListGetNextCommandIdWithKernelsExp",
    ),
    "zeCommandListUpdateMutableCommandsExp": row(Action.UPDATE, target=_LIST),
    "zeCommandListUpdateMutableCommandKernelsExp": row(Action.UPDATE, target=_LIST),
    "zeCommandListUpdateMutableCommandSignalEventExp": row(
        Action.UPDATE_SIGNAL, target=_LIST, command="commandId", value="hSignalEvent"
    ),
    "zeCommandListUpdateMutableCommandWaitEventsExp": row(
        Action.UPDATE_WAITS, target=_LIST, command="commandId", value="phWaitEvents"
    ),
    "zeCommandListHostSynchronize": row(Action.WAIT_TARGET, target=_LIST, timeout="timeout"),
    "zeCommandQueueSynchronize": row(Action.WAIT_TARGET, target="hCommandQueue", timeout="timeout"),
    "zeDeviceSynchronize": row(Action.WAIT_DEVICE, device="hDevice"),
    **each(
        NO_EFFECT,
        """zeCommandListGetContextHandle zeCommandListGetDeviceHandle zeCommandListGetFlags
        zeCommandListGetOrdinal zeCommandListImmediateGetFlags zeCommandListImmediateGetIndex
        zeCommandListImmediateGetMode zeCommandListImmediateGetPriority zeCommandListIsImmediate
        zeCommandListIsMutableExp zeCommandQueueGetFlags zeCommandQueueGetIndex
        zeCommandQueueGetMode zeCommandQueueGetOrdinal zeCommandQueueGetPriority
        zeCommandQueueSetPriorityExt zexCommandListGetLabel zexCommandListSetLabel
        zexCommandListGetNativeBinary zexCommandListGetVariable zexCommandListGetVariablesList
        zexCommandListSetCleanupCallback zexCommandListTempMemGetSize
        zexCommandListTempMemSetEleCount zexCommandListVerifyMemory""",
    ),
}


def _graphs(suffix: str) -> dict[str, Semantics]:
    """The experimental functions and the extension's differ only in their order of parameters."""
    rows = {
        "zeGraphCreate": row(creates="phGraph"),
        "zeGraphDestroy": _destroy("hGraph"),
        "zeExecutableGraphDestroy": _destroy("hGraph", Action.DESTROY_LIST),
        "zeCommandListBeginGraphCapture": row(Action.BEGIN_CAPTURE, target=_LIST),
        "zeCommandListBeginCaptureIntoGraph": row(
            Action.BEGIN_CAPTURE, target=_LIST, graph="hGraph"
        ),
        "zeCommandListEndGraphCapture": row(Action.END_CAPTURE, target=_LIST, creates="phGraph"),
        "zeCommandListGetGraph": row(Action.GET_GRAPH, target=_LIST, result="phGraph"),
        "zeCommandListAppendGraph": row(
            Action.SUBMIT, target=_LIST, lists="hGraph", graph="hGraph", **_EVENTS
        ),
        **each(
            NO_EFFECT,
            """zeCommandListIsGraphCaptureEnabled zeGraphIsEmpty zeGraphDumpContents
            zeGraphSetDestructionCallback""",
        ),
    }
    return {name + suffix: semantics for name, semantics in rows.items()}


_GRAPHS = {
    **_graphs("Exp"),
    **_graphs("Ext"),
    **each(
        row(Action.INSTANTIATE, graph="hGraph", creates="phExecutableGraph"),
        "zeCommandListInstantiateGraphExp zeGraphInstantiateExt",
    ),
    "zeGraphPauseCaptureExt": row(Action.PAUSE_CAPTURE, graph="hGraph"),
    "zeGraphResumeCaptureExt": row(Action.RESUME_CAPTURE, graph="hGraph"),
    **each(
        NO_EFFECT,
        "zeGraphGetIdExt zeGraphGetPrimaryCommandListExt zeExecutableGraphGetSourceGraphExt",
    ),
}

_EVENTS_AND_FENCES = {
    "zeEventPoolCreate": row(
        Action.CREATE_EVENT_POOL, Trait.CACHED, creates="phEventPool", descriptor="desc"
    ),
    "zeEventPoolOpenIpcHandle": row(Action.CREATE_EVENT_POOL, creates="phEventPool", opens="hIpc"),
    "zeEventPoolDestroy": _destroy("hEventPool", Action.DESTROY_EVENT, Trait.CACHED),
    "zeEventPoolCloseIpcHandle": _destroy("hEventPool", Action.DESTROY_EVENT),
    "zeEventCreate": _create_event(
        Action.CREATE_EVENT, Trait.CACHED, source="hEventPool", descriptor="desc"
    ),
    **each(
        _create_event(Action.CREATE_COUNTER_EVENT, Trait.CACHED, descriptor="desc"),
        "zeEventCounterBasedCreate zexCounterBasedEventCreate2",
    ),
    "zexCounterBasedEventCreate": _create_event(
        Action.CREATE_COUNTER_EVENT, Trait.CACHED, descriptor="desc", source="deviceAddress"
    ),
    **each(
        _create_event(Action.CREATE_COUNTER_EVENT, opens="hIpc"),
        "zeEventCounterBasedOpenIpcHandle zexCounterBasedEventOpenIpcHandle",
    ),
    "zeEventDestroy": _destroy("hEvent", Action.DESTROY_EVENT, Trait.CACHED),
    **each(
        _destroy("hEvent"), "zeEventCounterBasedCloseIpcHandle zexCounterBasedEventCloseIpcHandle"
    ),
    "zeEventHostSignal": row(Action.HOST_SIGNAL, event="hEvent", signals="hEvent"),
    "zeEventHostReset": row(Action.HOST_RESET, Trait.CACHED, event="hEvent"),
    "zeEventHostSynchronize": row(Action.WAIT_EVENTS, event="hEvent", timeout="timeout"),
    "zeEventQueryStatus": row(Action.POLL, event="hEvent"),
    "zeEventQueryKernelTimestamp": row(Action.READ_TIMESTAMPS, event="hEvent"),
    "zeEventQueryKernelTimestampsExt": row(Action.READ_TIMESTAMPS, event="hEvent", count="pCount"),
    # It succeeds whether or not the event is signalled.
    "zeEventQueryTimestampsExp": row(reads_events="hEvent"),
    "zeEventPoolGetIpcHandle": row(exports="hEventPool", shares="phIpc"),
    "zeEventPoolPutIpcHandle": row(puts="hIpc"),
    **each(
        row(exports="hEvent", shares="phIpc"),
        "zeEventCounterBasedGetIpcHandle zexCounterBasedEventGetIpcHandle",
    ),
    "zeFenceCreate": row(
        Action.CREATE_FENCE,
        Trait.CACHED,
        creates="phFence",
        source="hCommandQueue",
        descriptor="desc",
    ),
    "zeFenceDestroy": _destroy("hFence", Action.DESTROY_EVENT, Trait.CACHED),
    "zeFenceReset": row(Action.HOST_RESET, Trait.CACHED, event="hFence"),
    "zeFenceHostSynchronize": row(Action.WAIT_EVENTS, event="hFence", timeout="timeout"),
    "zeFenceQueryStatus": row(Action.POLL, event="hFence"),
    "zetMetricStreamerOpen": row(
        Action.SIGNAL_LATER, event="hNotificationEvent", creates="phMetricStreamer"
    ),
    "zetMetricTracerCreateExp": row(
        Action.SIGNAL_LATER, event="hNotificationEvent", creates="phMetricTracer"
    ),
    **each(
        NO_EFFECT,
        """zeEventCounterBasedGetDeviceAddress zeEventGetCounterBasedFlags zeEventGetEventPool
        zeEventGetSignalScope zeEventGetWaitScope zexEventGetDeviceAddress""",
    ),
}

_MEMORY = {
    "zeMemAllocDevice": row(
        MemoryKind.DEVICE, Trait.CACHED | Trait.DEVICE_ONLY, allocates="pptr", size="size"
    ),
    "zeMemAllocHost": row(MemoryKind.HOST, Trait.CACHED, allocates="pptr", size="size"),
    "zeMemAllocShared": row(MemoryKind.SHARED, Trait.CACHED, allocates="pptr", size="size"),
    "zeMemOpenIpcHandle": row(allocates="pptr", opens="handle"),
    "zexMemOpenIpcHandles": row(allocates="pptr"),
    "zeMemFree": row(Trait.CACHED, frees="ptr"),
    "zeMemFreeExt": row(Trait.CACHED, frees="ptr", descriptor="pMemFreeDesc"),
    "zeMemCloseIpcHandle": row(frees="ptr"),
    "zeVirtualMemReserve": row(Trait.RESERVES, allocates="pptr", size="size"),
    "zeVirtualMemFree": row(frees="ptr"),
    "zeVirtualMemMap": row(maps="ptr", size="size", source="hPhysicalMemory", access="access"),
    "zeVirtualMemSetAccessAttribute": row(protects="ptr", size="size", access="access"),
    "zeVirtualMemUnmap": row(unmaps="ptr", size="size"),
    **each(row(reveals="pptr"), "zeIntelMemMapDeviceMemToHost zeModuleGetGlobalPointer"),
    "zeDeviceGetMemoryAccessProperties": row(capabilities="pMemAccessProperties"),
    "zeContextMakeMemoryResident": row(Action.MAKE_RESIDENT, Trait.CACHED, address="ptr"),
    "zeContextEvictMemory": row(Action.EVICT, Trait.CACHED, address="ptr"),
    "zexDriverImportExternalPointer": row(Action.REGISTER, value="ptr", size="size"),
    "zexDriverReleaseImportedPointer": row(Action.UNREGISTER, value="ptr"),
    **each(
        row(address="ptr", shares="pIpcHandle"), "zeMemGetIpcHandle zeMemGetIpcHandleWithProperties"
    ),
    "zexMemGetIpcHandles": row(address="ptr", shares="pIpcHandles"),
    "zeMemGetIpcHandleFromFileDescriptorExp": row(shares="pIpcHandle"),
    "zeMemPutIpcHandle": row(puts="handle"),
    "zeImageCreate": row(Action.CREATE_IMAGE, MemoryKind.BUFFER, creates="phImage"),
    **each(
        row(Action.CREATE_IMAGE, creates="phImageView", source="hImage"),
        "zeImageViewCreateExp zeImageViewCreateExt",
    ),
    "zeKernelCreate": row(Action.CREATE_KERNEL, creates="phKernel", program="hModule"),
    "zeKernelSetArgumentValue": row(
        Action.SET_ARGUMENT, kernel="hKernel", index="argIndex", value="pArgValue"
    ),
    "zeKernelSetGroupSize": row(
        Action.SET_GROUP_SIZE, configures="hKernel", x="groupSizeX", y="groupSizeY", z="groupSizeZ"
    ),
    "zeKernelSetGlobalOffsetExp": row(
        Action.SET_OFFSET, configures="hKernel", x="offsetX", y="offsetY", z="offsetZ"
    ),
    "zeKernelSetIndirectAccess": row(Action.ALLOW_INDIRECT, kernel="hKernel", value="flags"),
    # Questions about memory, hints, and work that the host does itself before it returns.
    **each(
        NO_EFFECT,
        """zeMemGetAddressRange zeMemGetAllocProperties zeMemGetAtomicAccessAttributeExp
        zeMemSetAtomicAccessAttributeExp zeImageGetAllocPropertiesExt
        zexMemFreeRegisterCallbackExt zeDeviceSetCacheAdviceExt
        zeVirtualMemGetAccessAttribute
        zexDriverGetHostPointerBaseAddress zeRTASBuilderBuildExp zeRTASBuilderBuildExt""",
    ),
}

_OTHER_OBJECTS = {
    **each(row(creates="phContext"), "zeContextCreate zeContextCreateEx"),
    "zeContextDestroy": _destroy("hContext"),
    "zeModuleCreate": row(
        Action.CREATE_PROGRAM, creates="phModule", also_creates="phBuildLog", code="desc"
    ),
    "zeModuleDynamicLink": row(Action.LINK, creates="phLinkLog", links="phModules"),
    "zeModuleInspectLinkageExt": row(creates="phLog"),
    "zeModuleDestroy": _destroy("hModule"),
    "zeModuleBuildLogDestroy": _destroy("hModuleBuildLog"),
    "zeKernelDestroy": _destroy("hKernel"),
    "zeImageDestroy": _destroy("hImage"),
    "zeSamplerCreate": row(creates="phSampler"),
    "zeSamplerDestroy": _destroy("hSampler"),
    "zePhysicalMemCreate": row(MemoryKind.PHYSICAL, creates="phPhysicalMemory"),
    "zePhysicalMemDestroy": _destroy("hPhysicalMemory", Action.DESTROY_PHYSICAL),
    "zeDeviceImportExternalSemaphoreExt": row(creates="phSemaphore"),
    "zeDeviceReleaseExternalSemaphoreExt": _destroy("hSemaphore"),
    **each(row(creates="phBuilder"), "zeRTASBuilderCreateExp zeRTASBuilderCreateExt"),
    **each(_destroy("hBuilder"), "zeRTASBuilderDestroyExp zeRTASBuilderDestroyExt"),
    **each(
        row(creates="phParallelOperation"),
        "zeRTASParallelOperationCreateExp zeRTASParallelOperationCreateExt",
    ),
    **each(
        _destroy("hParallelOperation"),
        "zeRTASParallelOperationDestroyExp zeRTASParallelOperationDestroyExt",
    ),
    **each(row(Trait.PROBE | Trait.INITIALISES), "zeInit zeInitDrivers zesInit"),
    "zeDriverGetExtensionFunctionAddress": row(Trait.PROBE),
}

_TOOLS = {
    "zetDebugAttach": row(creates="phDebug"),
    "zetDebugDetach": _destroy("hDebug"),
    **each(
        row(creates="phMetricGroup"),
        "zetMetricGroupCreateExp zetDeviceCreateMetricGroupsFromMetricsExp",
    ),
    "zetMetricGroupDestroyExp": _destroy("hMetricGroup"),
    **each(
        row(creates="phMetricHandles"),
        "zetMetricCreateFromProgrammableExp zetMetricCreateFromProgrammableExp2",
    ),
    "zetMetricDestroyExp": _destroy("hMetric"),
    "zetMetricDecoderCreateExp": row(creates="phMetricDecoder"),
    "zetMetricDecoderDestroyExp": _destroy("phMetricDecoder"),
    "zetMetricQueryCreate": row(creates="phMetricQuery"),
    "zetMetricQueryDestroy": _destroy("hMetricQuery"),
    "zetMetricQueryPoolCreate": row(creates="phMetricQueryPool"),
    "zetMetricQueryPoolDestroy": _destroy("hMetricQueryPool"),
    "zetMetricStreamerClose": _destroy("hMetricStreamer"),
    "zetMetricTracerDestroyExp": _destroy("hMetricTracer"),
    "zetIntelMetricCalculationOperationCreateExp": row(creates="phCalculationOperation"),
    "zetIntelMetricCalculationOperationDestroyExp": _destroy("hCalculationOperation"),
    "zetTracerExpCreate": row(creates="phTracer"),
    "zetTracerExpDestroy": _destroy("hTracer"),
    # Their addresses are the caller's own buffers.
    **each(
        NO_EFFECT,
        """zetDebugReadMemory zetDebugReadRegisters zetDebugWriteMemory zetDebugWriteRegisters
        zetIntelMetricCalculateValuesExp zetIntelMetricTracerDecodeCalculateValuesExp
        zetIntelMetricTracerDecodeExp2 zetIntelMetricTracerDecodeToBinaryBufferExp
        zetIntelMetricTracerExportExp zetMetricGroupCalculateMetricExportDataExp
        zetMetricGroupCalculateMetricValues zetMetricGroupCalculateMultipleMetricValuesExp
        zetMetricGroupGetExportDataExp zetMetricQueryGetData zetMetricStreamerReadData
        zetMetricTracerDecodeExp zetMetricTracerReadDataExp zetTracerExpSetEpilogues
        zetTracerExpSetPrologues""",
    ),
}

TABLE = _COMMANDS | _LISTS | _GRAPHS | _EVENTS_AND_FENCES | _MEMORY | _OTHER_OBJECTS | _TOOLS

RUNS_CALLBACKS = re.compile(
    r"ze(Executable)?GraphDestroyEx[pt]|zeCommandList(Destroy|Reset)|zeMemFree(Ext)?"
    r"|ze(CommandList|Graph)VisitExt|zeRTAS(BuilderBuild|ParallelOperationJoin)Ex[pt]"
)
"""The functions that may run a callback of the program's on the calling thread."""
