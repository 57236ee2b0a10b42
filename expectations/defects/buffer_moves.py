"""Writes a buffer on one device, and reads it on another behind a barrier."""

import sys

from callproof.api.kit import UrDevice, int32, ur

with UrDevice() as device:
    if len(device.devices) < 2:
        sys.exit(77)
    context = ur.urContextCreate(device.devices[:2])
    first, second = (ur.urQueueCreate(context, it, {}) for it in device.devices[:2])
    buffer = ur.urMemBufferCreate(context, "READ_WRITE", 64)
    filled = ur.urEnqueueMemBufferFill(first, buffer, int32(7), offset=0, size=64, phEvent=True)
    ur.urEnqueueEventsWaitWithBarrier(second, [filled])
    ur.urEnqueueMemBufferRead(second, buffer, True, 0, 64, bytearray(64))
    ur.urQueueFinish(first)
    ur.release(filled, buffer, first, second, context)
