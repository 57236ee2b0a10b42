"""Asks each API for answers that are shorter than their buffers, which held a secret before."""

from ctypes import CDLL, byref, c_size_t, c_uint32, c_uint64, c_void_p, create_string_buffer

from callproof import api, region
from callproof.api.kit import UrDevice, ZeDevice

SIZE = 1024
ur, ze, cl = map(CDLL, ("libur_loader.so.0", "libze_loader.so.1", "libOpenCL.so.1"))


def used(start=b""):
    return create_string_buffer((start + b"hunter2!" * SIZE)[:SIZE], SIZE)


def value(name):
    types = api.load(name[:2].lower()).types.values()
    return next(it.values[name] for it in types if name in it.values)


def ask(label, function, *arguments):
    with region(label):
        assert function(*arguments) == 0, label


def query(function, device, name):
    ask(name, function, device, value(name), c_size_t(SIZE), used(), None)


with UrDevice() as kit:
    device = c_void_p(int(kit.handle))
    for name in ("NAME", "VENDOR_ID", "MAX_WORK_ITEM_SIZES", "SUB_GROUP_SIZES_INTEL"):
        query(ur.urDeviceGetInfo, device, f"UR_DEVICE_INFO_{name}")
    adapters = used()
    ask("adapters", ur.urAdapterGet, 8, adapters, None)
    ask("the same adapters", ur.urAdapterGet, 8, adapters, None)

    sizes, size = used(), c_size_t()
    question = device, value("UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL")
    ur.urDeviceGetInfo(*question, c_size_t(0), None, byref(size))
    for label in ("announced", "announced again"):
        ask(label, ur.urDeviceGetInfo, *question, size, sizes, None)

with ZeDevice() as kit:
    device = c_void_p(int(kit.handle))
    for function, stype in (
        (ze.zeDeviceGetProperties, "DEVICE_PROPERTIES"),
        (ze.zeDeviceGetComputeProperties, "DEVICE_COMPUTE_PROPERTIES"),
    ):
        head = bytes(c_uint32(value(f"ZE_STRUCTURE_TYPE_{stype}"))) + b"hunt" + bytes(8)
        ask(stype, function, device, used(head))
    ask("no room", ze.zeDeviceGet, c_void_p(int(kit.driver)), byref(c_uint32(0)), used())

platforms, device = used(), c_void_p()
ask("platforms", cl.clGetPlatformIDs, 8, platforms, None)
cl.clGetDeviceIDs(c_void_p.from_buffer(platforms), c_uint64(0xFFFFFFFF), 1, byref(device), None)
for name in ("NAME", "ADDRESS_BITS", "MAX_WORK_ITEM_SIZES"):
    query(cl.clGetDeviceInfo, device, f"CL_DEVICE_{name}")
