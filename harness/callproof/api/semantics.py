"""What the headers cannot say: each function's roles, its parameters' parts, objects' names."""

import re
from collections.abc import Iterator
from dataclasses import replace

from callproof.api.model import Function, Type

ROLES = {
    "ur-enqueue": r"urEnqueue\w+|urBindlessImages(ImageCopy|(Wait|Signal)ExternalSemaphore)Exp",
    "ur-launch": r"urEnqueueKernelLaunch\w*",
    "ur-build": r"urProgramBuild(Exp)?",
    "ur-compile": r"urProgramCompile(Exp)?",
    "ur-link": r"urProgramLink(Exp)?",
    "ur-begin-capture": r"urQueueBegin(GraphCapture|CaptureIntoGraph)Exp",
    "ur-end-capture": r"urQueueEndGraphCaptureExp",
    "ze-append": r"zex?CommandListAppend\w+|zetCommandListAppend\w+|zeRTAS\w+AppendCopyExt",
    "ze-launch": r"zex?CommandListAppend(Variable)?Launch\w+",
    "ze-submit": r"zeCommandQueueExecuteCommandLists|zeCommandListImmediateAppendCommandLists\w+",
    "ze-begin-capture": r"zeCommandListBegin(GraphCapture|CaptureIntoGraph)Ex[pt]",
    "ze-end-capture": r"zeCommandListEndGraphCaptureEx[pt]",
    "ze-host-wait": r"ze(CommandListHost|CommandQueue|Device|EventHost|FenceHost)Synchronize",
    "cl-enqueue": r"clEnqueue\w+",
    "cl-launch": r"clEnqueue(NDRangeKernel|Task)",
    "polls": r"ze(Event|Fence)QueryStatus|(ur|cl)\w*(EventGet|GetEvent)Info",
    "queries": r"(?!\w*(Append|Create|Destroy|Reset|NextCommandId|IpcHandle|IPC))"
    r"\w*(Get|Is|Query|Suggest|Enum|CanAccess|Translate)([A-Z]\w*)?",
}
"""Each role, and a pattern for the functions that have it."""

# The functions, the part, and the parameter that plays it if they have one. The first line wins.
_USES = (
    (r"ur(Platform|Device)CreateWithNativeHandle", "creates", ""),  # they look an object up
    (r"\w+(Create\w*|Instantiate\w+|EndGraphCapture\w+)", "creates", r"ph\w+|ppPool|pPool"),
    (r"ur(\w+Partition|ProgramLink\w*|IPCOpen\w+|\w+SignalEventExp)", "creates", r"ph\w+"),
    (r"urBindlessImages(Import\w+|ImageAllocateExp)", "creates", r"ph\w+"),
    (r"ur\w+", "creates", r"phEvent"),
    (r"ze\w+(OpenIpcHandle|ImportExternalSemaphoreExt)", "creates", r"ph\w+"),
    (r"zet(MetricStreamerOpen|DebugAttach)", "creates", r"ph\w+"),
    (r"zeModule(DynamicLink|InspectLinkageExt)", "creates", r"ph\w*Log"),
    (r"zeModuleCreate", "also_creates", r"phBuildLog"),
    (r"cl(Create\w+|LinkProgram|CloneKernel)", "creates", r"returned|kernels|out_devices"),
    (r"clEnqueue\w+", "creates", r"event"),
    (r"ur\w+Retain(Exp)?|clRetain\w+", "retains", r"\w+"),
    (r"urUSMReleaseExp", "releases", ""),
    (r"ur\w+Release(Exp)?|clRelease\w+", "releases", r"\w+"),
    (r"urIPCClosePhysMemHandleExp", "releases", r"hPhys\w+"),
    (r"urUSMPoolDestroyExp", "destroys", r"hPool"),
    (r"urBindlessImages\w+(Destroy|Free)Exp", "destroys", r"h(Image|Mem)\w*"),
    (r"urBindlessImagesReleaseExternal\w+", "destroys", r"hExternal\w+"),
    (r"(ur|ze)\w+(Destroy(Ex[pt])?|CloseIpcHandle)", "destroys", r"p?h(?!Context)\w+"),
    (r"zeContextDestroy", "destroys", r"hContext"),
    (r"zeDeviceReleaseExternalSemaphoreExt|zet(\w+StreamerClose|DebugDetach)", "destroys", r"h\w+"),
    (r"ur\w*(Alloc(Exp)?|AllocExportable\w+|OpenMemHandleExp)", "allocates", r"ppMem"),
    (r"zeMemAlloc\w+|zex?MemOpenIpcHandles?|zeVirtualMemReserve", "allocates", r"pptr"),
    (r"urVirtualMemReserve", "allocates", r"ppStart"),
    (r"cl(SVMAlloc|\w+MemAllocINTEL)", "allocates", r"returned"),
    (r"ur(\w*USMFree\w*|\w+FreeExportable\w+|IPCCloseMemHandleExp)", "frees", r"pMem"),
    (r"urVirtualMemFree", "frees", r"pStart"),
    (r"zeMem(Free(Ext)?|CloseIpcHandle)|zeVirtualMemFree", "frees", r"ptr"),
    (r"cl(SVMFree|Mem(Blocking)?FreeINTEL)", "frees", r"svm_pointer|ptr"),
    (r"ze\w+Append\w+", "list", r"hCommandList(Immediate)?"),
    (r"zeCommandListAppendEventReset", "signals", ""),
    (r"ze\w+Append\w+|zeEventHostSignal", "signals", r"hSignalEvent|hEvent"),
    (r"zeCommandListAppendWaitOnEvents\w*", "waits", r"phEvents"),
    (r"ze\w+Append\w+", "waits", r"phWaitEvents"),
    (r"ur(Enqueue|CommandBufferAppend|BindlessImages)\w+", "signals", r"phEvent"),
    (r"ur(Enqueue|CommandBufferAppend|BindlessImages|EventWait)\w*", "waits", r"phEventWaitList"),
    (r"clEnqueue\w+", "signals", r"event"),
    (r"clEnqueue\w+|clWaitForEvents", "waits", r"event_wait_list|event_list"),
)
_WRITTEN_PARTS = ("creates", "also_creates", "allocates")

_OBJECTS = {
    "command_list": "list",
    "command_queue": "queue",
    "module_build_log": "log",
    "command_buffer_command": "command",
    "mem": "buffer",  # `mem` is what an allocation is called
}


def annotate(api_name: str, function: Function) -> Function:
    """`function` with today's roles and uses, whatever it had when its trace was recorded."""
    name = function.name
    if not name.startswith(api_name):
        return function
    roles = frozenset(role for role, pattern in ROLES.items() if re.fullmatch(pattern, name))
    return replace(function, roles=roles, uses=dict(_uses(function)))


def name_object(type_: Type) -> Type:
    if type_.kind != "handle":
        return type_
    name = re.sub(r"^(ur_exp|ur|ze|cl)_|_handle_t$|_id$", "", type_.name)
    return replace(type_, object=_OBJECTS.get(name, name))


def _uses(function: Function) -> Iterator[tuple[str, str]]:
    outputs = [param.name for param in function.params if param.direction != "in"]
    if function.status_param or function.returns.content == "address":
        outputs.append(function.returns.name)
    settled = set()
    for functions, part, params in _USES:
        if part not in settled and re.fullmatch(functions, function.name):
            names = outputs if part in _WRITTEN_PARTS else [it.name for it in function.params]
            param = next((name for name in names if re.fullmatch(params, name)), None)
            if param:
                yield part, param
            if param or not params:
                settled.add(part)
