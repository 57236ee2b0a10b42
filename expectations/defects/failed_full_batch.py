"""Gives a batched queue one command more than a batch holds, and stops at the first error."""

import sys

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(121)
    try:
        for index in range(121):
            device.fill(queue, data.part(index, 1), index)
    except CallFailed:
        sys.exit()
    ur.urQueueFinish(queue)
    device.release(queue, data)
