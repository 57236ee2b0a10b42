"""A program that prints the Level Zero devices of its environment as JSON.

It runs in a process of its own, so that a broken driver cannot take callproof down, and it uses
only the standard library and Level Zero 1.0, so that it starts quickly under any loader.
"""

import ctypes
import json
import struct
import sys
from typing import Any

_DEVICE_PROPERTIES = struct.Struct("<I4xQIII84x256s")  # stype, pNext, type, vendor, device, name
_QUEUE_GROUP_PROPERTIES = struct.Struct("<I4xQI4xQI4x")  # stype, pNext, flags, fill size, queues
_DEVICE_STYPE, _QUEUE_GROUP_STYPE = 0x3, 0x6
_GPU = _COMPUTE = 1


class _Loader:
    def __init__(self) -> None:
        self._library = ctypes.CDLL("libze_loader.so.1")

    def call(self, name: str, *args: object) -> None:
        if result := getattr(self._library, name)(*args):
            raise OSError(f"{name} returned {result:#x}")

    def count(self, name: str, *args: object) -> ctypes.c_uint32:
        count = ctypes.c_uint32()
        self.call(name, *args, ctypes.byref(count), None)
        return count

    def handles(self, name: str, *args: object) -> list[ctypes.c_void_p]:
        count = self.count(name, *args)
        handles = (ctypes.c_void_p * count.value)()
        self.call(name, *args, ctypes.byref(count), handles)
        return [ctypes.c_void_p(handle) for handle in handles]


def _blank(layout: struct.Struct, stype: int, count: int = 1) -> Any:
    one = stype.to_bytes(4, "little").ljust(layout.size, b"\0")
    return ctypes.create_string_buffer(one * count, layout.size * count)


def _describe(ze: _Loader, device: ctypes.c_void_p) -> dict[str, object]:
    properties = _blank(_DEVICE_PROPERTIES, _DEVICE_STYPE)
    ze.call("zeDeviceGetProperties", device, properties)
    _, _, kind, vendor_id, device_id, name = _DEVICE_PROPERTIES.unpack(properties)

    count = ze.count("zeDeviceGetCommandQueueGroupProperties", device)
    raw = _blank(_QUEUE_GROUP_PROPERTIES, _QUEUE_GROUP_STYPE, count.value)
    ze.call("zeDeviceGetCommandQueueGroupProperties", device, ctypes.byref(count), raw)
    groups = [
        (flags, queues) for _, _, flags, _, queues in _QUEUE_GROUP_PROPERTIES.iter_unpack(raw)
    ]
    return {
        "name": name.partition(b"\0")[0].decode(errors="replace"),
        "gpu": kind == _GPU,
        "vendor_id": vendor_id,
        "device_id": device_id,
        "compute_engines": sum(queues for flags, queues in groups if flags & _COMPUTE),
        "copy_engines": sum(queues for flags, queues in groups if not flags & _COMPUTE),
    }


def main() -> None:
    try:
        ze = _Loader()
        ze.call("zeInit", 0)
        drivers = ze.handles("zeDriverGet")
        devices = [device for driver in drivers for device in ze.handles("zeDeviceGet", driver)]
        print("\n" + json.dumps([_describe(ze, device) for device in devices]), flush=True)
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
