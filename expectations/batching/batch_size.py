"""Launches kernels on v1's regular command lists, with and without a barrier among them."""

from pathlib import Path

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"

with UrDevice() as device:
    program = device.build(KERNELS / "arithmetic.spv")
    add = device.kernel(program, "add")
    data = device.shared_array(13).write([0] * 13)
    queue = device.queue("SUBMISSION_BATCHED", "OUT_OF_ORDER_EXEC_MODE_ENABLE")

    with region("twelve launches"):
        for index in range(12):
            device.launch(queue, add, 1, data.part(index, 1), 1)
    with region("one launch and a finish"):
        device.launch(queue, add, 1, data.part(12, 1), 1)
        ur.urQueueFinish(queue)

    with region("barrier"):
        device.launch(queue, add, 13, data, 1)
        barrier = ur.urEnqueueEventsWaitWithBarrier(queue, phEvent=True)
        device.launch(queue, add, 13, data, 1)
    ur.urEventGetNativeHandle(barrier)
    ur.urQueueFinish(queue)

    verify(data.read(), [3] * 13)
    device.release(barrier, queue, data, add, program)
