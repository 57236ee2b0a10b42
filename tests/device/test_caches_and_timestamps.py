"""Cache settings, the system barrier and the timestamp extensions."""

import ctypes

import pytest

from callproof.api.kit import ze


def test_cache_settings_are_checked(gpu):
    add, data = gpu.feature("add"), gpu.array(1)
    ze.zeKernelSetCacheConfig(add, "LARGE_SLM")
    with gpu.refuses("INVALID_ENUMERATION"):
        ze.zeKernelSetCacheConfig(add, 4)
    ze.zeDeviceReserveCacheExt(gpu.handle, 0, 4096)
    ze.zeDeviceSetCacheAdviceExt(gpu.handle, data, data.size, "RESERVED")
    with gpu.refuses("UNINITIALIZED"):
        ze.zeDeviceReserveCacheExt(gpu.handle, 0, 1 << 30)
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        ze.zeDeviceReserveCacheExt(gpu.handle, 1, 4096)


@pytest.mark.device(SCHEDULE="lazy")
def test_a_system_barrier_is_no_wait(gpu):
    gpu.fill(commands := gpu.in_order(), data := gpu.array(0), 1)
    ze.zeContextSystemBarrier(gpu.context, gpu.handle)
    assert data.read() == [0]
    gpu.finish(commands)


def test_the_timestamp_extensions_give_the_time_of_the_command(gpu):
    flags = ["HOST_VISIBLE", "KERNEL_MAPPED_TIMESTAMP"]
    event = ze.zeEventCreate(ze.zeEventPoolCreate(gpu.context, {"flags": flags, "count": 1}), {})
    ticks, host_times, count = (ctypes.c_uint64 * 4)(), (ctypes.c_uint64 * 4)(), ctypes.c_uint32(1)
    results = (ctypes.c_uint64 * 4)(0x10012, 0, *map(ctypes.addressof, (ticks, host_times)))

    def query():
        handles = (ctypes.c_void_p(it) for it in (event, gpu.handle))
        loader = ctypes.CDLL("libze_loader.so.1")
        return loader.zeEventQueryKernelTimestampsExt(*handles, ctypes.byref(count), results)

    assert query() == 1  # not ready
    before, _ = ze.zeDeviceGetGlobalTimestamps(gpu.handle)
    gpu.fill(commands := gpu.in_order(), gpu.shared_array(1 << 16), 1, signal=event)
    gpu.finish(commands)
    after, _ = ze.zeDeviceGetGlobalTimestamps(gpu.handle)
    assert query() == 0
    assert before <= host_times[0] < host_times[1] <= after
    whole = ze.zeEventQueryKernelTimestamp(event)
    assert list(whole["global"].values()) == ticks[:2]
    assert ze.zeEventQueryTimestampsExp(event, gpu.handle) == [whole]
