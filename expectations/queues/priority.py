"""Runs a command on a queue of normal, low, high, and again normal priority."""

import sys

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    data = device.host_array(4)
    for value, priority in enumerate([[], ["PRIORITY_LOW"], ["PRIORITY_HIGH"], []], 1):
        queue = device.queue(sys.argv[1], *priority)
        device.fill(queue, data, value)
        ur.urQueueFinish(queue)
        verify(data.read(), [value] * 4)
        device.release(queue)
    device.release(data)
