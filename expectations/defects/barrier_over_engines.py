"""Puts a barrier between commands of an out-of-order queue that go to different engines."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    host, data = device.host_array(16), device.device_array(16)
    for turn in range(3):
        device.fill(queue, data, turn)
        ur.urEnqueueEventsWaitWithBarrier(queue)
        device.copy(queue, host, data)
        ur.urEnqueueEventsWaitWithBarrier(queue)
    ur.urQueueFinish(queue)
    device.release(host, data, queue)
