import ctypes
import mmap
import os
from pathlib import Path

import pytest

from callproof.api.kit import Array, ze

PAGE = 1 << 16
WORDS = PAGE // 4


@pytest.mark.parametrize("alignment", [12, 3 * PAGE, 1 << 22])
def test_any_alignment_is_rounded_up_to_pages(gpu, alignment):
    address = ze.zeMemAllocHost(gpu.context, {}, 64, alignment)
    assert address % (alignment if alignment.bit_count() == 1 else PAGE) == 0


def test_a_freed_address_stays_the_devices_own(gpu):
    large = gpu.host_array(1 << 26)  # more than it keeps back for reuse
    gpu.release(large)
    libc = ctypes.CDLL(None)
    libc.mmap.restype, libc.mmap.argtypes = ctypes.c_size_t, [ctypes.c_size_t] * 6
    private = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    assert libc.mmap(large.address, PAGE, mmap.PROT_READ, private, -1, 0) != large.address
    assert gpu.host_array(1 << 26).address == large.address


def test_ordinary_memory_is_a_shared_system_allocation(gpu):
    access = ze.zeDeviceGetMemoryAccessProperties(gpu.handle)
    assert "RW" in str(access["sharedSystemAllocCapabilities"])
    commands, own = gpu.in_order(), (ctypes.c_int32 * 2)(1, 2)
    data = Array(ctypes.addressof(own), 2)
    ze.zeCommandListAppendMemoryPrefetch(commands, data, data.size)
    ze.zeCommandListAppendMemAdvise(commands, gpu.handle, data, data.size, "SET_READ_MOSTLY")
    gpu.launch(commands, gpu.feature("add"), 2, data, 5)
    gpu.finish(commands)
    assert list(own) == [6, 7]


@pytest.mark.device(SYSTEM_MEMORY=0)
def test_a_profile_can_deny_shared_system_allocations(gpu):
    assert not ze.zeDeviceGetMemoryAccessProperties(gpu.handle)["sharedSystemAllocCapabilities"]
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListAppendMemoryPrefetch(gpu.in_order(), bytearray(4), 4)


def test_only_shared_and_ordinary_memory_have_an_atomic_attribute(gpu):
    own = ctypes.c_int32()
    for address, flag in (
        (gpu.array(0), "HOST_ATOMICS"),
        (ctypes.addressof(own), "SYSTEM_ATOMICS"),
    ):
        ze.zeMemSetAtomicAccessAttributeExp(gpu.context, gpu.handle, address, 4, flag)
        assert flag in str(ze.zeMemGetAtomicAccessAttributeExp(gpu.context, gpu.handle, address, 4))
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeMemSetAtomicAccessAttributeExp(gpu.context, gpu.handle, gpu.device_array(1), 4, 0)


def physical(gpu, pages=1, **description):
    return ze.zePhysicalMemCreate(gpu.context, gpu.handle, {"size": pages * PAGE, **description})


def read(gpu, array):
    commands, copy = gpu.in_order(), gpu.shared_array(array.count)
    gpu.copy(commands, copy, array)
    gpu.finish(commands)
    return copy.read()


def test_physical_memory_keeps_its_contents_wherever_it_is_mapped(gpu):
    assert ze.zeVirtualMemQueryPageSize(gpu.context, gpu.handle, 1) == PAGE
    whole = Array(ze.zeVirtualMemReserve(gpu.context, None, 2 * PAGE), 2 * WORDS)
    low, high = whole.part(0, WORDS), whole.part(WORDS, WORDS)
    first, second, commands = physical(gpu), physical(gpu, 2), gpu.in_order()
    ze.zeVirtualMemMap(gpu.context, low, PAGE, first, 0, "READWRITE")
    ze.zeVirtualMemMap(gpu.context, high, PAGE, second, PAGE, "READWRITE")
    gpu.fill(commands, low, 1)
    gpu.fill(commands, high, 2)
    gpu.launch(commands, gpu.feature("add"), 2, whole.part(WORDS - 1, 2), 10)
    gpu.finish(commands)
    assert read(gpu, whole.part(WORDS - 2, 4)) == [1, 11, 12, 2]

    ze.zeVirtualMemUnmap(gpu.context, whole, whole.size)
    assert read(gpu, whole.part(WORDS - 2, 4)) == [0] * 4
    ze.zeVirtualMemMap(gpu.context, whole, whole.size, second, 0, "READONLY")
    assert read(gpu, whole.part(WORDS - 2, 4)) == [0, 0, 12, 2]


def test_what_a_reservation_answers_and_refuses(gpu):
    context, memory = gpu.context, physical(gpu, flags="ALLOCATE_ON_HOST")
    start = ze.zeVirtualMemReserve(context, None, 2 * PAGE)
    assert ze.zeVirtualMemReserve(context, start + 2 * PAGE, PAGE) == start + 2 * PAGE
    ze.zeVirtualMemMap(context, start, PAGE, memory, 0, "READWRITE")
    assert ze.zeMemGetAllocProperties(context, start)[0]["type"] == "ZE_MEMORY_TYPE_HOST"
    ze.zeVirtualMemSetAccessAttribute(context, start, PAGE, "READONLY")
    answers = [
        ze.zeVirtualMemGetAccessAttribute(context, start + n, 2 * PAGE - n) for n in (0, PAGE)
    ]
    assert answers == [(f"ZE_MEMORY_ACCESS_ATTRIBUTE_{it}", PAGE) for it in ("READONLY", "NONE")]
    for error, address, size, offset in [
        ("INVALID_ARGUMENT", start, PAGE, 0),
        ("INVALID_ARGUMENT", start + PAGE, PAGE, PAGE),
        ("INVALID_ARGUMENT", start + 9 * PAGE, PAGE, 0),
        ("UNSUPPORTED_SIZE", start + PAGE, 100, 0),
        ("UNSUPPORTED_ALIGNMENT", start + PAGE + 4, PAGE, 0),
    ]:
        with gpu.refuses(error):
            ze.zeVirtualMemMap(context, address, size, memory, offset, "READWRITE")
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeMemFree(context, start)
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeVirtualMemFree(context, start, PAGE)
    ze.zeVirtualMemFree(context, start, 2 * PAGE)
    assert ze.zeMemGetAllocProperties(context, start)[0]["type"] == "ZE_MEMORY_TYPE_UNKNOWN"


def test_an_opened_handle_outlives_the_free_and_a_closed_one_does_not(gpu):
    descriptors = set(Path("/proc/self/fd").iterdir())
    data = gpu.host_array(2).write([1, 2])
    handle = ze.zeMemGetIpcHandle(gpu.context, data)
    view = Array(ze.zeMemOpenIpcHandle(gpu.context, gpu.handle, handle), 2)
    data.part(1, 1).write([3])
    gpu.release(data)
    gpu.host_array(2).write([8, 9])
    assert view.read() == [1, 3]
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeMemOpenIpcHandle(gpu.context, gpu.handle, handle)
    ze.zeMemCloseIpcHandle(gpu.context, view)
    assert set(Path("/proc/self/fd").iterdir()) == descriptors


def test_a_handle_ends_when_each_is_put_back(gpu):
    data = gpu.device_array(1)
    handles = [ze.zeMemGetIpcHandle(gpu.context, data) for _ in range(2)]
    ze.zeMemPutIpcHandle(gpu.context, handles[0])
    assert ze.zeMemOpenIpcHandle(gpu.context, gpu.handle, handles[1])
    ze.zeMemPutIpcHandle(gpu.context, handles[1])
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeMemOpenIpcHandle(gpu.context, gpu.handle, handles[1])
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeMemGetIpcHandle(gpu.context, gpu.shared_array(1))


def test_a_descriptor_alone_opens_the_memory(gpu):
    data = gpu.host_array(1).write([7])
    handle = ze.zeMemGetIpcHandle(gpu.context, data)
    own = os.dup(ze.zeMemGetFileDescriptorFromIpcHandleExp(gpu.context, handle))
    opened = ze.zeMemOpenIpcHandle(gpu.context, gpu.handle, {"data": bytes([own]) + bytes(63)})
    link = {"stype": "EXTERNAL_MEMORY_IMPORT_FD", "flags": "OPAQUE_FD", "fd": own}
    imported = ze.zeMemAllocDevice(gpu.context, {"pNext": link}, 4, 0, gpu.handle)
    assert read(gpu, Array(opened, 1)) == read(gpu, Array(imported, 1)) == [7]
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeMemAllocDevice(gpu.context, {"pNext": link | {"fd": 1}}, 4, 0, gpu.handle)
