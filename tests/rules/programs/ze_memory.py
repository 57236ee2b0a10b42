"""Level Zero programs with a fault in virtual, system or IPC memory, and their clean twins."""

import ctypes

from scenarios import main, refused
from ze_rig import Rig

from callproof.api.kit import Array, ze

PAGE = 1 << 16


class Mapping:
    """The first page of a reservation of two."""

    def __init__(self, rig):
        self.context = rig.context
        self.array = Array(ze.zeVirtualMemReserve(rig.context, None, 2 * PAGE), PAGE // 4)
        self.physical = ze.zePhysicalMemCreate(rig.context, rig.handle, {"size": PAGE})
        self.map()

    def map(self):
        ze.zeVirtualMemMap(self.context, self.array, PAGE, self.physical, 0, "READWRITE")

    def unmap(self):
        ze.zeVirtualMemUnmap(self.context, self.array, PAGE)

    def destroy(self):
        ze.zePhysicalMemDestroy(self.context, self.physical)

    def free(self):
        ze.zeVirtualMemFree(self.context, self.array, 2 * PAGE)


def _under_fill(rig, faulty, *steps):
    mapping = Mapping(rig)
    rig.fill(rig.immediate(), mapping.array, 1)
    if not faulty:
        rig.idle()
    for step in steps:
        step(mapping)
        rig.idle()


def unmap_under_fill(rig, faulty):
    _under_fill(rig, faulty, Mapping.unmap, Mapping.destroy, Mapping.free)


def destroy_physical_under_fill(rig, faulty):
    _under_fill(rig, faulty, Mapping.destroy, Mapping.unmap, Mapping.free)


def free_reservation_under_fill(rig, faulty):
    _under_fill(rig, faulty, Mapping.free, Mapping.destroy)


def fill_after_unmap(rig, faulty):
    mapping = Mapping(rig)
    mapping.unmap()
    if not faulty:
        mapping.map()
    rig.fill(rig.immediate(), mapping.array, 1)
    rig.idle()
    mapping.free()
    mapping.destroy()


def fill_past_the_mapping(rig, faulty):
    """The clean twin maps the second page while the fill is held back."""
    mapping, gate = Mapping(rig), rig.event()
    rig.fill(rig.immediate(), mapping.array.part(4, PAGE // 4), 1, waits=[gate])
    if not faulty:
        second = mapping.array.address + PAGE
        ze.zeVirtualMemMap(rig.context, second, PAGE, mapping.physical, 0, "READWRITE")
    ze.zeEventHostSignal(gate)
    rig.idle()
    mapping.free()
    mapping.destroy()


def fill_of_read_only_memory(rig, faulty):
    mapping, commands = Mapping(rig), rig.immediate()
    ze.zeVirtualMemSetAccessAttribute(rig.context, mapping.array, PAGE, "READONLY")
    rig.copy(commands, rig.array(4), mapping.array.part(0, 4))
    if not faulty:
        rig.idle()
        ze.zeVirtualMemSetAccessAttribute(rig.context, mapping.array, PAGE, "READWRITE")
    rig.fill(commands, mapping.array, 1)
    rig.idle()
    mapping.free()
    mapping.destroy()


def copy_from_inside_freed_memory(rig, faulty):
    """On other drivers, malloc may have taken over such an address."""
    source, target = rig.array(), rig.array(4)
    if faulty:
        rig.drop(source)
    rig.copy(rig.immediate(), target, source.part(4, 4))


def kernel_on_ordinary_memory(rig, _):
    own = (ctypes.c_int32 * 4)()
    ze.zeDeviceGetMemoryAccessProperties(rig.handle)
    commands, kernel = rig.immediate(), rig.adder()
    for data in (rig.array(4), Array(ctypes.addressof(own), 4)):
        rig.launch(commands, kernel, 4, data, 1)
    rig.idle()


def put_after_free(rig, faulty):
    data = rig.device_array(16)
    handle = ze.zeMemGetIpcHandle(rig.context, data)
    if faulty:
        rig.release(data)
    ze.zeMemPutIpcHandle(rig.context, handle)
    if not faulty:
        rig.release(data)


def open_after_free(rig, faulty):
    """A cache of handles by address, which a new allocation at that address defeats."""
    first = rig.device_array(16)
    handle = ze.zeMemGetIpcHandle(rig.context, first)
    rig.release(first)
    second = rig.keep(rig.device_array(16))
    assert second == first
    fresh = ze.zeMemGetIpcHandle(rig.context, second)
    with refused():
        opened = ze.zeMemOpenIpcHandle(rig.context, rig.handle, handle if faulty else fresh)
        ze.zeMemCloseIpcHandle(rig.context, opened)
    ze.zeMemPutIpcHandle(rig.context, fresh)


def open_after_the_pool(rig, faulty):
    pool = ze.zeEventPoolCreate(rig.context, {"flags": ["HOST_VISIBLE", "IPC"], "count": 1})
    handle = ze.zeEventPoolGetIpcHandle(pool)
    if faulty:
        rig.release(pool)
    with refused():
        ze.zeEventPoolCloseIpcHandle(ze.zeEventPoolOpenIpcHandle(rig.context, handle))
        rig.release(pool)


def close_under_fill(rig, faulty):
    handle = ze.zeMemGetIpcHandle(rig.context, rig.keep(rig.device_array(16)))
    opened = Array(ze.zeMemOpenIpcHandle(rig.context, rig.handle, handle), 16)
    rig.fill(rig.immediate(), opened, 1)
    if not faulty:
        rig.idle()
    ze.zeMemCloseIpcHandle(rig.context, opened)


if __name__ == "__main__":
    main(globals(), Rig)
