"""Puts a barrier between fills and copies that spread over the lists of an out-of-order queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    source, target = device.device_array(6), device.device_array(6)
    for index in range(6):
        device.fill(queue, source.part(index, 1), 1)
    ur.urEnqueueEventsWaitWithBarrier(queue)
    for index in range(6):
        device.copy(queue, target.part(index, 1), source.part(index, 1))
    ur.urQueueFinish(queue)
    device.release(source, target, queue)
