"""Asks a batched queue to capture on a driver without graphs, then falls back to a plain fill."""

from contextlib import suppress

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(4)
    with suppress(CallFailed):
        ur.urQueueBeginGraphCaptureExp(queue)
    device.fill(queue, data, 7)
    ur.urQueueFinish(queue)
    device.release(queue, data)
