"""Adds to an array on a batched queue, and finishes the queue again if the first try fails."""

from contextlib import suppress
from pathlib import Path

from callproof.api.kit import CallFailed, UrDevice, ur, verify

with UrDevice() as device:
    program = device.build(Path(__file__).parents[1] / "kernels/arithmetic.spv")
    add = device.kernel(program, "add")
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(4).write([1, 2, 3, 4])
    device.launch(queue, add, 4, data, 10)
    with suppress(CallFailed):
        ur.urQueueFinish(queue)
    ur.urQueueFinish(queue)
    result = data.read()
    device.release(queue, data, add, program)

verify(result, [11, 12, 13, 14])
