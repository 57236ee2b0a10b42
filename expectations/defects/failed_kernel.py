"""Asks for a kernel, which the driver cannot make, and releases the program."""

from contextlib import suppress
from pathlib import Path

from callproof.api.kit import CallFailed, UrDevice

with UrDevice() as device:
    queue = device.queue()
    program = device.build(Path(__file__).parents[1] / "kernels/arithmetic.spv")
    with suppress(CallFailed):
        device.release(device.kernel(program, "add"))
    device.release(program, queue)
