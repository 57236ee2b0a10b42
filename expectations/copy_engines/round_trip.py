"""Copies data to the device, changes it with a kernel, and copies it back."""

from pathlib import Path

from callproof.api.kit import UrDevice, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"

with UrDevice() as device:
    program = device.build(KERNELS / "arithmetic.spv")
    add = device.kernel(program, "add")
    host, data = device.host_array(4).write([1, 2, 3, 4]), device.device_array(4)
    queue = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")

    sent = device.copy(queue, data, host, event=True)
    added = device.launch(queue, add, 4, data, 10, waits=[sent], event=True)
    device.copy(queue, host, data, waits=[added])
    ur.urQueueFinish(queue)

    verify(host.read(), [11, 12, 13, 14])
    device.release(sent, added, queue, host, data, add, program)
