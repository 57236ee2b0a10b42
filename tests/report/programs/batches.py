"""So many fills on a batched queue that the adapter flushes by itself."""

import callproof
from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.shared_array(4)
    with callproof.region("fills"):
        for value in range(300):
            device.fill(queue, data, value)
    ur.urQueueFinish(queue)
    device.release(data, queue)
