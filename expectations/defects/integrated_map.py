"""Maps and unmaps a buffer, and asks for no event."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue = device.queue()
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "READ", 0, 64)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)
    ur.urQueueFinish(queue)
    device.release(buffer, queue)
