"""Asks for the times of a command, on a queue without profiling and on one with it."""

from contextlib import suppress

from callproof import region
from callproof.api.kit import CallFailed, UrDevice, ur, verify


def fill_and_time(*flags):
    queue = device.queue("SUBMISSION_IMMEDIATE", *flags)
    event = device.fill(queue, data, 1, event=True)
    ur.urEventWait([event])
    times = None
    with suppress(CallFailed):
        times = [ur.urEventGetProfilingInfo(event, f"COMMAND_{it}") for it in ("START", "END")]
    device.release(event, queue)
    return times


with UrDevice() as device:
    data = device.host_array(4)
    with region("plain"):
        verify(fill_and_time(), None)
    with region("profiled"):
        start, end = fill_and_time("PROFILING_ENABLE")
    verify(0 < start <= end, True)
    device.release(data)
