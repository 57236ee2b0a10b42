"""Waits on one device for a copy on another."""

import sys

from callproof.api.kit import Array, UrDevice, ur

with UrDevice() as device:
    if len(device.devices) < 2:
        sys.exit(77)
    context = ur.urContextCreate(device.devices[:2])
    first, second = (ur.urQueueCreate(context, it, {}) for it in device.devices[:2])
    source, target = (Array(ur.urUSMHostAlloc(context, size=64), 16) for _ in range(2))
    copied = device.copy(first, target, source, event=True)
    device.copy(second, source, target, waits=[copied])
    ur.urQueueFinish(second)
    ur.urUSMFree(context, source)
    ur.urUSMFree(context, target)
    ur.release(copied, first, second, context)
