"""The host's loads and stores beside pending commands: `PROGRAM faulty|clean NAME...`.

Each faulty case has a process of its own, whose id and exit code are printed.
"""

import ctypes
import faulthandler
import mmap
import os
import sys

from ze_rig import FOREVER, Rig

from callproof.api.kit import Array, ze

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]


def wait(rig, faulty):
    if not faulty:
        rig.idle()


def result_of_a_kernel(rig, faulty):
    """The element lies in the middle of a vector that the kernel stores."""
    data = rig.array(4096).write([1] * 4096)
    rig.launch(rig.immediate(), rig.adder(), 2048, data, 5, group=256)
    assert data.part(3000, 1).write([7]).read() == [7]
    wait(rig, faulty)
    data.part(259, 1).read()


def input_of_a_kernel(rig, faulty):
    """The clean twin uses the next element, as a pool's next allocation might be."""
    data = rig.array(2).write([1, 1])
    rig.launch(rig.immediate(), rig.adder(), 1, data, 5)
    ctypes.memset(data.part(0 if faulty else 1, 1).address, 2, 1)


def result_of_a_copy(rig, faulty):
    target = rig.keep(rig.host_array(8))
    rig.copy(rig.immediate(), target.part(2, 4), rig.array(4))
    target.part(0, 2).write(target.part(6, 2).read())
    wait(rig, faulty)
    target.part(3, 1).read()


def result_of_a_submitted_list(rig, faulty):
    commands, data = rig.regular(), rig.array(1)
    rig.fill(commands, data, 1)
    ze.zeCommandListClose(commands)
    data.write([0])
    rig.submit(rig.engine(), commands)
    wait(rig, faulty)
    data.read()


def result_behind_another_list(rig, faulty):
    first, second, done, data = rig.immediate(), rig.immediate(), rig.event(), rig.array(1)
    rig.fill(first, rig.array(1), 1, signal=done)
    rig.fill(second, data, 2, waits=[done])
    ze.zeCommandListHostSynchronize(first if faulty else second, FOREVER)
    data.read()


def result_in_ordinary_memory(rig, faulty):
    target = Array(libc.malloc(1 << 14), 1 << 12)
    rig.copy(rig.immediate(), target, rig.array(target.count))
    wait(rig, faulty)
    target.part(2048, 1).read()


def result_beside_a_string(rig, faulty):
    """The C library reads whole vectors, and so goes beyond a string into the target."""
    block = ctypes.create_string_buffer(b"name", 64)
    target = Array(ctypes.addressof(block) + 8, 1)
    rig.copy(rig.immediate(), target, rig.array(1).write([3]))
    for scan in (libc.strlen, libc.strdup, libc.atoi):
        scan(block)
    for scan in (libc.strcmp, libc.strstr, libc.strcasecmp, libc.strspn):
        scan(block, b"name")
    for scan in (libc.strchr, libc.strrchr, libc.rawmemchr):
        scan(block, ord("e"))
    libc.memchr(block, 0, 5)
    libc.memcmp(block, b"name", 5)
    wait(rig, faulty)
    assert target.read() == [3]


def result_is_copied_on(rig, faulty):
    target = ctypes.create_string_buffer(256)
    rig.copy(rig.immediate(), Array(ctypes.addressof(target), 64), rig.array(64))
    wait(rig, faulty)
    ctypes.memmove(ctypes.create_string_buffer(256), target, 256)


def source_in_usm(rig, faulty):
    source = rig.array(4).write([1] * 4)
    rig.copy(rig.immediate(), rig.array(4), source)
    assert source.read() == [1] * 4
    wait(rig, faulty)
    source.write([2] * 4)


def source_is_freed(rig, faulty):
    source = Array(libc.malloc(256), 64).write([5] * 64)
    rig.copy(rig.immediate(), rig.array(64), source)
    wait(rig, faulty)
    libc.free(source.address)


def source_is_unmapped(rig, faulty):
    with mmap.mmap(-1, 1 << 20) as pages:
        source = Array(ctypes.addressof(ctypes.c_char.from_buffer(pages)), 1 << 18)
        rig.copy(rig.immediate(), rig.array(source.count), source)
        wait(rig, faulty)


def source_behind_a_gate(rig, faulty):
    """Until the host opens the gate, the copy cannot begin."""
    gate, source = rig.event(), rig.array(1)
    rig.copy(rig.immediate(), rig.array(1), source, waits=[gate])
    source.write([1])
    ze.zeEventHostSignal(gate)
    if faulty:
        source.write([2])


def source_behind_a_host_function(rig, _):
    def increment(_):
        staged.write([staged.read()[0] + 1])

    commands, staged, target = rig.immediate(), Array(libc.malloc(4), 1), rig.array(1)
    rig.copy(commands, staged, rig.array(1).write([1]))
    ze.zeCommandListAppendHostFunction(commands, increment)
    rig.copy(commands, target, staged)
    rig.idle()
    assert target.read() == [2]


def source_that_a_command_writes(rig, _):
    commands, staged, target = rig.immediate(), Array(libc.malloc(4), 1), rig.array(1)
    rig.copy(commands, staged, rig.array(1).write([3]), signal=(done := rig.event()))
    rig.copy(commands, target, staged)
    ze.zeEventHostSynchronize(done, FOREVER)
    rig.idle()
    assert target.read() == [3]


def device_memory(rig, faulty):
    commands, data, copy = rig.immediate(), rig.keep(rig.device_array(4)), rig.array(4)
    rig.fill(commands, data, 1)
    ze.zeMemGetIpcHandle(rig.context, data)
    rig.copy(commands, copy, data)
    rig.idle()
    assert (data if faulty else copy).part(1, 1).read() == [1]


def handler_of_the_program(rig, _):
    """Python's handler comes after the device's, and would end the process at a harmless fault."""
    data = rig.array(2)
    rig.fill(rig.immediate(), data.part(0, 1), 1)
    faulthandler.enable()
    rig.array()
    data.part(1, 1).write([2])


def null_pointer(rig, faulty):
    handler_of_the_program(rig, faulty)
    if faulty:
        Array(8, 1).read()


def run(name, faulty):
    rig = Rig()
    globals()[name](rig, faulty)
    rig.finish()


for name in sys.argv[2:]:
    if sys.argv[1] == "clean":
        run(name, False)
    elif child := os.fork():
        print(name, child, os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    else:
        run(name, True)
        os._exit(0)
