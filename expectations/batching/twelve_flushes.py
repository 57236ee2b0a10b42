"""Flushes more batches than a v2 batched queue keeps in flight, which is ten."""

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(12)
    for index in range(12):
        device.fill(queue, data.part(index, 1), index)
        ur.urQueueFlush(queue)
    ur.urQueueFinish(queue)
    verify(data.read(), list(range(12)))
    device.release(queue, data)
