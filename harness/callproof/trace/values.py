"""The values that arguments decode to, beside Python's own. A null pointer or handle is None."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any, Self, TypeAlias

from callproof.api.handle import Handle as Handle

Value: TypeAlias = Any


class Absent(Enum):
    """Why an argument has no value."""

    UNRECORDED = "unrecorded"
    """It had one, but the tracer could not read it or did not know its size."""
    UNWRITTEN = "unwritten"
    """It is an output of a call that failed or never returned."""

    def __repr__(self) -> str:
        return f"<{self.value}>"


UNRECORDED = Absent.UNRECORDED
UNWRITTEN = Absent.UNWRITTEN


class Address(int):
    """A pointer that is never followed."""

    __slots__ = ()

    def __repr__(self) -> str:
        return hex(self)


class Enumerator(str):
    """An enumerator's name, or its number in hexadecimal if the model has none for it."""

    value: int

    def __new__(cls, name: str, value: int = 0) -> Self:
        enumerator = super().__new__(cls, name)
        enumerator.value = value
        return enumerator


class Flags(tuple[Enumerator, ...]):
    """The bits that are set in a mask."""

    value: int

    def __new__(cls, names: Iterable[Enumerator], value: int = 0) -> Self:
        flags = super().__new__(cls, names)
        flags.value = value
        return flags


class ValueKind(IntEnum):
    NUMBER = 0
    POINTER = 1
    """Or the handle of an image or a sampler."""
    STRUCT = 2
    """Or a vector. Its padding may hold anything."""


class TypedBytes(bytes):
    """A kernel's argument or a specialization constant, whose kind the module told."""

    kind: ValueKind

    def __new__(cls, data: bytes, kind: ValueKind = ValueKind.NUMBER) -> Self:
        typed = super().__new__(cls, data)
        typed.kind = kind
        return typed


@dataclass(frozen=True)
class Digest:
    """Stands for a binary: its size in bytes and its 64-bit FNV-1a hash."""

    size: int
    digest: int
