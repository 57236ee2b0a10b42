"""As SYCL does: a context with all devices, and a queue on one."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    ur.release(device.context)
    device.context, device.handle = ur.urContextCreate(device.devices), device.devices[1]
    queue, data = device.queue(), device.device_array(4)
    device.read(queue, data)
    device.release(data, queue)
