"""Waits on an immediate queue for an event of a batched one."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    batched, immediate = device.queue("SUBMISSION_BATCHED"), device.queue()
    source, target = device.device_array(16), device.device_array(16)
    filled = device.fill(batched, source, 1, event=True)
    device.copy(immediate, target, source, waits=[filled])
    ur.urQueueFinish(immediate)
    device.release(filled, source, target, batched, immediate)
