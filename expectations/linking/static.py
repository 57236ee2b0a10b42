"""Compiles and links one program, then two that need each other, and runs the results."""

from pathlib import Path

from linkable import skip_without_spirv

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"


def link_and_run(inputs, name, *arguments):
    objects = [device.compile(KERNELS / file) for file in inputs]
    program = device.link(*objects)
    kernel = device.kernel(program, name)
    device.launch(queue, kernel, 4, data, *arguments)
    ur.urQueueFinish(queue)
    device.release(kernel, program, *objects)


skip_without_spirv()
with UrDevice() as device:
    queue, data = device.queue(), device.shared_array(4).write([0, 1, 2, 3])

    with region("one input"):
        link_and_run(["arithmetic.spv"], "add", 1)
    verify(data.read(), [1, 2, 3, 4])

    with region("two inputs"):
        link_and_run(["importer.spv", "exporter.spv"], "square_each")
    verify(data.read(), [1, 4, 9, 16])

    device.release(queue, data)
