"""Launches one kernel, which goes $ROUNDS times round a loop, and prints the seconds that took."""

import os
import time

from callproof.api.kit import UrDevice, ur

SOURCE = b"""kernel void spin(global uint *a) {
    uint x = a[1];
    for (uint i = 0, rounds = a[0]; i < rounds; ++i) x = (x ^ x >> 7) * 2654435761u + i;
    a[1] = x;
}"""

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
