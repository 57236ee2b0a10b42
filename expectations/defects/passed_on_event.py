"""Waits on one device for a fill on another."""

from callproof.api.kit import UrDevice, ur

with UrDevice(devices=2) as device:
    first, second = (device.queue(device=it) for it in device.devices[:2])
    data = device.host_array(16)
    filled = device.fill(first, data, 1, event=True)
    device.fill(second, data, 2, waits=[filled])
    ur.urQueueFinish(second)
    device.release(filled, data, first, second)
