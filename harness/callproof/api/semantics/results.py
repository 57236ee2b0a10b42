"""The results after which a device's work cannot be relied on."""

from callproof.api.semantics.vocabulary import Semantics

_LOST = ("_DEVICE_LOST", "_DEVICE_REQUIRES_RESET")
_COMMAND_FAILED = (
    "_IN_EVENT_LIST_EXEC_STATUS",
    "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
)
# OpenCL has no result for a lost device. Its drivers fail the next wait with one of these.
_WAIT_FAILED = ("_OUT_OF_RESOURCES", "_OUT_OF_DEVICE_MEMORY", "_ERROR_UNKNOWN")


def fatality(row: Semantics, result: str) -> str | None:
    """What a call that ends with this result reports, if it is fatal."""
    if result.endswith(_LOST):
        return "the device was lost"
    waits = row.asks_for_completion or "blocking" in row.uses
    if result.endswith(_COMMAND_FAILED) or (waits and result.endswith(_WAIT_FAILED)):
        return "the device's work failed"
    return None
