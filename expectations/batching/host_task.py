"""Enqueues a host task on an idle batched queue, and finishes the queue."""

from callproof.api.kit import UrDevice, ur, verify

runs = []

with UrDevice() as device:
    queue = device.queue("SUBMISSION_BATCHED")
    ur.urEnqueueHostTaskExp(queue, runs.append)
    ur.urQueueFinish(queue)
    device.release(queue)

verify(len(runs), 1)
