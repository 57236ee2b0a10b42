"""Waits on one queue for an event of another."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    first, second = device.queue(), device.queue()
    source, target = device.device_array(16), device.device_array(16)
    filled = device.fill(first, source, 1, event=True)
    device.copy(second, target, source, waits=[filled])
    ur.urQueueFinish(second)
    device.release(filled, source, target, first, second)
