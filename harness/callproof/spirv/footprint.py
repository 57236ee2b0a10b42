"""What a launch reads and writes, gathered from the accesses that the interpreter meets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import reduce
from typing import NamedTuple

from callproof.spirv.runs import NO_BYTES, Lattice, Runs, bounded
from callproof.spirv.values import LOADED


class AccessKind(Enum):
    READ = False, False
    WRITE = True, False
    ATOMIC_READ = False, True
    ATOMIC_WRITE = True, True

    def __init__(self, writes: bool, atomic: bool) -> None:
        self.writes, self.atomic = writes, atomic


class Sighting(NamedTuple):
    origins: int
    use: AccessKind
    certain: bool
    """No branch on data decides whether it happens."""
    where: Lattice | Runs | None


@dataclass(frozen=True, eq=False, slots=True)
class Reach:
    """The accesses of one kind through one pointer."""

    origins: int
    """The words of the arguments that the pointer may come from: see `KernelCode.words`."""
    use: AccessKind
    must: Runs = NO_BYTES
    may: Runs = NO_BYTES
    """It includes `must`, and is that very object if it has no more."""
    anywhere: bool = False
    """Further addresses depend on data, or were not worked out."""
    certain: bool = False
    """At least one access happens, wherever."""

    @property
    def exact(self) -> bool:
        return self.may is self.must and not self.anywhere


@dataclass(frozen=True, eq=False)
class Footprint:
    reaches: Sequence[Reach]
    final: bool
    """More effort would not tell more."""
    follows_pointers: bool = False
    """It uses addresses that it has loaded, and so may touch memory that is no argument."""
    opaque: int = 0
    """The origins that it hands to code that is not known."""


def gathered(sightings: Iterable[Sighting], escaped: int, opaque: int) -> Footprint:
    """A loaded pointer may be any of those that have `escaped` into memory."""
    by_pointer: dict[tuple[int, AccessKind], list[Sighting]] = defaultdict(list)
    follows_pointers = False
    for it in sightings:
        if it.where is None and (it.origins & LOADED or not it.origins):
            follows_pointers = True
            it = it._replace(origins=it.origins | escaped, certain=False)
        if (origins := it.origins & ~LOADED) or it.where is not None:
            by_pointer[origins, it.use].append(it)
    reaches = [_reach(*key, group) for key, group in by_pointer.items()]
    return Footprint(reaches, True, follows_pointers, opaque)


def _reach(origins: int, use: AccessKind, sightings: list[Sighting]) -> Reach:
    def bytes_of(certain: bool) -> tuple[Runs, Runs]:
        places = [it.where for it in sightings if it.certain is certain]
        lattices = [it for it in places if isinstance(it, Lattice)]
        return bounded(lattices, [it for it in places if isinstance(it, Runs)])

    must, may = bytes_of(True)
    may = _or_same(must, Runs.union([may, bytes_of(False)[1]]))
    anywhere = any(it.where is None for it in sightings)
    return Reach(origins, use, must, may, anywhere, any(it.certain for it in sightings))


def _or_same(must: Runs, may: Runs) -> Runs:
    return must if may is must or may.size == must.size else may


def any_of(footprints: Sequence[Footprint]) -> Footprint:
    """What holds whichever of them is the true one."""
    by_pointer: dict[tuple[int, AccessKind], list[Reach]] = defaultdict(list)
    for footprint in footprints:
        for reach in footprint.reaches:
            by_pointer[reach.origins, reach.use].append(reach)
    reaches = []
    for (origins, use), group in by_pointer.items():
        in_all = len(group) == len(footprints)
        must = reduce(Runs.__and__, (it.must for it in group)) if in_all else NO_BYTES
        may = _or_same(must, Runs.union(it.may for it in group))
        anywhere, certain = any(it.anywhere for it in group), all(it.certain for it in group)
        reaches.append(Reach(origins, use, must, may, anywhere, certain and in_all))
    return Footprint(
        reaches,
        all(it.final for it in footprints),
        any(it.follows_pointers for it in footprints),
        reduce(int.__or__, (it.opaque for it in footprints)),
    )


def unfinished(part: Footprint, outline: Footprint) -> Footprint:
    """Only some work-items were run. The others may do all that the kernel's `outline` allows."""
    reaches = {(it.origins, it.use): it for it in (*outline.reaches, *part.reaches)}
    return replace(outline, reaches=[replace(it, anywhere=True) for it in reaches.values()])
