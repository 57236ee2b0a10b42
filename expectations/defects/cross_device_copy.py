"""Copies between the memories of two sub-devices, again and again."""

import sys

from callproof.api.kit import Array, UrDevice, ur

with UrDevice() as device:
    if device.info("PARTITION_MAX_SUB_DEVICES") < 2:
        sys.exit(77)
    half = {"type": "BY_COUNTS", "value": {"count": 1}}
    halves = ur.urDevicePartition(device.handle, {"pProperties": [half, half]})
    context = ur.urContextCreate(halves)
    queue = ur.urQueueCreate(context, halves[1], {})
    source = Array(ur.urUSMSharedAlloc(context, halves[0], size=256), 64)
    target = Array(ur.urUSMDeviceAlloc(context, halves[1], size=256), 64)
    for _ in range(200):
        copied = device.copy(queue, target, source, event=True)
        ur.urEventWait([copied])
        ur.release(copied)
    ur.urUSMFree(context, source)
    ur.urUSMFree(context, target)
    ur.release(queue, context, *halves)
