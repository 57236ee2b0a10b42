"""Fills a buffer on one device, reads it on another, and fills it again on the first."""

from callproof.api.kit import UrDevice, int32, ur, verify

with UrDevice(devices=2) as device:
    first, second = (device.queue(device=it) for it in device.devices[:2])
    result = device.host_array(16)
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    for value in (1, 2):
        ur.urEnqueueMemBufferFill(first, buffer, int32(value), 0, 64)
        ur.urQueueFinish(first)
        ur.urEnqueueMemBufferRead(second, buffer, True, 0, 64, result)
        verify(result.read(), [value] * 16)
    device.release(buffer, result, first, second)
