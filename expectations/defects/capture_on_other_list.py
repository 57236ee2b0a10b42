"""Captures a fill on an out-of-order queue that has had a command before."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE"), device.host_array(16)
    device.fill(queue, data, 1)
    ur.urQueueFinish(queue)
    ur.urQueueBeginGraphCaptureExp(queue)
    device.fill(queue, data, 2)
    graph = ur.urQueueEndGraphCaptureExp(queue)
    ur.urQueueFinish(queue)
    device.release(graph, data, queue)
