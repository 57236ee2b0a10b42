"""Builds, links and launches through the kit, and prints the release that it found."""

import sys
from pathlib import Path

from callproof.api.kit import UrDevice, ur

kernels = Path(sys.argv[1])
with UrDevice() as device:
    queue = device.queue()
    data, copy = device.device_array(8), device.host_array(8)
    program = device.build(kernels / "arithmetic.spv")
    add = device.kernel(program, "add")
    parts = [device.compile(kernels / f"{name}.spv") for name in ("importer", "exporter")]
    linked = device.link(*parts)
    square = device.kernel(linked, "square_each")

    filled = device.fill(queue, data, 2, event=True)
    device.launch(queue, add, 4, data, 5, waits=[filled])
    device.launch(queue, square, 8, data, group=2)
    device.copy(queue, copy, data, blocking=True)
    assert copy.read() == device.read(queue, data) == [49] * 4 + [4] * 4
    assert ur.urKernelGetInfo(add, "FUNCTION_NAME") == "add"
    assert ur.urContextGetInfo(device.context, "DEVICES") == [device.handle]
    assert ur.urEventGetInfo(filled, "COMMAND_EXECUTION_STATUS") == "UR_EVENT_STATUS_COMPLETE"
    device.release(filled, add, square, program, linked, *parts, data, copy, queue)
print(ur.api.release)
