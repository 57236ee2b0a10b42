"""Puts a barrier on an in-order queue, behind an event of another, with and without profiling."""

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    producer = device.queue()
    data, result = device.host_array(4), device.host_array(4)

    for name, flags, value in [("plain", [], 1), ("profiled", ["PROFILING_ENABLE"], 2)]:
        consumer = device.queue(*flags)
        with region(name):
            filled = device.fill(producer, data, value, event=True)
            barrier = ur.urEnqueueEventsWaitWithBarrier(consumer, [filled], phEvent=True)
        device.copy(consumer, result, data, blocking=True)
        verify(result.read(), [value] * 4)
        device.release(filled, barrier, consumer)

    device.release(producer, data, result)
