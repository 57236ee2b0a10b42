"""How a driver's call can fail, and the results after which its work cannot be relied on."""

from callproof.api.model import Api, Function
from callproof.api.semantics.vocabulary import Action, MemoryKind, Semantics

_LOST = ("_DEVICE_LOST", "_DEVICE_REQUIRES_RESET")
_COMMAND_FAILED = (
    "_IN_EVENT_LIST_EXEC_STATUS",
    "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
)
# OpenCL has no result for a lost device. Its drivers fail the next wait with one of these.
_WAIT_FAILED = ("_OUT_OF_RESOURCES", "_OUT_OF_DEVICE_MEMORY", "_ERROR_UNKNOWN")

_ZE_HOST = "ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY"
_ZE_DEVICE = "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"
_ZE_LOST = "ZE_RESULT_ERROR_DEVICE_LOST"
_CL_HOST, _CL_DEVICE = "CL_OUT_OF_HOST_MEMORY", "CL_OUT_OF_RESOURCES"
_CL_BUFFER = "CL_MEM_OBJECT_ALLOCATION_FAILURE"
_CL_INFALLIBLE = ("clUnloadCompiler", "clUnloadPlatformCompiler")
_CL_WITHOUT_DEVICE = ("clGetPlatformIDs", "clGetPlatformInfo")


def can_fail(api: Api, function: Function) -> bool:
    """Whether it has a result code to give."""
    return function.returns.type == api.status or function.status_param is not None


def plausible_errors(api: Api, function: Function) -> tuple[str, ...]:
    """What the specification lets a correct call of a driver fail with, the likeliest first.

    Level Zero 1.17 allows its three everywhere. Each goes to the calls that can bring it about.
    """
    row = function.semantics
    if api.name == "ur" or not can_fail(api, function) or function.name in _CL_INFALLIBLE:
        return ()
    makes = "creates" in row.uses or "allocates" in row.uses
    works = row.schedules or row.action in (Action.POLL, Action.POLL_TARGET)
    if api.name == "cl":
        if function.name in _CL_WITHOUT_DEVICE or not (makes or works):
            return (_CL_HOST,)
        return (_CL_BUFFER,) * (row.memory is MemoryKind.BUFFER) + (_CL_DEVICE, _CL_HOST)
    if works:
        return _ZE_DEVICE, _ZE_LOST
    if row.memory is MemoryKind.HOST or not (makes or row.action is Action.MAKE_RESIDENT):
        return (_ZE_HOST,)
    return _ZE_DEVICE, _ZE_HOST


def blames_caller(result: str) -> bool:
    """Whether it says that the call was wrong, rather than that something went wrong."""
    return "_INVALID_" in result


def fatality(row: Semantics, result: str) -> str | None:
    """What a call that ends with this result reports, if it is fatal."""
    if result.endswith(_LOST):
        return "the device was lost"
    waits = row.asks_for_completion or "blocking" in row.uses
    if result.endswith(_COMMAND_FAILED) or (waits and result.endswith(_WAIT_FAILED)):
        return "the device's work failed"
    return None
