"""Level Zero programs whose kernels commit a fault, and their clean twins."""

import ctypes
import struct

from scenarios import MEMORY_KERNELS, main
from ze_rig import Rig

from callproof.api.kit import ze


class KernelRig(Rig):
    def __init__(self):
        super().__init__()
        self.module = self.keep(self.build(MEMORY_KERNELS))

    def run(self, commands, name, size, *arguments, indirect=("SHARED",), **events):
        kernel = self.keep(self.kernel(self.module, name))
        ze.zeKernelSetIndirectAccess(kernel, indirect)
        self.launch(commands, kernel, size, *arguments, **events)


def view(array, count=None):
    return struct.pack("i4xQ", array.count if count is None else count, array)


def kernel_reads_kernel(rig, faulty):
    data, done = rig.array(), rig.event()
    rig.run(rig.immediate(), "produce", 16, data, signal=done)
    rig.run(rig.immediate(), "consume", 16, rig.array(), data, waits=[] if faulty else [done])


def copy_reads_kernel(rig, faulty):
    data = rig.array(32)
    rig.run(rig.immediate(), "produce_in", 32, view(data, 16 + faulty))
    rig.copy(rig.immediate(), rig.array(), data.part(16, 16))


def kernel_overwrites_copy(rig, faulty):
    data = rig.array()
    rig.copy(rig.immediate(), rig.array(), data)
    rig.run(
        rig.immediate(), "consume", 16, *((data, rig.array()) if faulty else (rig.array(), data))
    )


def interleaved_kernels(rig, faulty):
    data = rig.array(64)
    rig.run(rig.immediate(), "every_other", 16, data, 0)
    rig.run(rig.immediate(), "every_other", 16, data, 2 if faulty else 1)


def atomic_and_plain(rig, faulty):
    total = rig.array()
    rig.run(rig.immediate(), "count", 16, total)
    rig.run(rig.immediate(), "produce" if faulty else "count", 1, total)


def replayed_kernel(rig, faulty):
    data, commands, queue = rig.array(), rig.regular(), rig.engine()
    rig.run(commands, "produce", 16, data)
    ze.zeCommandListClose(commands)
    for _ in range(2):
        rig.idle()
        rig.submit(queue, commands)
    rig.fill(rig.immediate(), data if faulty else rig.array(), 1)


def arguments_at_the_launch(rig, faulty):
    data, kernel = rig.array(32), rig.keep(rig.kernel(rig.module, "produce"))
    for start in (0, 16 - faulty):
        pointer = ctypes.c_uint64(data.part(start, 16).address)
        ze.zeCommandListAppendLaunchKernelWithArguments(
            rig.immediate(),
            kernel,
            {"groupCountX": 4, "groupCountY": 1, "groupCountZ": 1},
            {"groupSizeX": 4, "groupSizeY": 1, "groupSizeZ": 1},
            [ctypes.addressof(pointer)],
        )


def scatter_beside_a_fill(rig, faulty):
    data = rig.array()
    rig.run(rig.immediate(), "scatter", 16, data, rig.array())
    rig.fill(rig.immediate(), data if faulty else rig.array(), 1)


def free_under_struct(rig, faulty):
    data, commands = rig.array(), rig.regular()
    rig.run(commands, "produce_in", 16, view(data, 16 * faulty))
    ze.zeCommandListClose(commands)
    rig.submit(rig.engine(), commands)
    rig.drop(data)


def free_under_end_pointer(rig, faulty):
    data = rig.array()
    rig.run(rig.immediate(), "backwards", 16, data.part(16, 0))
    if not faulty:
        rig.idle()
    rig.drop(data)


def freed_pointer_in_struct(rig, faulty):
    data = rig.array()
    rig.drop(data)
    rig.run(rig.regular(), "produce_in", 16, view(data, 16 * faulty))


def kernel_past_the_end(rig, faulty):
    rig.run(rig.regular(), "produce_in", 32, view(rig.array(), 16 + faulty))


def kernel_before_the_start(rig, faulty):
    rig.run(rig.regular(), "backwards", 8 + faulty, rig.array().part(8, 0))


def struct_without_the_flag(rig, faulty):
    rig.run(
        rig.immediate(),
        "produce_in",
        16,
        view(rig.array()),
        indirect=["HOST" if faulty else "SHARED"],
    )


def loaded_pointer_without_residency(rig, faulty):
    table, target = rig.array(), rig.array()
    ctypes.c_uint64.from_address(table.address).value = target.address
    ze.zeContextMakeMemoryResident(rig.context, rig.handle, target, target.size)
    if faulty:
        ze.zeContextEvictMemory(rig.context, rig.handle, target, target.size)
    rig.run(rig.immediate(), "follow", 1, table, indirect=[])


def evict_under_kernel(rig, faulty):
    data = rig.array()
    rig.run(rig.immediate(), "produce", 16, data)
    if not faulty:
        rig.idle()
    ze.zeContextEvictMemory(rig.context, rig.handle, data, data.size)


def many_kernels_in_order(rig, faulty):
    data, commands = rig.array(4096), rig.immediate()
    kernel = rig.keep(rig.kernel(rig.module, "every_other"))
    for first in range(100):
        rig.launch(commands, kernel, 1024, data, 2 * first + (first > 0))
    rig.fill(rig.immediate(), data.part(1000, 1) if faulty else rig.array(), 1)


def unnamed_device_memory(rig, faulty):
    source = b"kernel void follow(global ulong *table) { *(global int *)table[0] = 9; }"
    module = {"format": "NATIVE", "pInputModule": source}
    rig.module = rig.keep(ze.zeModuleCreate(rig.context, rig.handle, module))
    table, target = rig.array(), rig.keep(rig.device_array(1))
    ctypes.c_uint64.from_address(table.address).value = target.address
    rig.run(rig.immediate(), "follow", 1, table, indirect=[] if faulty else ["DEVICE"])


if __name__ == "__main__":
    main(globals(), KernelRig)
