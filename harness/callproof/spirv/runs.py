"""Sets of bytes, as sorted runs of addresses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from callproof.spirv.arithmetic import signed

AddressArray = NDArray[np.int64]
"""Signed, since a device's addresses can have the top bit set."""
Pitches = tuple[tuple[int, int], ...]
"""A count and a pitch for each dimension."""

MOST_RUNS = 1 << 20
_ADDRESSES, _WIDEST = 1 << 64, 1 << 56


class Lattice(NamedTuple):
    start: int
    width: int
    strides: Pitches = ()

    @property
    def end(self) -> int:
        return self.start + self.width + sum((count - 1) * pitch for count, pitch in self.strides)

    def starts(self) -> AddressArray:
        starts = np.array([signed(self.start)])
        for count, pitch in self.strides:
            starts = np.add.outer(np.arange(count) * pitch, starts).ravel()
        return starts


@dataclass(frozen=True, eq=False, slots=True)
class Runs:
    """No two touch each other."""

    starts: AddressArray
    stops: AddressArray

    @classmethod
    def of(cls, starts: AddressArray, stops: AddressArray) -> Self:
        """From any runs."""
        if len(starts) < 2:
            return cls(starts, stops)
        starts, stops = np.sort(starts, kind="stable"), np.sort(stops, kind="stable")
        gaps = np.flatnonzero(starts[1:] > stops[:-1])
        return cls(starts[np.append(0, gaps + 1)], stops[np.append(gaps, -1)])

    @classmethod
    def of_lattice(cls, lattice: Lattice) -> Self:
        if not lattice.strides:
            return cls.between(lattice.start, lattice.start + lattice.width)
        return cls.of(starts := lattice.starts(), starts + min(lattice.width, _WIDEST))

    @classmethod
    def between(cls, start: int, end: int) -> Self:
        stop = start + min(end - start, _WIDEST)
        return cls(np.array([signed(start)]), np.array([signed(stop)]))

    @classmethod
    def union(cls, parts: Iterable["Runs"]) -> "Runs":
        if len(parts := [it for it in parts if it]) < 2:
            return parts[0] if parts else NO_BYTES
        starts, stops = [it.starts for it in parts], [it.stops for it in parts]
        return cls.of(np.concatenate(starts), np.concatenate(stops))

    def __len__(self) -> int:
        return len(self.starts)

    def __and__(self, other: "Runs") -> "Runs":
        if not (self and other):
            return NO_BYTES
        if other._holds(self):
            return self
        if self._holds(other):
            return other
        first = np.searchsorted(other.stops, self.starts, "right")
        counts = np.searchsorted(other.starts, self.stops) - first
        mine = np.repeat(np.arange(len(self)), counts)
        theirs = np.arange(len(mine)) + (first - np.cumsum(counts) + counts)[mine]
        starts = np.maximum(self.starts[mine], other.starts[theirs])
        return Runs(starts, np.minimum(self.stops[mine], other.stops[theirs]))

    def __sub__(self, other: "Runs") -> "Runs":
        limits = np.iinfo(np.int64)
        return self & Runs(np.append(limits.min, other.stops), np.append(other.starts, limits.max))

    def _holds(self, other: "Runs") -> bool:
        """As one run. That is the usual case, and needs none of numpy's slow starts."""
        return (
            len(self.starts) == 1
            and self.starts.item() <= other.starts.item(0)
            and other.stops.item(-1) <= self.stops.item()
        )

    def ends(self) -> list["Runs"]:
        """Its first run and its last."""
        rows = {0, len(self) - 1} if self else ()
        return [Runs(self.starts[it : it + 1], self.stops[it : it + 1]) for it in rows]

    @property
    def start(self) -> int:
        return self.starts.item(0) % _ADDRESSES

    @property
    def end(self) -> int:
        return self.start + self.stops.item(-1) - self.starts.item(0)

    @property
    def size(self) -> int:
        return int((self.stops - self.starts).sum())


NO_BYTES = Runs(np.empty(0, np.int64), np.empty(0, np.int64))


def bounded(lattices: Sequence[Lattice], others: Sequence[Runs]) -> tuple[Runs, Runs]:
    """A subset and a superset of all these bytes: the same, unless that takes too many runs."""
    under, over, room = list(others), list(others), MOST_RUNS
    for lattice in _merged(_evened(_merged(lattices))):
        if (count := prod(count for count, _ in lattice.strides)) <= max(room, 1):
            room -= count
            under.append(runs := Runs.of_lattice(lattice))
            over.append(runs)
            continue
        corner = tuple((min(count, 16), pitch) for count, pitch in lattice.strides[:3])
        first = lattice._replace(strides=corner)
        last = first._replace(start=first.start + lattice.end - first.end)
        under += map(Runs.of_lattice, (first, last))
        over.append(Runs.between(lattice.start, lattice.end))
    subset = Runs.union(under)
    return subset, subset if len(under) == len(over) else Runs.union(over)


def _evened(lattices: Sequence[Lattice]) -> list[Lattice]:
    """Some work-items go round a loop once more than others. That round is set apart."""
    shapes, evened = {it.strides for it in lattices}, []
    for start, width, strides in lattices:
        count, pitch = strides[-1] if strides else (0, 0)
        if count > 2 and (shorter := (*strides[:-1], (count - 1, pitch))) in shapes:
            evened.append(Lattice(start + (count - 1) * pitch, width, strides[:-1]))
            strides = shorter
        evened.append(Lattice(start, width, strides))
    return evened


def _merged(lattices: Sequence[Lattice]) -> Sequence[Lattice]:
    """Neighbours with the same strides are joined, and strides without gaps become width."""
    while True:
        alike: dict[Pitches, list[tuple[int, int]]] = defaultdict(list)
        for start, width, strides in lattices:
            while strides and strides[0][1] <= width:
                width, strides = width + (strides[0][0] - 1) * strides[0][1], strides[1:]
            alike[strides].append((start, start + width))
        merged = []
        for strides, spans in alike.items():
            spans.sort()
            start, end = spans[0]
            for low, high in spans:
                if low > end:
                    merged.append(Lattice(start, end - start, strides))
                    start = low
                end = max(end, high)
            merged.append(Lattice(start, end - start, strides))
        if len(merged) == len(lattices):
            return merged
        lattices = merged
