"""Maps a buffer for writing only, behind a fill."""

from callproof.api.kit import UrDevice, int32, ur

with UrDevice() as device:
    queue = device.queue()
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    ur.urEnqueueMemBufferFill(queue, buffer, int32(1), 0, 64)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "WRITE_INVALIDATE_REGION", 0, 64)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)
    ur.urQueueFinish(queue)
    device.release(buffer, queue)
