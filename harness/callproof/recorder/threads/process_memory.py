"""The memory of another process, and the programs and libraries that are mapped into it."""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from callproof.symbols import CodeAddress

Read = Callable[[int, int], bytes]
"""Takes an address and a size. It may return less, or raise OSError."""

PT_LOAD, PT_NOTE, PT_GNU_EH_FRAME = 1, 4, 0x6474E550
_MAGIC = b"\x7fELF\x02\x01"
_HEADER, _SEGMENT = struct.Struct("<32xQ16xH"), struct.Struct("<IIQQ8xQ16x")


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int
    """In the file."""


class Module(NamedTuple):
    path: str
    bias: int
    unwind_index: int | None
    """The address of its `.eh_frame_hdr`."""


class ProcessMemory:
    def __init__(self, mappings: Iterable[Mapping], read: Read) -> None:
        self.mappings, self._read = sorted(mappings), read
        self._modules: dict[Mapping, Module | None] = {}

    def read(self, address: int, size: int) -> bytes:
        try:
            return self._read(address, size)
        except (OSError, OverflowError):
            return b""

    def mapping(self, address: int) -> Mapping | None:
        place = bisect_right(self.mappings, address, key=lambda it: it.start)
        found = self.mappings[place - 1] if place else None
        return found if found and address < found.end else None

    def module(self, address: int) -> Module | None:
        """None for code that was made at run time, such as a kernel on a CPU."""
        if not (mapping := self.mapping(address)):
            return None
        if mapping not in self._modules:
            self._modules[mapping] = self._module(mapping, address)
        return self._modules[mapping]

    def code_address(self, address: int) -> CodeAddress:
        module = self.module(address)
        return CodeAddress(module.path, address - module.bias) if module else CodeAddress("", 0)

    def _module(self, mapping: Mapping, address: int) -> Module | None:
        heads = (it for it in self.mappings if it.path == mapping.path and not it.offset)
        head = max((it.start for it in heads if it.start <= address), default=None)
        if head is None or not mapping.path:
            return None
        found = segments(lambda offset, size: self.read(head + offset, size))
        linked = linked_address(found, address - mapping.start + mapping.offset)
        if linked is None:
            return None
        bias = address - linked
        index = next((it.address + bias for it in found if it.type == PT_GNU_EH_FRAME), None)
        return Module(mapping.path, bias, index)


def segments(read: Read) -> list[Segment]:
    """Of the ELF file that `read` reads; none if it is no such file."""
    header = read(0, _HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(_MAGIC):
        return []
    offset, count = _HEADER.unpack(header)
    table = read(offset, count * _SEGMENT.size)
    whole = table[: len(table) - len(table) % _SEGMENT.size]
    return list(map(Segment._make, _SEGMENT.iter_unpack(whole)))


def linked_address(found: Sequence[Segment], offset: int) -> int | None:
    """The address that the linker gave to this byte of the file."""
    loaded = (it for it in found if it.type == PT_LOAD and 0 <= offset - it.offset < it.size)
    return next((it.address + offset - it.offset for it in loaded), None)
