"""Maps a buffer for writing only, and unmaps it."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, buffer = device.queue(), ur.urMemBufferCreate(device.context, "WRITE_ONLY", 64)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "WRITE", 0, 64)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)
    ur.urQueueFinish(queue)
    device.release(buffer, queue)
