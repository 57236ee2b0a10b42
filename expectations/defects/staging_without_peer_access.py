"""Reads a buffer on the first device, after a fill on another that it cannot access."""

from callproof.api.kit import UrDevice, int32, ur

with UrDevice(devices=2) as device:
    first, second = (device.queue(device=it) for it in device.devices[:2])
    result = device.host_array(16)
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    ur.urEnqueueMemBufferFill(second, buffer, int32(1), 0, 64)
    ur.urQueueFinish(second)
    ur.urEnqueueMemBufferRead(first, buffer, True, 0, 64, result)
    device.release(buffer, result, first, second)
