"""Captures a graph on a batched queue, with each form of begin, and replays it."""

from pathlib import Path

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"


def begin(queue):
    ur.urQueueBeginGraphCaptureExp(queue)


def begin_into_graph(queue):
    ur.urQueueBeginCaptureIntoGraphExp(queue, ur.urGraphCreateExp(device.context))


with UrDevice() as device:
    program = device.build(KERNELS / "arithmetic.spv")
    add, multiply = device.kernel(program, "add"), device.kernel(program, "multiply")
    data, result = device.shared_array(4), device.host_array(4)
    queue = device.queue("SUBMISSION_BATCHED")

    for begin_capture in (begin, begin_into_graph):
        with region("begin with an empty batch"):
            begin_capture(queue)
        ur.urGraphDestroyExp(ur.urQueueEndGraphCaptureExp(queue))

        with region("begin with pending work"):
            device.fill(queue, data, 2)
            begin_capture(queue)

        # Outside a capture, each of these steps would submit the batch.
        for _ in range(121):
            device.launch(queue, add, 4, data, 1)
        ur.urQueueFlush(queue)
        ur.urQueueFinish(queue)
        device.copy(queue, result, data, blocking=True)
        graph = ur.urQueueEndGraphCaptureExp(queue)

        with region("flush after the capture"):
            ur.urQueueFlush(queue)
        ur.urQueueFinish(queue)
        verify(data.read(), [2] * 4)

        executable = ur.urGraphInstantiateGraphExp(graph)
        with region("replay with pending work"):
            device.launch(queue, multiply, 4, data, 10)
            ur.urEnqueueGraphExp(queue, executable)
        ur.urQueueFinish(queue)
        verify(result.read(), [2 * 10 + 121] * 4)
        device.release(executable, graph)

    device.release(queue, data, result, add, multiply, program)
