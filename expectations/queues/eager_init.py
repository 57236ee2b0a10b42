"""Gives a new queue its first commands, for both the compute and the copy engine."""

from callproof import region
from callproof.api.kit import UrDevice, verify

with UrDevice() as device:
    queue, data = device.queue(), device.device_array(4)
    with region("first commands"):
        device.fill(queue, data, 7)
        verify(device.read(queue, data), [7] * 4)
    device.release(queue, data)
