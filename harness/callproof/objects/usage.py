"""How much is alive over time: bytes by kind of memory, and objects by kind.

    usage = Usage.of(trace)
    usage.memory(process, Level.UR, MemoryKind.DEVICE).peak().amount
    usage.objects(process, Level.DRIVER, "event").final

Time is told in call ids. A thing counts from the call that makes it to the call that ends it, so
the figures hold only as far as `Coverage` lacks neither lifetimes nor allocations.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from callproof.api.semantics import MemoryKind
from callproof.api.semantics.operands import bytes_asked
from callproof.objects.allocations import Allocations
from callproof.objects.lifetimes import Lifetimes
from callproof.objects.objects import Objects
from callproof.trace import NEVER, Bools, Ints, Trace, joined

_PART = 1 << 16


class Level(StrEnum):
    """The two are never added up: UR's pools cut its allocations from the driver's."""

    UR = "ur"
    DRIVER = "driver"

    @classmethod
    def of(cls, api: str) -> "Level":
        return cls.UR if api == "ur" else cls.DRIVER


class Peak(NamedTuple):
    amount: int
    call: int | None
    """The call that brought it there. None if nothing had been made yet."""


class Population(NamedTuple):
    """Some objects or allocations, as columns."""

    created: Ints
    ended: Ints
    """NEVER for those that are alive at the end."""
    sizes: Ints | None = None
    """In bytes, and 0 where the trace does not say. None if they are only counted."""

    def only(self, chosen: Bools) -> "Population":
        if chosen.all():
            return self
        sizes = None if self.sizes is None else self.sizes[chosen]
        return Population(self.created[chosen], self.ended[chosen], sizes)


class _Changes:
    """Rises or falls, in order, and their running sum."""

    def __init__(self, calls: Ints, sizes: Ints | None) -> None:
        if (calls[1:] < calls[:-1]).any():
            sizes = None if sizes is None else sizes[np.argsort(calls)]
            calls = np.sort(calls)
        self.calls, self._sums = calls, None if sizes is None else np.append(0, np.cumsum(sizes))

    def until(self, calls: ArrayLike) -> Ints:
        counts = self.calls.searchsorted(np.asarray(calls, np.int64), "right")
        return counts if self._sums is None else self._sums[counts]

    def within(self, ids: range | None) -> Ints:
        start, stop = self.calls.searchsorted((0, NEVER) if ids is None else (ids.start, ids.stop))
        return self.calls[start:stop]


class Gauge:
    """One quantity over time. It adds 8 bytes for each object, or 24 with its size."""

    def __init__(self, population: Population) -> None:
        created, ended, sizes = population
        self._rises, self._falls = _Changes(created, sizes), _Changes(ended, sizes)
        self.created = len(created)
        """How many things were made."""
        self.total = int(self._rises.until(NEVER))
        """All that was ever made, in bytes or objects."""
        self.final = int(self.after(NEVER - 1))
        self.unsized = 0 if sizes is None else int(np.count_nonzero(sizes == 0))
        """How many things count as 0 bytes, such as images of a planar format."""

    def after(self, calls: ArrayLike) -> Ints:
        """The amount once each of these calls has had its effect."""
        return self._rises.until(calls) - self._falls.until(calls)

    def peak(self, within: range | None = None) -> Peak:
        """Where it is first highest. What was alive before `within` began counts too."""
        best = Peak(0, None)
        if within is not None and len(earlier := self._rises.within(range(within.start))):
            best = Peak(int(self.after(within.start - 1)), earlier.item(-1))
        for calls in _parts(self._rises.within(within), _PART):
            amounts = self.after(calls)
            if (highest := int(amounts.max())) > best.amount:
                best = Peak(highest, calls.item(amounts.argmax()))
        return best

    def series(self, points: int, within: range | None = None) -> tuple[Ints, Ints]:
        """At most so many calls, in order, and the amount after each.

        It has every change if they fit. Otherwise it has the highest and the lowest point of each
        stretch, and so the peak, and the last change.
        """
        rises, falls = self._rises.within(within), self._falls.within(within)
        if len(rises) + len(falls) <= points:
            calls = np.union1d(rises, falls)
            return calls, self.after(calls)
        stretches = max((points - 1) // 2, 1)
        chosen = [max(it.item(-1) for it in (rises, falls) if len(it))]
        for changes, extreme in ((rises, np.argmax), (falls, np.argmin)):
            for part in _parts(changes, len(changes) // stretches + 1):
                chosen.append(part.item(extreme(self.after(part))))
        calls = np.unique(np.array(chosen, np.int64))
        return calls, self.after(calls)


class Usage:
    """Each question builds a new gauge from the columns of `Objects` and `Allocations`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._sizes: dict[Lifetimes, Ints] = {}

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def memory(self, process: int, level: Level, *kinds: MemoryKind) -> Gauge:
        """The bytes of these kinds together, or of all. Reserved and imported memory is none."""
        holders = self._holding(kinds or MemoryKind)
        parts = (it.only(holders[self._trace.function[it.created]]) for it in self.holders(level))
        return self._gauge(process, parts)

    def objects(self, process: int, level: Level, kind: str) -> Gauge:
        """The number of objects of a kind, such as "event"."""
        own = (it for it in self.types(level) if it.kind == kind)
        return self._gauge(process, (Population(it.generations.created, it.ended) for it in own))

    def memory_gauges(self, process: int) -> Iterator[tuple[Level, MemoryKind, Gauge]]:
        """Of each kind that the process allocates."""
        for level in Level:
            own = (it for it in self._trace.functions if Level.of(it.api.name) is level)
            called = {it.row.memory for it in own}
            for kind in (it for it in MemoryKind if it in called):
                if (gauge := self.memory(process, level, kind)).created:
                    yield level, kind, gauge

    def object_gauges(self, process: int) -> Iterator[tuple[Level, str, Gauge]]:
        """Of each kind that the process creates."""
        for level in Level:
            for kind in sorted({it.kind for it in self.types(level)}):
                if (gauge := self.objects(process, level, kind)).created:
                    yield level, kind, gauge

    def types(self, level: Level) -> list[Lifetimes]:
        """The handle types that are counted."""
        return [it for it in Objects.of(self._trace).counted if Level.of(it.api) is level]

    def allocations(self, level: Level) -> Population:
        """In the order of their address space, reserved and imported ones too."""
        space = Allocations.of(self._trace).space(level)
        return Population(space.generations.created, space.destroyed, space.sizes.view(np.int64))

    def holders(self, level: Level) -> Iterator[Population]:
        """The allocations, and then the objects of each type that may have memory."""
        yield self.allocations(level)
        for it in self.types(level):
            if it.type in self._sized_types():
                yield Population(it.generations.created, it.ended, self.sizes(it))

    def sizes(self, lifetimes: Lifetimes) -> Ints:
        """The bytes that each object holds: none, unless it is a buffer, an image or physical."""
        trace, created = self._trace, lifetimes.generations.created
        if lifetimes.type not in self._sized_types():
            return np.broadcast_to(np.int64(0), len(created))
        if lifetimes not in self._sizes:
            sizes, known = trace.values(created, "size")
            holds = self._holding(MemoryKind)[trace.function[created]]
            for row in np.flatnonzero(holds & ~known):
                sizes[row] = min(bytes_asked(trace[created[row]].args), NEVER)
            self._sizes[lifetimes] = (sizes * holds).view(np.int64)
        return self._sizes[lifetimes]

    def _sized_types(self) -> set[str]:
        making = (it for it in self._trace.functions if it.row.memory and "creates" in it.row.uses)
        return {
            it.layout.members[it.row.uses["creates"]].base
            for it in making
            if it.known and "allocates" not in it.row.uses
        }

    def _holding(self, kinds: Iterable[MemoryKind]) -> Bools:
        """For each function, whether what it makes is of one of these kinds."""
        wanted = set(kinds)
        return np.array([it.row.memory in wanted for it in self._trace.functions], bool)

    def _gauge(self, process: int, populations: Iterable[Population]) -> Gauge:
        parts = list(populations)
        if len(self._trace.processes) > 1:
            parts = [it.only(self._trace.process[it.created] == process) for it in parts]
        if len(filled := [it for it in parts if len(it.created)]) == 1:
            return Gauge(filled[0])
        sizes = [it.sizes for it in parts if it.sizes is not None]
        created, ended = joined(it.created for it in parts), joined(it.ended for it in parts)
        return Gauge(Population(created, ended, joined(sizes) if sizes else None))


def spelled_bytes(amount: int) -> str:
    """Such as "64 bytes", "256 KiB" or "2.5 MiB"."""
    power = min((abs(amount).bit_length() - 1) // 10, 4)
    if power <= 0:
        return f"{amount} byte{'s' * (abs(amount) != 1)}"
    return f"{amount / 1024**power:.1f}".removesuffix(".0") + f" {' KMGT'[power]}iB"


def _parts(calls: Ints, size: int) -> Iterator[Ints]:
    return (calls[at : at + size] for at in range(0, len(calls), size))
