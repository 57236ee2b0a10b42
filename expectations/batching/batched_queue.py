"""Ends the batches of a v2 batched queue in each way that there is."""

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(121)

    with region("flush"):
        device.fill(queue, data, -1)
        ur.urQueueFlush(queue)
    with region("flush of nothing"):
        ur.urQueueFlush(queue)
    with region("finish"):
        device.fill(queue, data, -2)
        ur.urQueueFinish(queue)
    verify(data.read(), [-2] * 121)

    with region("121 commands"):
        for index in range(121):
            device.fill(queue, data.part(index, 1), index)
    ur.urQueueFinish(queue)
    verify(data.read(), list(range(121)))

    device.release(queue, data)
