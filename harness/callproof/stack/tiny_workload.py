"""The least that shows a stack to work: `python -m callproof.stack.tiny_workload ur|ze|kernel`."""

import sys

from callproof.api.kit import UrDevice, ZeDevice, verify, ze

_KERNEL = b"kernel void set(global int *data, int value) { data[get_global_id(0)] = value; }"


def through_ur() -> None:
    with UrDevice() as device:
        queue, data = device.queue(), device.device_array(4)
        device.fill(queue, data, 7)
        verify(device.read(queue, data), [7] * 4)
        device.release(data, queue)


def through_level_zero(*, with_kernel: bool) -> None:
    with ZeDevice() as device:
        queue, commands, data = device.queue(), device.regular_list(), device.host_array(4)
        if with_kernel:  # only the software device takes OpenCL C as its native format
            description = {"format": "NATIVE", "pInputModule": _KERNEL}
            module = ze.zeModuleCreate(device.context, device.handle, description)
            device.launch(commands, device.kernel(module, "set"), 4, data, 7)
        else:
            device.fill(commands, data, 7)
        ze.zeCommandListClose(commands)
        ze.zeCommandQueueExecuteCommandLists(queue, [commands])
        ze.zeCommandQueueSynchronize(queue, device.FOREVER)
        verify(data.read(), [7] * 4)
        device.release(commands, queue, data)


if __name__ == "__main__":
    if sys.argv[1] == "ur":
        through_ur()
    else:
        through_level_zero(with_kernel=sys.argv[1] == "kernel")
