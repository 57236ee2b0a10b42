"""What each OpenCL function means, by the specification and Intel's USM extension."""

from callproof.api.semantics.operands import area, reads, rectangle, texels, writes
from callproof.api.semantics.vocabulary import (
    NO_EFFECT,
    NOT_MODELLED,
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

_QUEUE = "command_queue"
_NO_EVENTS = {"creates": "", "signals": "", "waits": ""}
_TO_IMAGE = writes(None, area("region", "dst_origin"), image="dst_image")
_FROM_IMAGE = reads(None, area("region", "src_origin"), image="src_image")
_RETURNED = "returned"
_EXECUTION_STATUS = Question(asked=0x11D3, complete=0)
_BUFFER_SIDE = rectangle("buffer_origin", "buffer_row_pitch", "buffer_slice_pitch")
_HOST_SIDE = rectangle("host_origin", "host_row_pitch", "host_slice_pitch")


def _enqueue(*cells: Cell, **parts: str) -> Semantics:
    usual = {"target": _QUEUE, "creates": "event", "signals": "event", "waits": "event_wait_list"}
    return row(Action.COMMAND, *cells, **usual | parts)


def _transfer(*cells: Cell, **parts: str) -> Semantics:
    return _enqueue(CommandKind.TRANSFER, *cells, **parts)


def _counted(name: str, handle: str, *on_release: Cell) -> dict[str, Semantics]:
    return {
        f"clRetain{name}": row(retains=handle),
        f"clRelease{name}": row(*on_release, releases=handle),
    }


_COMMANDS = {
    "clEnqueueNDRangeKernel": _enqueue(
        CommandKind.KERNEL,
        kernel="kernel",
        work_size="global_work_size",
        work_offset="global_work_offset",
        group_size="local_work_size",
    ),
    "clEnqueueTask": _enqueue(CommandKind.KERNEL, kernel="kernel"),
    "clEnqueueNativeKernel": _enqueue(CommandKind.HOST_FUNCTION),
    "clEnqueueReadBuffer": _transfer(
        writes("ptr"), reads("offset", buffer="buffer"), blocking="blocking_read"
    ),
    "clEnqueueWriteBuffer": _transfer(
        writes("offset", buffer="buffer"), reads("ptr"), blocking="blocking_write"
    ),
    "clEnqueueCopyBuffer": _transfer(
        writes("dst_offset", buffer="dst_buffer"), reads("src_offset", buffer="src_buffer")
    ),
    "clEnqueueFillBuffer": _transfer(writes("offset", buffer="buffer")),
    "clEnqueueReadBufferRect": _transfer(
        writes("ptr", _HOST_SIDE),
        reads(None, _BUFFER_SIDE, buffer="buffer"),
        blocking="blocking_read",
    ),
    "clEnqueueWriteBufferRect": _transfer(
        writes(None, _BUFFER_SIDE, buffer="buffer"),
        reads("ptr", _HOST_SIDE),
        blocking="blocking_write",
    ),
    "clEnqueueCopyBufferRect": _transfer(
        writes(
            None, rectangle("dst_origin", "dst_row_pitch", "dst_slice_pitch"), buffer="dst_buffer"
        ),
        reads(
            None, rectangle("src_origin", "src_row_pitch", "src_slice_pitch"), buffer="src_buffer"
        ),
    ),
    "clEnqueueReadImage": _transfer(
        writes("ptr", texels("region", "row_pitch", "slice_pitch"), image="image"),
        reads(None, area("region", "origin"), image="image"),
        blocking="blocking_read",
    ),
    "clEnqueueWriteImage": _transfer(
        writes(None, area("region", "origin"), image="image"),
        reads("ptr", texels("region", "input_row_pitch", "input_slice_pitch"), image="image"),
        blocking="blocking_write",
    ),
    "clEnqueueCopyImageToBuffer": _transfer(
        writes("dst_offset", texels("region"), buffer="dst_buffer", image="src_image"), _FROM_IMAGE
    ),
    "clEnqueueCopyBufferToImage": _transfer(
        _TO_IMAGE, reads("src_offset", texels("region"), buffer="src_buffer", image="dst_image")
    ),
    "clEnqueueCopyImage": _transfer(_TO_IMAGE, _FROM_IMAGE),
    "clEnqueueFillImage": _transfer(writes(None, area("region", "origin"), image="image")),
    "clEnqueueUnmapMemObject": _transfer(),
    **each(_transfer(blocking="blocking_map"), "clEnqueueMapBuffer clEnqueueMapImage"),
    "clEnqueueSVMMap": _transfer(reads("svm_ptr", 0), blocking="blocking_map"),
    "clEnqueueSVMUnmap": _transfer(reads("svm_ptr", 0)),
    "clEnqueueSVMMemcpy": _transfer(writes("dst_ptr"), reads("src_ptr"), blocking="blocking_copy"),
    "clEnqueueSVMMemFill": _transfer(writes("svm_ptr")),
    "clEnqueueMemcpyINTEL": _transfer(writes("dst_ptr"), reads("src_ptr"), blocking="blocking"),
    **each(_transfer(writes("dst_ptr")), "clEnqueueMemFillINTEL clEnqueueMemsetINTEL"),
    "clEnqueueSVMFree": _enqueue(frees="svm_pointers", callback="pfn_free_func"),
    **each(_enqueue(address="ptr"), "clEnqueueMemAdviseINTEL clEnqueueMigrateMemINTEL"),
    "clEnqueueSVMMigrateMem": _enqueue(address="svm_pointers"),
    **each(
        _enqueue(),
        "clEnqueueMigrateMemObjects clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects",
    ),
    "clEnqueueMarkerWithWaitList": _enqueue(CommandKind.SIGNAL, Trait.MARKER),
    "clEnqueueMarker": _enqueue(CommandKind.SIGNAL, Trait.MARKER, waits=""),
    "clEnqueueBarrierWithWaitList": _enqueue(CommandKind.BARRIER, Trait.MARKER | Trait.HOLDS_ALL),
    "clEnqueueBarrier": _enqueue(CommandKind.BARRIER, Trait.MARKER | Trait.HOLDS_ALL, **_NO_EVENTS),
    "clEnqueueWaitForEvents": _enqueue(
        CommandKind.WAIT, Trait.HOLDS_ALL, **_NO_EVENTS | {"waits": "event_list"}
    ),
}

_QUEUES_AND_EVENTS = {
    **each(
        row(Action.CREATE_QUEUE, creates=_RETURNED, device="device", descriptor="properties"),
        "clCreateCommandQueue clCreateCommandQueueWithProperties",
    ),
    **_counted("CommandQueue", _QUEUE, Trait.FLUSHES),
    "clSetCommandQueueProperty": NOT_MODELLED,  # it can switch a queue's order on and off
    "clFlush": row(Action.FLUSH, target=_QUEUE),
    "clFinish": row(Action.WAIT_TARGET, target=_QUEUE),
    "clCreateUserEvent": row(Action.CREATE_EVENT, creates=_RETURNED),
    **_counted("Event", "event", Trait.DEFERRED),
    "clSetUserEventStatus": row(Action.HOST_SIGNAL, event="event"),
    "clSetEventCallback": row(Action.SET_CALLBACK, event="event"),
    "clWaitForEvents": row(Action.WAIT_EVENTS, waits="event_list"),
    "clGetEventInfo": row(
        Action.POLL, _EXECUTION_STATUS, event="event", query="param_name", result="param_value"
    ),
    "clGetEventProfilingInfo": row(Action.READ_TIMESTAMPS, event="event"),
    **each(
        NO_EFFECT,
        """clGetCommandQueueInfo clSetDefaultDeviceCommandQueue clGetKernelSuggestedLocalWorkSize
        clGetKernelSuggestedLocalWorkSizeKHR""",
    ),
}

_MEMORY = {
    "clDeviceMemAllocINTEL": row(MemoryKind.DEVICE, allocates=_RETURNED, size="size"),
    "clHostMemAllocINTEL": row(MemoryKind.HOST, allocates=_RETURNED, size="size"),
    **each(
        row(MemoryKind.SHARED, allocates=_RETURNED, size="size"), "clSVMAlloc clSharedMemAllocINTEL"
    ),
    "clSVMFree": row(frees="svm_pointer"),
    "clMemFreeINTEL": row(frees="ptr"),
    "clMemBlockingFreeINTEL": row(Trait.BLOCKING_FREE, frees="ptr"),
    "clGetMemAllocInfoINTEL": NO_EFFECT,
    **each(
        row(Action.CREATE_BUFFER, MemoryKind.BUFFER, creates=_RETURNED, size="size"),
        "clCreateBuffer clCreateBufferWithProperties clCreateBufferWithPropertiesINTEL",
    ),
    "clCreateFromGLBuffer": row(Action.CREATE_BUFFER, creates=_RETURNED),
    "clCreateSubBuffer": row(
        Action.CREATE_SUB_BUFFER,
        creates=_RETURNED,
        source="buffer",
        descriptor="buffer_create_info",
    ),
    **each(
        row(Action.CREATE_IMAGE, MemoryKind.BUFFER, creates=_RETURNED),
        "clCreateImage clCreateImage2D clCreateImage3D clCreateImageWithProperties",
    ),
    **each(
        row(Action.CREATE_IMAGE, creates=_RETURNED),
        """clCreateFromGLRenderbuffer clCreateFromGLTexture clCreateFromGLTexture2D
        clCreateFromGLTexture3D""",
    ),
    **_counted("MemObject", "memobj"),
    "clCreateKernel": row(Action.CREATE_KERNEL, creates=_RETURNED, program="program"),
    "clCloneKernel": row(Action.CREATE_KERNEL, creates=_RETURNED, source="source_kernel"),
    "clCreateKernelsInProgram": row(Action.CREATE_KERNEL, creates="kernels", program="program"),
    **each(
        row(Action.SET_ARGUMENT, kernel="kernel", index="arg_index", value="arg_value"),
        "clSetKernelArg clSetKernelArgSVMPointer clSetKernelArgMemPointerINTEL",
    ),
}

_OTHER_OBJECTS = {
    **each(
        row(creates=_RETURNED),
        """clCreateContext clCreateContextFromType clCreatePipe clCreateSampler
        clCreateSamplerWithProperties""",
    ),
    **each(
        row(Action.CREATE_PROGRAM, creates=_RETURNED, code="il"),
        "clCreateProgramWithIL clCreateProgramWithILKHR",
    ),
    "clCreateProgramWithBinary": row(Action.CREATE_PROGRAM, creates=_RETURNED, code="binaries"),
    "clLinkProgram": row(Action.CREATE_PROGRAM, creates=_RETURNED, links="input_programs"),
    **each(
        row(Action.CREATE_PROGRAM, creates=_RETURNED),
        "clCreateProgramWithBuiltInKernels clCreateProgramWithSource",
    ),
    "clSetProgramSpecializationConstant": row(
        Action.SET_CONSTANT, program="program", index="spec_id", value="spec_value"
    ),
    "clCreateSubDevices": row(creates="out_devices", device="in_device", sub_devices="out_devices"),
    "clGetDeviceIDs": row(Trait.PROBE, root_devices="devices"),
    "clBuildProgram": row(builds="program"),
    **_counted("Context", "context"),
    **_counted("Device", "device"),
    **_counted("Kernel", "kernel", Trait.DEFERRED),
    **_counted("Program", "program", Trait.DEFERRED),
    **_counted("Sampler", "sampler"),
    **each(
        row(Trait.PROBE),
        "clGetPlatformIDs clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform",
    ),
    # Their only address is a callback's data.
    **each(
        NO_EFFECT,
        """clCompileProgram clSetContextDestructorCallback clSetMemObjectDestructorCallback
        clSetProgramReleaseCallback""",
    ),
}

TABLE = _COMMANDS | _QUEUES_AND_EVENTS | _MEMORY | _OTHER_OBJECTS
