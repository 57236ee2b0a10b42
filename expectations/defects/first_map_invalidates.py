"""Fills a new buffer through a map with WRITE_INVALIDATE_REGION, and reads it back."""

from callproof.api.kit import Array, UrDevice, ur, verify

with UrDevice() as device:
    queue, result = device.queue(), device.host_array(16)
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "WRITE_INVALIDATE_REGION", 0, 64)
    Array(mapped, 16).write([7] * 16)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)
    ur.urEnqueueMemBufferRead(queue, buffer, True, 0, 64, result)
    verify(result.read(), [7] * 16)
    device.release(buffer, result, queue)
