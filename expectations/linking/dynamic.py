"""Builds two programs apart, links them in place, and calls from one into the other."""

from pathlib import Path

from linkable import skip_without_spirv

from callproof.api.kit import UrDevice, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"


def build(file, options=""):
    program = device.program(KERNELS / file)
    ur.urProgramBuildExp(program, [device.handle], "ALLOW_UNRESOLVED_SYMBOLS", options)
    return program


skip_without_spirv()
with UrDevice() as device:
    importer, exporter = build("importer.spv"), build("exporter.spv", "-library-compilation")
    ur.urProgramDynamicLinkExp(device.context, [importer, exporter])

    queue, data = device.queue(), device.shared_array(4).write([1, 2, 3, 4])
    kernel = device.kernel(importer, "square_each")
    device.launch(queue, kernel, 4, data)
    ur.urQueueFinish(queue)
    verify(data.read(), [1, 4, 9, 16])

    device.release(queue, data, kernel, importer, exporter)
