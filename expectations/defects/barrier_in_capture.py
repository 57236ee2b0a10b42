"""Captures a barrier on an out-of-order queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    ur.urQueueBeginGraphCaptureExp(queue)
    ur.urEnqueueEventsWaitWithBarrier(queue)
    device.release(ur.urQueueEndGraphCaptureExp(queue), queue)
