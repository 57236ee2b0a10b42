"""Makes a buffer as a copy of host memory, changes the buffer, and maps it."""

from callproof.api.kit import UrDevice, int32, ur, verify

with UrDevice() as device:
    queue, original = device.queue(), bytearray(int32(1) * 16)
    flags = ["READ_WRITE", "ALLOC_COPY_HOST_POINTER"]
    buffer = ur.urMemBufferCreate(device.context, flags, 64, {"pHost": original})
    ur.urEnqueueMemBufferFill(queue, buffer, int32(2), 0, 64)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "READ", 0, 64)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)
    ur.urQueueFinish(queue)
    verify(list(memoryview(original).cast("i")), [1] * 16)
    device.release(buffer, queue)
