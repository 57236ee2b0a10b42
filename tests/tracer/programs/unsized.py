"""Passes Level Zero values without their sizes: unsized.py [PADDING [SHORT]].

BINARIES may name a folder of further native binaries of the same module.
"""

import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

from callproof.api.kit import CallFailed, ZeDevice, ze

KERNELS = Path(__file__).parents[1] / "kernels"
SPIRV = (KERNELS / "signatures.spv").read_bytes()
LIBRARY = (KERNELS / "../../device/kernels/counter.spv").read_bytes()
CONSTANTS = {"pConstantIds": [3, 1, 2], "pConstantValues": [b"\1", b"12345678", b"ab"]}
BEYOND = b"the program's own data"


def arguments(address, padding=0, short=2):
    hole, pointer = bytes([padding]), struct.pack("Q", address)
    padded = b"t" + 3 * hole + struct.pack("i", 4)
    nested = b"\1\0" + 6 * hole + pointer + 3 * padded + 8 * hole + struct.pack("4f", 0, 0, 1, 0)
    numbers = [b"\1", struct.pack("h", short), struct.pack("q", 3)]
    return {
        "scalars": [pointer, *numbers, b"\0\0\4" + hole, struct.pack("Q", 64)],
        "structs": [padded, struct.pack("=bq", 0, 5), nested],
        "nothing": [],
    }


def main(*changes):
    gpu = ZeDevice()
    commands, out = gpu.immediate_list(), gpu.shared_array(1)
    one = [{f"group{what}{axis}": 1 for axis in "XYZ"} for what in ("Count", "Size")]

    def launch_all(native=None, **description):
        description |= {"format": "NATIVE", "pInputModule": native} if native else {}
        module = ze.zeModuleCreate(gpu.context, gpu.handle, description)
        for name, values in arguments(out.address, *changes).items():
            kernel = gpu.kernel(module, name)
            given = [it + BEYOND for it in values]
            with suppress(CallFailed):  # Intel's driver 22.43 lacks the function
                ze.zeCommandListAppendLaunchKernelWithArguments(commands, kernel, *one, given)
                ze.zeCommandListHostSynchronize(commands, gpu.FOREVER)
            gpu.release(kernel)
        binary = bytes(ze.zeModuleGetNativeBinary(module))
        gpu.release(module)
        return binary

    constants = CONSTANTS | {
        "pConstantValues": [it + BEYOND for it in CONSTANTS["pConstantValues"]]
    }
    binary = launch_all(pInputModule=SPIRV, pConstants=constants)
    launch_all(binary)
    inputs = {"pInputModules": [LIBRARY, SPIRV], "pConstants": [None, constants]}
    launch_all(pNext={"stype": "MODULE_PROGRAM_EXP_DESC", **inputs})
    if folder := os.environ.get("BINARIES"):
        for path in sorted(Path(folder).iterdir()):
            launch_all(path.read_bytes())
    else:
        source = b"kernel void scalars(int number) {}\0"
        description = {"format": "NATIVE", "pInputModule": source}
        kernel = gpu.kernel(ze.zeModuleCreate(gpu.context, gpu.handle, description), "scalars")
        with suppress(CallFailed):
            ze.zeCommandListAppendLaunchKernelWithArguments(commands, kernel, *one, [BEYOND] * 6)
        with suppress(CallFailed):
            ze.zeKernelSetArgumentValue(kernel, 0, bytes(range(256)) * 16)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
