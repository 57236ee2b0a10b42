"""Enqueues a fill on a batched queue, and accepts an error."""

from contextlib import suppress

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device, suppress(CallFailed):
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(4)
    device.fill(queue, data, 1)
    ur.urQueueFinish(queue)
    device.release(queue, data)
