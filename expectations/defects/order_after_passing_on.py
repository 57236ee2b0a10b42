"""Waits on another device for an earlier command of an in-order queue, which then goes on."""

from callproof.api.kit import UrDevice, ur

with UrDevice(devices=2) as device:
    first, second = (device.queue(device=it) for it in device.devices[:2])
    flag, source, target = (device.host_array(16) for _ in range(3))
    filled = device.fill(first, flag, 1, event=True)
    device.copy(first, target, source)
    device.fill(second, flag, 2, waits=[filled])
    device.fill(first, target, 3)
    ur.urQueueFinish(first)
    ur.urQueueFinish(second)
    device.release(filled, flag, source, target, first, second)
