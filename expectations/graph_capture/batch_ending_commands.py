"""Captures a barrier, a wait and an asynchronous free on a batched queue."""

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(4)
    scratch = ur.urEnqueueUSMDeviceAllocExp(queue, size=16)

    ur.urQueueBeginGraphCaptureExp(queue)
    ur.urEnqueueEventsWaitWithBarrier(queue)
    ur.urEnqueueEventsWait(queue)
    ur.urEnqueueUSMFreeExp(queue, pMem=scratch)
    device.fill(queue, data, 7)
    graph = ur.urQueueEndGraphCaptureExp(queue)

    executable = ur.urGraphInstantiateGraphExp(graph)
    ur.urEnqueueGraphExp(queue, executable)
    ur.urQueueFinish(queue)
    verify(data.read(), [7] * 4)
    device.release(executable, graph, queue, data)
