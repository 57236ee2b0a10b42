"""Copies to another device's memory, and from there to the queue's own device."""

from callproof.api.kit import UrDevice

with UrDevice(devices=2) as device:
    queue, host = device.queue(), device.host_array(16)
    own, other = (device.device_array(16, device=it) for it in device.devices[:2])
    device.copy(queue, other, host)
    device.copy(queue, own, other, blocking=True)
    device.release(host, own, other, queue)
