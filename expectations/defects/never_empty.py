"""Asks a finished in-order queue whether it is empty."""

import sys
import time

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue(), device.shared_array(1)
    device.fill(queue, data, 7)
    ur.urQueueFlush(queue)
    deadline = time.monotonic() + 0.5
    while not (empty := ur.urQueueGetInfo(queue, "EMPTY")) and time.monotonic() < deadline:
        time.sleep(0.01)
    ur.urQueueFinish(queue)
    device.release(data, queue)
sys.exit(None if empty else "the queue never said that it is empty")
