"""What each UR function promises, by the comments in `ur_api.h`. One row serves all releases.

UR acts through driver calls, which the trace has too. Its rows say what those must achieve.
"""

from callproof.api.semantics.operands import Operand, pitched, reads, rectangle, texels, writes
from callproof.api.semantics.vocabulary import (
    NO_EFFECT,
    Action,
    Cell,
    CommandKind,
    MemoryKind,
    Question,
    Semantics,
    Trait,
    each,
    row,
)

_EVENTS = {"creates": "phEvent", "signals": "phEvent", "waits": "phEventWaitList"}
UNKNOWN = row(Action.NOT_MODELLED, **_EVENTS)
"""For a function of someone's own build: UR names its events alike everywhere."""

_QUEUE = "hQueue"
_EXECUTION_STATUS = Question(asked=3, complete=0)
_IS_EMPTY = Question(asked=6, complete=1)
_ANSWER = {"query": "propName", "result": "pPropValue"}
_COPY = (writes("pDst"), reads("pSrc"))
_READ = (writes("pDst"), reads("offset", buffer="hBuffer"))
_WRITE = (writes("offset", buffer="hBuffer"), reads("pSrc"))
_FILL = writes("offset", buffer="hBuffer")
_TEXELS = texels("region", "rowPitch", "slicePitch")


def _enqueue(*cells: Cell, **parts: str) -> Semantics:
    return row(Action.COMMAND, *cells, **{"target": _QUEUE, **_EVENTS, **parts})


def _transfer(*cells: Cell, **parts: str) -> Semantics:
    return _enqueue(CommandKind.TRANSFER, *cells, **parts)


def _on_device(*operands: Operand, **parts: str) -> Semantics:
    return _transfer(Trait.DEVICE_ONLY, *operands, size="size", **parts)


def _record(*operands: Operand) -> Semantics:
    return row(Action.RECORD, *operands, **_EVENTS)


def _read_rectangle(origin: str) -> tuple[Operand, Operand]:
    return (
        writes("pDst", rectangle(f"host{origin}", "hostRowPitch", "hostSlicePitch")),
        reads(
            None,
            rectangle(f"buffer{origin}", "bufferRowPitch", "bufferSlicePitch"),
            buffer="hBuffer",
        ),
    )


def _write_rectangle(origin: str) -> tuple[Operand, Operand]:
    host, buffer = _read_rectangle(origin)
    return writes(None, buffer.extent, buffer="hBuffer"), reads("pSrc", host.extent)


def _copy_rectangle(target: str, source: str) -> tuple[Operand, Operand]:
    return (
        writes(None, rectangle("dstOrigin", "dstRowPitch", "dstSlicePitch"), buffer=target),
        reads(None, rectangle("srcOrigin", "srcRowPitch", "srcSlicePitch"), buffer=source),
    )


def _counted(name: str, handle: str, *on_release: Cell) -> dict[str, Semantics]:
    return {
        f"ur{name}Retain": row(retains=handle),
        f"ur{name}Release": row(*on_release, releases=handle),
    }


_COMMANDS = {
    "urEnqueueKernelLaunch": _enqueue(
        CommandKind.KERNEL, Trait.DEVICE_ONLY, kernel="hKernel", size="pGlobalWorkSize"
    ),
    "urEnqueueKernelLaunchWithArgsExp": _enqueue(
        CommandKind.KERNEL,
        Trait.DEVICE_ONLY,
        kernel="hKernel",
        size="pGlobalWorkSize",
        arguments="pArgs",
    ),
    "urEnqueueUSMMemcpy": _on_device(*_COPY, blocking="blocking"),
    "urEnqueueUSMFill": _on_device(writes("pMem")),
    "urEnqueueUSMMemcpy2D": _transfer(
        writes("pDst", pitched("dstPitch")), reads("pSrc", pitched("srcPitch")), blocking="blocking"
    ),
    "urEnqueueUSMFill2D": _transfer(writes("pMem", pitched("pitch"))),
    "urEnqueueMemBufferRead": _transfer(*_READ, blocking="blockingRead"),
    "urEnqueueMemBufferWrite": _transfer(*_WRITE, blocking="blockingWrite"),
    "urEnqueueMemBufferCopy": _on_device(
        writes("dstOffset", buffer="hBufferDst"), reads("srcOffset", buffer="hBufferSrc")
    ),
    "urEnqueueMemBufferFill": _on_device(_FILL),
    "urEnqueueMemBufferReadRect": _transfer(*_read_rectangle("Origin"), blocking="blockingRead"),
    "urEnqueueMemBufferWriteRect": _transfer(*_write_rectangle("Origin"), blocking="blockingWrite"),
    "urEnqueueMemBufferCopyRect": _transfer(*_copy_rectangle("hBufferDst", "hBufferSrc")),
    "urEnqueueMemBufferMap": _transfer(reveals="ppRetMap", blocking="blockingMap"),
    "urEnqueueMemImageRead": _transfer(
        writes("pDst", _TEXELS, image="hImage"), blocking="blockingRead"
    ),
    "urEnqueueMemImageWrite": _transfer(
        reads("pSrc", _TEXELS, image="hImage"), blocking="blockingWrite"
    ),
    # The two ends of a bindless copy are addresses or images; the driver call tells which.
    **each(_transfer(), "urEnqueueMemUnmap urEnqueueMemImageCopy urBindlessImagesImageCopyExp"),
    "urEnqueueDeviceGlobalVariableRead": _transfer(
        writes("pDst", "count"), blocking="blockingRead"
    ),
    "urEnqueueDeviceGlobalVariableWrite": _transfer(
        reads("pSrc", "count"), blocking="blockingWrite"
    ),
    "urEnqueueReadHostPipe": _transfer(writes("pDst"), blocking="blocking"),
    "urEnqueueWriteHostPipe": _transfer(reads("pSrc"), blocking="blocking"),
    "urEnqueueHostTaskExp": _enqueue(CommandKind.HOST_FUNCTION),
    "urEnqueueTimestampRecordingExp": _enqueue(CommandKind.TIMESTAMP, blocking="blocking"),
    "urEnqueueCommandBufferExp": _enqueue(CommandKind.BATCH, command_buffer="hCommandBuffer"),
    "urEnqueueGraphExp": _enqueue(CommandKind.BATCH, graph="hGraph"),
    "urEnqueueNativeCommandExp": _enqueue(CommandKind.BATCH),
    "urEnqueueEventsWait": _enqueue(CommandKind.SIGNAL, Trait.MARKER),
    **each(
        _enqueue(CommandKind.BARRIER, Trait.MARKER | Trait.HOLDS_ALL),
        "urEnqueueEventsWaitWithBarrier urEnqueueEventsWaitWithBarrierExt",
    ),
    # Only the semaphore is promised to follow earlier work, and the trace does not show its waiter.
    **each(
        _enqueue(),
        "urBindlessImagesSignalExternalSemaphoreExp urBindlessImagesWaitExternalSemaphoreExp",
    ),
    "urEnqueueUSMPrefetch": _enqueue(address="pMem"),
    "urEnqueueUSMAdvise": _enqueue(address="pMem", waits=""),
    "urEnqueueUSMDeviceAllocExp": _enqueue(MemoryKind.DEVICE, allocates="ppMem", size="size"),
    "urEnqueueUSMHostAllocExp": _enqueue(MemoryKind.HOST, allocates="ppMem", size="size"),
    "urEnqueueUSMSharedAllocExp": _enqueue(MemoryKind.SHARED, allocates="ppMem", size="size"),
    "urEnqueueUSMFreeExp": _enqueue(frees="pMem"),
}

_QUEUES_AND_EVENTS = {
    "urQueueCreate": row(
        Action.CREATE_QUEUE, creates="phQueue", device="hDevice", descriptor="pProperties"
    ),
    # It is as much in order as its maker made it, so no descriptor says what UR promises.
    "urQueueCreateWithNativeHandle": row(Action.CREATE_QUEUE, creates="phQueue", device="hDevice"),
    **_counted("Queue", _QUEUE),
    "urQueueFlush": row(Action.FLUSH, target=_QUEUE),
    "urQueueFinish": row(Action.WAIT_TARGET, target=_QUEUE),
    "urQueueGetInfo": row(Action.POLL_TARGET, _IS_EMPTY, target=_QUEUE, **_ANSWER),
    "urDeviceWaitExp": row(Action.WAIT_DEVICE, device="hDevice"),
    "urEventCreateExp": row(
        Action.CREATE_EVENT, Trait.REUSABLE, creates="phEvent", descriptor="pEventDesc"
    ),
    **each(
        row(Action.CREATE_EVENT, creates="phEvent"),
        "urEventCreateWithNativeHandle urIPCOpenEventHandleExp",
    ),
    **_counted("Event", "hEvent", Trait.DEFERRED),
    "urEventWait": row(Action.WAIT_EVENTS, waits="phEventWaitList"),
    "urEventGetInfo": row(Action.POLL, _EXECUTION_STATUS, event="hEvent", **_ANSWER),
    # UR answers for a command's earlier stages too, so this promises no completion.
    "urEventGetProfilingInfo": row(reads_events="hEvent"),
    "urIPCGetEventHandleExp": row(exports="hEvent"),
    **each(
        NO_EFFECT,
        """urEventGetNativeHandle urEventSetCallback urIPCPutEventHandleExp
        urQueueGetNativeHandle urKernelGetSuggestedLocalWorkSize
        urKernelGetSuggestedLocalWorkSizeWithArgs""",
    ),
}

_GRAPHS = {
    **each(
        row(Action.BEGIN_CAPTURE, target=_QUEUE),
        "urQueueBeginGraphCaptureExp urQueueBeginCaptureIntoGraphExp",
    ),
    "urQueueEndGraphCaptureExp": row(Action.END_CAPTURE, target=_QUEUE, creates="phGraph"),
    "urGraphCreateExp": row(creates="phGraph"),
    "urGraphDestroyExp": row(destroys="hGraph"),
    "urGraphInstantiateGraphExp": row(creates="phExecGraph"),
    "urGraphExecutableGraphDestroyExp": row(destroys="hExecutableGraph"),
    **each(
        NO_EFFECT,
        """urQueueGetGraphExp urQueueIsGraphCaptureEnabledExp urGraphIsEmptyExp urGraphGetIdExp
        urGraphDumpContentsExp urGraphGetNativeHandleExp urGraphSetDestructionCallbackExp
        urGraphExecutableGraphGetNativeHandleExp""",
    ),
}

_COMMAND_BUFFERS = {
    "urCommandBufferCreateExp": row(creates="phCommandBuffer"),
    "urCommandBufferRetainExp": row(retains="hCommandBuffer"),
    "urCommandBufferReleaseExp": row(releases="hCommandBuffer"),
    **each(
        _record(),
        """urCommandBufferAppendKernelLaunchExp urCommandBufferAppendKernelLaunchWithArgsExp
        urCommandBufferAppendUSMPrefetchExp urCommandBufferAppendUSMAdviseExp""",
    ),
    "urCommandBufferAppendUSMMemcpyExp": _record(*_COPY),
    "urCommandBufferAppendUSMFillExp": _record(writes("pMemory")),
    "urCommandBufferAppendMemBufferReadExp": _record(*_READ),
    "urCommandBufferAppendMemBufferWriteExp": _record(*_WRITE),
    "urCommandBufferAppendMemBufferCopyExp": _record(
        writes("dstOffset", buffer="hDstMem"), reads("srcOffset", buffer="hSrcMem")
    ),
    "urCommandBufferAppendMemBufferFillExp": _record(_FILL),
    "urCommandBufferAppendMemBufferReadRectExp": _record(*_read_rectangle("Offset")),
    "urCommandBufferAppendMemBufferWriteRectExp": _record(*_write_rectangle("Offset")),
    "urCommandBufferAppendMemBufferCopyRectExp": _record(*_copy_rectangle("hDstMem", "hSrcMem")),
    "urCommandBufferAppendNativeCommandExp": row(Action.RECORD),
    "urCommandBufferUpdateSignalEventExp": row(Action.CREATE_EVENT, creates="phSignalEvent"),
    **each(
        NO_EFFECT,
        """urCommandBufferFinalizeExp urCommandBufferUpdateKernelLaunchExp
        urCommandBufferUpdateWaitEventsExp urCommandBufferGetInfoExp
        urCommandBufferGetNativeHandleExp""",
    ),
}

_MEMORY = {
    **each(
        row(MemoryKind.DEVICE, allocates="ppMem", size="size"),
        "urUSMDeviceAlloc urMemoryExportAllocExportableMemoryExp",
    ),
    "urUSMHostAlloc": row(MemoryKind.HOST, allocates="ppMem", size="size"),
    "urUSMSharedAlloc": row(MemoryKind.SHARED, allocates="ppMem", size="size"),
    "urUSMPitchedAllocExp": row(MemoryKind.DEVICE, allocates="ppMem"),
    "urIPCOpenMemHandleExp": row(allocates="ppMem"),
    "urUSMFree": row(Trait.DEFERRED | Trait.MUST_WAIT, frees="pMem"),
    **each(row(frees="pMem"), "urMemoryExportFreeExportableMemoryExp urIPCCloseMemHandleExp"),
    "urVirtualMemReserve": row(allocates="ppStart", size="size"),
    "urVirtualMemFree": row(frees="pStart"),
    "urVirtualMemMap": row(maps="pStart", size="size"),
    "urVirtualMemUnmap": row(unmaps="pStart", size="size"),
    "urUSMContextMemcpyExp": row(*_COPY),
    "urBindlessImagesMapExternalLinearMemoryExp": row(reveals="ppRetMem"),
    "urProgramGetGlobalVariablePointer": row(reveals="ppGlobalVariablePointerRet"),
    "urMemGetNativeHandle": row(reveals="phNativeMem"),
    "urMemBufferCreate": row(
        Action.CREATE_BUFFER, MemoryKind.BUFFER, creates="phBuffer", size="size"
    ),
    "urMemBufferCreateWithNativeHandle": row(Action.CREATE_BUFFER, creates="phMem"),
    "urMemBufferPartition": row(
        Action.CREATE_SUB_BUFFER, creates="phMem", source="hBuffer", descriptor="pRegion"
    ),
    "urMemImageCreate": row(Action.CREATE_IMAGE, MemoryKind.BUFFER, creates="phMem"),
    "urMemImageCreateWithNativeHandle": row(Action.CREATE_IMAGE, creates="phMem"),
    **_counted("Mem", "hMem", Trait.DEFERRED),
    **each(
        row(Action.CREATE_KERNEL, creates="phKernel"),
        "urKernelCreate urKernelCreateWithNativeHandle",
    ),
    "urKernelSetArgPointer": row(
        Action.SET_ARGUMENT, kernel="hKernel", index="argIndex", value="pArgValue"
    ),
    **each(
        row(Action.SET_ARGUMENT, kernel="hKernel", index="argIndex"),
        "urKernelSetArgValue urKernelSetArgLocal urKernelSetArgMemObj urKernelSetArgSampler",
    ),
    "urIPCGetMemHandleExp": row(address="pMem"),
    **each(
        NO_EFFECT,
        """urUSMGetMemAllocInfo urUSMImportExp urUSMReleaseExp urUSMHostAllocRegisterExp
        urUSMHostAllocUnregisterExp urVirtualMemGetInfo urVirtualMemSetAccess
        urIPCPutMemHandleExp urIPCPutPhysMemHandleExp urMemoryExportExportMemoryHandleExp
        urBindlessImagesFreeMappedLinearMemoryExp""",
    ),
}

_OTHER_OBJECTS = {
    **_counted("Adapter", "hAdapter"),
    "urLoaderConfigCreate": row(creates="phLoaderConfig"),
    **_counted("LoaderConfig", "hLoaderConfig"),
    "urDeviceGet": row(root_devices="phDevices"),
    "urDevicePartition": row(creates="phSubDevices", device="hDevice", sub_devices="phSubDevices"),
    "urUsmP2PPeerAccessGetInfoExp": row(device="commandDevice", peer="peerDevice", **_ANSWER),
    "urUsmP2PEnablePeerAccessExp": row(device="commandDevice", enables_peer="peerDevice"),
    "urUsmP2PDisablePeerAccessExp": row(device="commandDevice", disables_peer="peerDevice"),
    "urDeviceRetain": row(Trait.BOOKKEEPING, retains="hDevice"),
    "urDeviceRelease": row(Trait.BOOKKEEPING, releases="hDevice"),
    "urDeviceSelectBinary": row(Trait.BOOKKEEPING),
    # They look an object up.
    **each(NO_EFFECT, "urPlatformCreateWithNativeHandle urDeviceCreateWithNativeHandle"),
    **each(row(creates="phContext"), "urContextCreate urContextCreateWithNativeHandle"),
    **_counted("Context", "hContext"),
    **each(
        row(creates="phProgram"),
        """urProgramCreateWithIL urProgramCreateWithBinary urProgramCreateWithNativeHandle
        urProgramLink urProgramLinkExp""",
    ),
    **each(row(builds="hProgram"), "urProgramBuild urProgramBuildExp"),
    **_counted("Program", "hProgram", Trait.DEFERRED),
    **_counted("Kernel", "hKernel", Trait.DEFERRED),
    **each(row(creates="phSampler"), "urSamplerCreate urSamplerCreateWithNativeHandle"),
    **_counted("Sampler", "hSampler"),
    "urPhysicalMemCreate": row(MemoryKind.PHYSICAL, creates="phPhysicalMem"),
    **_counted("PhysicalMem", "hPhysicalMem"),
    "urIPCOpenPhysMemHandleExp": row(creates="phPhysMem"),
    "urIPCClosePhysMemHandleExp": row(releases="hPhysMem"),
    "urUSMPoolCreate": row(creates="ppPool"),
    **_counted("USMPool", "pPool"),
    "urUSMPoolCreateExp": row(creates="pPool"),
    "urUSMPoolDestroyExp": row(destroys="hPool"),
    "urBindlessImagesImageAllocateExp": row(MemoryKind.BUFFER, creates="phImageMem"),
    "urBindlessImagesImageFreeExp": row(destroys="hImageMem"),
    "urBindlessImagesMipmapFreeExp": row(destroys="hMem"),
    **each(
        row(creates="phImage"),
        "urBindlessImagesSampledImageCreateExp urBindlessImagesUnsampledImageCreateExp",
    ),
    **each(
        row(destroys="hImage"),
        """urBindlessImagesSampledImageHandleDestroyExp
        urBindlessImagesUnsampledImageHandleDestroyExp""",
    ),
    "urBindlessImagesImportExternalMemoryExp": row(creates="phExternalMem"),
    "urBindlessImagesReleaseExternalMemoryExp": row(destroys="hExternalMem"),
    "urBindlessImagesImportExternalSemaphoreExp": row(creates="phExternalSemaphore"),
    "urBindlessImagesReleaseExternalSemaphoreExp": row(destroys="hExternalSemaphore"),
    # Their only address is a callback's data.
    **each(
        NO_EFFECT,
        """urAdapterSetLoggerCallback urContextSetExtendedDeleter
        urLoaderConfigSetCodeLocationCallback""",
    ),
}

TABLE = _COMMANDS | _QUEUES_AND_EVENTS | _GRAPHS | _COMMAND_BUFFERS | _MEMORY | _OTHER_OBJECTS
