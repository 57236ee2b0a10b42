"""Puts a barrier without an event behind a command of its own in-order queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue(), device.host_array(16)
    filled = device.fill(queue, data, 1, event=True)
    ur.urEnqueueEventsWaitWithBarrier(queue, [filled])
    ur.urQueueFinish(queue)
    device.release(filled, data, queue)
