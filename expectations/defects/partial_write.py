"""Fills a buffer on one device, and half of it on another."""

from callproof.api.kit import UrDevice, int32, ur, verify

with UrDevice(devices=2) as device:
    first, second = (device.queue(device=it) for it in device.devices[:2])
    result = device.host_array(16)
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    ur.urEnqueueMemBufferFill(first, buffer, int32(1), 0, 64)
    ur.urQueueFinish(first)
    ur.urEnqueueMemBufferFill(second, buffer, int32(2), 32, 32)
    ur.urEnqueueMemBufferRead(second, buffer, True, 0, 64, result)
    verify(result.read(), [1] * 8 + [2] * 8)
    device.release(buffer, result, first, second)
