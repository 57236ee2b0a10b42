"""The names that an expectation can give to a group of functions, such as `+ze-append`.

They go by name, so that they also cover the functions of a build that callproof has not seen.
"""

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
