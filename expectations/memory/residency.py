"""Allocates device, shared and host memory, and passes data through all three."""

from callproof.api.kit import UrDevice, verify

with UrDevice() as device:
    queue = device.queue()
    on_device, shared, host = device.device_array(4), device.shared_array(4), device.host_array(4)
    device.fill(queue, on_device, 7)
    device.copy(queue, shared, on_device)
    device.copy(queue, host, shared, blocking=True)
    verify(host.read(), [7] * 4)
    device.release(queue, on_device, shared, host)
