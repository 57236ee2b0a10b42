"""Handles and addresses that come back: `reuse.py event|address`."""

import sys

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    if sys.argv[1] == "event":
        queue = device.queue()
        event = ur.urEventCreateExp(device.context, device.handle, {})
        for _ in range(2):
            ur.urEnqueueEventsWaitWithBarrierExt(queue, phEvent=[event])
            ur.urEventWait([event])
        ur.urEventRelease(event)
        device.release(queue)
    else:
        for _ in range(3):
            device.release(device.host_array(1 << 19))
