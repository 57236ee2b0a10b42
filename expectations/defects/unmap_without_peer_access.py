"""Maps and unmaps a new buffer on the second of two devices without peer access."""

from callproof.api.kit import UrDevice, ur

with UrDevice(devices=2) as device:
    queue = device.queue(device=device.devices[1])
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "WRITE", 0, 64)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)
    ur.urQueueFinish(queue)
    device.release(buffer, queue)
