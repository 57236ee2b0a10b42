"""Two launches of one kernel, each on its own array. Only the second array is freed too early."""

import sys

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, program = device.queue(), device.build(sys.argv[1])
    kernel = device.kernel(program, "add")
    first, second = device.device_array(16), device.device_array(16)
    device.launch(queue, kernel, 16, first, 1)
    ur.urQueueFinish(queue)
    device.release(first)
    device.launch(queue, kernel, 16, second, 1)
    device.release(second)
    ur.urQueueFinish(queue)
    device.release(kernel, program, queue)
