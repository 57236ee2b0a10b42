"""A graph and a host task, each waiting for work in the open batch of another queue."""

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    producer, consumer = device.queue("SUBMISSION_BATCHED"), device.queue("SUBMISSION_BATCHED")
    data, result = device.host_array(4), device.host_array(4)

    ur.urQueueBeginGraphCaptureExp(consumer)
    device.copy(consumer, result, data)
    graph = ur.urQueueEndGraphCaptureExp(consumer)
    executable = ur.urGraphInstantiateGraphExp(graph)

    with region("graph"):
        first = device.fill(producer, data, 1, event=True)
        ur.urEnqueueGraphExp(consumer, executable, [first])
    ur.urQueueFinish(consumer)
    verify(result.read(), [1] * 4)

    seen = []

    def look(_):
        seen.extend(data.read())

    with region("host task"):
        second = device.fill(producer, data, 2, event=True)
        looked = ur.urEnqueueHostTaskExp(consumer, look, phEventWaitList=[second], phEvent=True)
    ur.urEventWait([looked])
    verify(seen, [2] * 4)

    device.release(first, second, looked, executable, graph, producer, consumer, data, result)
