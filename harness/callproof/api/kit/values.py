"""What kernels and copies work on."""

import ctypes
import os
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from callproof.api.bindings import Handle


@dataclass(frozen=True)
class Array:
    """`count` 32-bit integers in USM. It stands for its address wherever a pointer is taken."""

    address: int
    count: int

    def __index__(self) -> int:
        return self.address

    @property
    def size(self) -> int:
        return 4 * self.count

    def part(self, start: int, count: int) -> "Array":
        return Array(self.address + 4 * start, count)

    def read(self) -> list[int]:
        """Only for memory that the host can reach: host or shared."""
        return list((ctypes.c_int32 * self.count).from_address(self.address))

    def write(self, values: Iterable[int]) -> "Array":
        (ctypes.c_int32 * self.count).from_address(self.address)[:] = list(values)
        return self


@dataclass(frozen=True)
class Local:
    """A kernel argument that asks for `size` bytes of local memory."""

    size: int


Argument = Array | Local | Handle | int | float | bytes
Size = int | tuple[int, ...]
Spirv = bytes | str | Path
Waits = Sequence[Handle]


def int32(value: int) -> bytes:
    return struct.pack("=i", value)


def as_bytes(value: Array | int | float | bytes) -> bytes:
    """An int or float is 32 bits wide. Pass anything else as bytes."""
    if isinstance(value, Array | Handle):
        return struct.pack("=Q", value)
    if isinstance(value, bytes):
        return value
    return struct.pack("=f", value) if isinstance(value, float) else int32(value)


def dimensions(size: Size) -> list[int]:
    return [size] if isinstance(size, int) else list(size)


def binary(spirv: Spirv) -> bytes:
    return spirv if isinstance(spirv, bytes) else Path(spirv).read_bytes()


def verify(actual: object, expected: object) -> None:
    """Fails the workload on a wrong result. A driver that executes nothing has no results."""
    if actual != expected and os.environ.get("CALLPROOF_EXECUTES") != "0":
        raise AssertionError(f"the device computed {actual}, not {expected}")
