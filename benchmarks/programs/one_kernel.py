"""Launches one kernel, which goes $ROUNDS times round a loop, and prints the seconds that took."""

import os
import time

from callproof.api.kit import UrDevice, ur

SOURCE = b"kernel void spin(volatile global int *a) { for (int i = 0; i < a[0]; ++i) a[1] += i; }"

with UrDevice() as device:
    program = ur.urProgramCreateWithBinary(device.context, [device.handle], [SOURCE])
    ur.urProgramBuildExp(program, [device.handle])
    queue, kernel = device.queue(), device.kernel(program, "spin")
    data = device.shared_array(2).write([int(os.environ["ROUNDS"]), 0])
    start = time.perf_counter()
    device.launch(queue, kernel, 1, data)
    ur.urQueueFinish(queue)
    print(time.perf_counter() - start)
    device.release(queue, data, kernel, program)
