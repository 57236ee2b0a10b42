"""Passes a kernel's result to another queue through an event, and waits for it on the host."""

import sys
from pathlib import Path

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"
FLAGS = {
    "in-order": [],
    "out-of-order": ["OUT_OF_ORDER_EXEC_MODE_ENABLE"],
    "batched": ["SUBMISSION_BATCHED"],
}[sys.argv[1]]

with UrDevice() as device:
    program = device.build(KERNELS / "arithmetic.spv")
    add = device.kernel(program, "add")
    producer, consumer = device.queue(*FLAGS), device.queue(*FLAGS)
    data, result = device.shared_array(4).write([0] * 4), device.host_array(4)

    with region("wait for the event"):
        first = device.launch(producer, add, 4, data, 1, event=True)
        copied = device.copy(consumer, result, data, waits=[first], event=True)
        ur.urEventWait([copied])
    verify(result.read(), [1] * 4)

    with region("finish the queue"):
        second = device.launch(producer, add, 4, data, 10, event=True)
        device.copy(consumer, result, data, waits=[second])
        ur.urQueueFinish(consumer)
    verify(result.read(), [11] * 4)

    # No driver event is needed for these: the host has seen one, and the other is the queue's own.
    device.copy(consumer, result, data, waits=[second, copied], blocking=True)

    device.release(first, copied, second, producer, consumer, data, result, add, program)
