"""Unmaps a buffer without waiting, then uses a new host allocation on another queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    first, second = device.queue(), device.queue()
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
    mapped = ur.urEnqueueMemBufferMap(first, buffer, True, ["READ", "WRITE"], 0, 64)
    ur.urEnqueueMemUnmap(first, buffer, mapped)
    fresh = device.host_array(16)
    device.fill(second, fresh, 1)
    ur.urQueueFinish(second)
    ur.urQueueFinish(first)
    device.release(fresh, buffer, first, second)
