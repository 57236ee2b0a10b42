"""Links for all devices at once: a program that is whole, and one that lacks a function."""

from pathlib import Path

from linkable import skip_without_spirv

from callproof.api.kit import CallFailed, UrDevice, ur

KERNELS = Path(__file__).parents[1] / "kernels"


def link(file):
    program = ur.urProgramCreateWithIL(context, (KERNELS / file).read_bytes())
    ur.urProgramCompileExp(program, device.devices)
    try:
        device.release(ur.urProgramLinkExp(context, device.devices, phPrograms=[program]))
    except CallFailed as failure:
        device.release(failure.outputs["phProgram"])  # it holds the log
        return failure.result
    finally:
        device.release(program)
    return "linked"


skip_without_spirv()
with UrDevice() as device:
    context = ur.urContextCreate(device.devices)
    print(link("arithmetic.spv"), link("importer.spv"))
    device.release(context)
