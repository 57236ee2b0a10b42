"""Enqueues a copy that the driver cannot take, and releases everything."""

from contextlib import suppress

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    queue, source, target = device.queue(), device.host_array(4), device.host_array(4)
    with suppress(CallFailed):
        device.release(device.copy(queue, target, source, event=True))
    ur.urQueueFinish(queue)
    device.release(queue, source, target)
