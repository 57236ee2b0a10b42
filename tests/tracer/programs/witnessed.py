"""A bit of everything but a link: loader 1.33's log crashes on a module with several inputs."""

from pathlib import Path

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    first, second = device.queue(), device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    data = device.device_array(8)
    program = device.build(Path(__file__).parents[3] / "expectations/kernels/arithmetic.spv", "-g")
    add = device.kernel(program, "add")
    filled = device.fill(first, data, 2, event=True)
    added = [device.launch(first, add, 8, data, 5, event=True) for _ in range(3)]
    ur.urEnqueueEventsWaitWithBarrier(second, [filled, *added])
    verify(device.read(second, data), [17] * 8)
    device.release(filled, *added, add, program, data, first, second)
