"""Runs kernels on the device, and prints how what they wrote compares with their footprints.

`compare.py MODULE SHAPE...`, where a shape is `size,size/group,group/n`.
"""

import ctypes
import json
import struct
import sys
from pathlib import Path

import numpy as np

from callproof.api.kit import ZeDevice, ze
from callproof.spirv import THOROUGH, NdRange, Program, Runs

INTS, UNTOUCHED = 1 << 16, 0xEE


def as_array(array):
    return np.ctypeslib.as_array((ctypes.c_uint8 * array.size).from_address(array.address))


def compare(reaches, written):
    must, may = (Runs.union(getattr(it, name) for it in reaches) for name in ("must", "may"))
    if must - written or (written - may and not any(it.anywhere for it in reaches)):
        return "wrong"
    return "exact" if all(it.exact for it in reaches) else "bounded"


code, results = Path(sys.argv[1]).read_bytes(), {}
program = Program([(code, {})])
with ZeDevice() as device:
    module, commands = device.build(code), device.immediate_list()
    memory, data = device.shared_array(2 * INTS), device.shared_array(INTS)
    out = memory.part(INTS // 2, INTS)
    as_array(data)[:] = np.random.default_rng(1).integers(0, 128, data.size)
    for name in ze.zeModuleGetKernelNames(module):
        handle, kernel = device.kernel(module, name), program.kernel(name)
        for shape in sys.argv[2:]:
            size, group, (n,) = (tuple(map(int, it.split(","))) for it in shape.split("/"))
            as_array(memory)[:] = UNTOUCHED
            device.launch(commands, handle, size, out, data, n, group=group)
            ze.zeCommandListHostSynchronize(commands, device.FOREVER)
            changed = np.flatnonzero(as_array(memory) != UNTOUCHED) + memory.address
            arguments = struct.pack("Q", out), struct.pack("Q", data), struct.pack("i", n)
            nd_range = NdRange((*size, 1, 1)[:3], (*group, 1, 1)[:3])
            footprint = kernel.footprint(dict(enumerate(arguments)), nd_range, THOROUGH)
            writes = [it for it in footprint.reaches if it.use.writes]
            results.setdefault(name, []).append(compare(writes, Runs.of(changed, changed + 1)))
print(json.dumps(results))
