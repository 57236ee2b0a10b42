"""Makes a kernel and, unless that is refused, launches it."""

import sys
from pathlib import Path

from callproof.api.kit import CallFailed, UrDevice, ur, verify

with UrDevice() as device:
    program = device.build(Path(__file__).parents[1] / "kernels/arithmetic.spv")
    try:
        add = device.kernel(program, "add")
    except CallFailed:
        sys.exit()
    queue, data = device.queue(), device.host_array(4).write([1, 2, 3, 4])
    device.launch(queue, add, 4, data, 10)
    ur.urQueueFinish(queue)
    verify(data.read(), [11, 12, 13, 14])
    device.release(queue, data, add, program)
