"""The types of a module, laid out in memory as OpenCL C does it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

_MOST_PARTS = 1 << 10


class Kind(Enum):
    INTEGER = auto()
    """Or a boolean, which has one bit."""
    FLOAT = auto()
    POINTER = auto()
    VECTOR = auto()
    ARRAY = auto()
    STRUCT = auto()
    OPAQUE = auto()


@dataclass(eq=False, slots=True)
class DataType:
    kind: Kind
    size: int = 8
    align: int = 8
    bits: int = 64
    """Of a vector, those of each component."""
    element: "DataType | None" = None
    """Or what a pointer points to."""
    count: int = 0
    members: Sequence[tuple[int, "DataType"]] = field(default=())
    """With their offsets."""
    storage: int = -1
    scalars: int = 1

    @property
    def inner(self) -> "DataType":
        if self.element is None:
            raise ValueError("the type has no elements")
        return self.element

    @property
    def width(self) -> int:
        """The bytes that an access touches: a vector of three has the size of one of four."""
        return self.count * self.inner.size if self.kind is Kind.VECTOR else self.size

    @property
    def is_composite(self) -> bool:
        return self.kind in _COMPOSITES

    @property
    def is_followed(self) -> bool:
        """Whether it is small enough for each part of a value to be known."""
        return self.scalars <= _MOST_PARTS

    def parts(self) -> Sequence[tuple[int, "DataType"]]:
        if self.kind is Kind.STRUCT:
            return self.members
        return [(index * self.inner.size, self.inner) for index in range(self.count)]

    def leaves(self, start: int = 0) -> Iterator[tuple[int, "DataType"]]:
        if not (self.is_composite and self.is_followed):
            yield start, self
            return
        for offset, part in self.parts():
            yield from part.leaves(start + offset)


_COMPOSITES = (Kind.VECTOR, Kind.ARRAY, Kind.STRUCT)
OPAQUE = DataType(Kind.OPAQUE)
READ_ONLY_IMAGE, WRITABLE_IMAGE = DataType(Kind.OPAQUE), DataType(Kind.OPAQUE)


def scalar(kind: Kind, bits: int) -> DataType:
    if not 0 < bits <= 64:
        return DataType(Kind.OPAQUE, bits // 8 or 1, bits // 8 or 1)
    size = 1 << (max(bits, 8) - 1).bit_length() - 3
    return DataType(kind, size, size, bits)


def vector(element: DataType, count: int) -> DataType:
    if count > _MOST_PARTS:
        raise ValueError("the vector is too long")
    size = element.size << (count - 1).bit_length()
    return DataType(Kind.VECTOR, size, size, element.bits, element, count, scalars=count)


def array(element: DataType, count: int) -> DataType:
    size, scalars = element.size * count, element.scalars * count + 1
    return DataType(Kind.ARRAY, size, element.align, 0, element, count, scalars=scalars)


def struct(types: Sequence[DataType], packed: bool) -> DataType:
    members, end = [], 0
    for member in types:
        end += 0 if packed else -end % member.align
        members.append((end, member))
        end += member.size
    align = 1 if packed else max((it.align for it in types), default=1)
    scalars = sum(it.scalars for it in types) + 1
    return DataType(Kind.STRUCT, end + -end % align, align, 0, members=members, scalars=scalars)
