"""A barrier during a graph capture, on which runtime 2026.2.1 flushes its batch."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue = device.queue("SUBMISSION_BATCHED")
    source, target = device.shared_array(4), device.shared_array(4)
    device.release(device.fill(queue, source, 0, event=True))
    ur.urQueueFinish(queue)

    ur.urQueueBeginGraphCaptureExp(queue)
    filled = device.fill(queue, source, 7, event=True)
    ur.urEnqueueEventsWaitWithBarrier(queue, [filled])
    device.copy(queue, target, source)
    graph = ur.urQueueEndGraphCaptureExp(queue)

    ur.urQueueFinish(queue)
    device.release(filled, graph, source, target, queue)
