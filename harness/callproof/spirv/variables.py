"""The memory of one work-item whose contents are followed: variables, and structs by value."""

from dataclasses import dataclass, field

from callproof.spirv.layout import DataType
from callproof.spirv.values import UNKNOWN, ZERO, Data, Datum, join, origins_of, scalar

_WORD = 8
Cells = dict[int, tuple[int, Datum]]


@dataclass(eq=False, slots=True)
class PrivateVariable:
    size: int
    doubts: int
    """How many branches on data were open when it began. Under a later one, a store may not run."""
    cells: Cells = field(default_factory=dict)
    """By offset, the size and value of scalars that do not overlap."""
    rest: Datum = UNKNOWN
    """What all other bytes hold: zeros, or what is not known."""

    def load(self, offset: int, type_: DataType) -> Data:
        if not (type_.is_composite or type_.size > _WORD):
            return self._load(offset, type_.size)
        if type_.is_composite and type_.is_followed:
            return [self.load(offset + at, part) for at, part in type_.parts()]
        return Datum(None, self.origins)

    def store(self, offset: int, type_: DataType, data: Data, weak: bool = False) -> bool:
        """A `weak` store may or may not happen. Returns whether that makes less known."""
        if isinstance(data, list):
            parts = zip(type_.parts(), data, strict=True)
            return sum(self.store(offset + at, part, it, weak) for (at, part), it in parts) > 0
        if type_.is_composite or type_.size > _WORD:
            return self.blur(data.origins, offset, type_.size)
        return self.put(offset, type_.size, data, weak)

    def put(self, offset: int, size: int, value: Datum, weak: bool = False) -> bool:
        if weak:
            old = self._load(offset, size)
            if (value := scalar(join(old, value))) is old:
                return False
        if self.cells.get(offset, (0,))[0] != size:
            for start, width, old in self._overlapping(offset, size):
                del self.cells[start]
                for low, high in ((start, offset), (offset + size, start + width)):
                    if low < high:
                        self.cells[low] = high - low, _piece(old, low - start, high - low)
        self.cells[offset] = size, value
        return weak

    def pieces(self, offset: int, size: int) -> list[tuple[int, int, Datum]]:
        """What the range holds, from its start, as scalars that cover it."""
        found, at, end = [], offset, offset + size
        while at < end:
            width = self.cells[at][0] if at in self.cells else 1
            while width < _WORD and at not in self.cells and at + width not in self.cells:
                width += 1
            width = min(width, end - at)
            found.append((at - offset, width, self._load(at, width)))
            at += width
        return found

    def blur(self, origins: int, offset: int = 0, size: int | None = None) -> bool:
        """Something of these origins may have been stored anywhere in the range."""
        stored, end = Datum(None, origins), self.size if size is None else offset + size
        before, self.rest = self.rest, scalar(join(self.rest, stored))
        changed = self.rest is not before
        for start, (width, old) in self.cells.items():
            if offset - width < start < end and (new := scalar(join(old, stored))) is not old:
                self.cells[start], changed = (width, new), True
        return changed

    @property
    def origins(self) -> int:
        return self.rest.origins | origins_of(value for _, value in self.cells.values())

    def _overlapping(self, offset: int, size: int) -> list[tuple[int, int, Datum]]:
        near = (at for at in range(offset - _WORD + 1, offset + size) if at in self.cells)
        return [(at, *self.cells[at]) for at in near if at + self.cells[at][0] > offset]

    def _load(self, offset: int, size: int) -> Datum:
        if (cell := self.cells.get(offset)) and cell[0] == size:
            return cell[1]
        number, origins, missing, known = 0, 0, size, True
        for start, width, value in self._overlapping(offset, size):
            low, high = max(start, offset), min(start + width, offset + size)
            piece = _piece(value, low - start, high - low)
            origins, missing = origins | piece.origins, missing - (high - low)
            if isinstance(piece.number, int):
                number |= piece.number << 8 * (low - offset)
            else:
                known = False
        if missing and self.rest is not ZERO:
            return Datum(None, origins | self.rest.origins)
        return Datum(number if known else None, origins)


def _piece(value: Datum, offset: int, size: int) -> Datum:
    if not isinstance(value.number, int):
        return Datum(None, value.origins)
    return Datum(value.number >> 8 * offset & (1 << 8 * size) - 1, value.origins)


def same_contents(one: PrivateVariable, other: PrivateVariable) -> bool:
    def same(a: Datum, b: Datum) -> bool:
        return join(a, b) is a and join(b, a) is b

    return (
        same(one.rest, other.rest)
        and one.cells.keys() == other.cells.keys()
        and all(
            size == other.cells[at][0] and same(value, other.cells[at][1])
            for at, (size, value) in one.cells.items()
        )
    )
