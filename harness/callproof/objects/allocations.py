"""The memory that a trace allocates, maps and frees, and which allocation an address lies in."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from callproof.api.model import API_NAMES
from callproof.bounded import BoundedCache
from callproof.objects.allocators import Allocator, allocators
from callproof.objects.generations import Generations
from callproof.objects.parts import distinct, joined_batches, playing
from callproof.objects.scans import Scan
from callproof.trace import NEVER, Bools, Call, Ints, Trace, Words

_RECENT_ADDRESSES, _READ_AHEAD, _PART = 1 << 14, 1 << 10, 1 << 16


class Allocation(NamedTuple):
    """Made anew each time that it is looked up, so compare with `==`."""

    api: str
    name: str
    base: int
    size: int
    """0 if the trace does not say, as for memory opened from another process."""
    created: int
    since: int
    """The first call to begin after it was allocated."""
    destroyed: int | None = None
    mapped: bool = False
    """It is the mapping of a range in a reservation, and ends with the unmap."""

    @property
    def end(self) -> int:
        return self.base + (self.size or 1)

    def freed_before(self, call: int) -> bool:
        return self.destroyed is not None and self.destroyed < call

    def place(self, address: int) -> str:
        """Such as `mem#3+64`."""
        return self.name if address == self.base else f"{self.name}+{address - self.base}"


class AddressSpace:
    """The allocations, or the mappings, of UR or of the drivers. Live ones do not overlap."""

    def __init__(self, trace: Trace, among: "Allocations", allocator: Allocator) -> None:
        self._trace, self._among, self._mapped = trace, among, allocator.maps
        created, bases, since, sizes, apis = allocator.made.take()
        self.generations = made = Generations(trace, created, bases, since)
        self.sizes: Words = sizes
        self._apis = apis.data
        # By size class, so that a look-up need go back no further than the class's width.
        levels = np.frexp(self.sizes.astype(float))[1]
        self._bases = [
            (1 << level, distinct(made.handles[levels == level]).data)
            for level in np.flatnonzero(np.bincount(levels)).tolist()
        ]
        self.destroyed: Ints = np.full(len(self.sizes), NEVER)
        frees = allocator.freed.take()
        self._unmatched = joined_batches(
            self._match_frees(*(it[at : at + _PART] for it in frees))
            for at in range(0, len(frees[0]), _PART)
        )
        """The frees that end no allocation, and their addresses."""
        self._returned = (np.sort(since) if (since[1:] < since[:-1]).any() else since).data
        self._recent = BoundedCache[int, tuple[int, int, int, Allocation | None]](_RECENT_ADDRESSES)
        """By address, the last answer of `at`: its process, and the calls for which it holds."""

    def __getitem__(self, number: int) -> Allocation:
        made, freed = self.generations, self.destroyed.item(number)
        call, base = made.created.item(number), made.handles.item(number)
        api, name = API_NAMES[self._apis[number]], self._among.name(call, base, self._mapped)
        size, since = self.sizes.item(number), made.since.item(number)
        return Allocation(
            api, name, base, size, call, since, None if freed == NEVER else freed, self._mapped
        )

    def in_order(self, process: int) -> Iterator[Allocation]:
        """Those of one process, as their calls return. Many at once are far cheaper to make."""
        made = self.generations
        order = np.argsort(made.since, kind="stable")
        for at in range(0, len(order), _READ_AHEAD):
            rows = order[at : at + _READ_AHEAD]
            rows = rows[self._trace.process[made.created[rows]] == process]
            columns = made.handles, self.sizes, made.created, made.since
            yield from map(
                Allocation,
                [API_NAMES[self._apis[it]] for it in rows.tolist()],
                self._among.names(made.created[rows]),
                *(it[rows].tolist() for it in columns),
                [None if it == NEVER else it for it in self.destroyed[rows].tolist()],
            )

    def at(self, call: int, address: int) -> Allocation | None:
        """The latest to hold the address when `call` began. See `within`."""
        process = self._trace.process.item(call)
        asker, first, last, found = self._recent.get(address, (-1, 0, 0, None))
        if first <= call <= last and asker == process:
            return found
        number = self.generations.find_one(call, base := self.generations.handle_below(address))
        holds = number >= 0 and address < base + (self.sizes.item(number) or 1)
        if holds and call <= self.destroyed.item(number) != NEVER:
            found = self[number]
        else:
            met = self.within(call, address, address + 1)
            found = max(met, key=lambda it: it.since, default=None)
        if found and found.destroyed and found.since <= call <= found.destroyed:
            last = found.destroyed
        else:  # until the next allocation
            last = self._next_change(call) - 1
        self._recent.keep(address, (process, call, last, found))
        return found

    def freed_by(self, call: int, address: int) -> Allocation | None:
        """The allocation that begins there, if this call ends it."""
        number = self.generations.find_one(call, address)
        return self[number] if number >= 0 and self.destroyed.item(number) == call else None

    def gap_around(self, address: int) -> tuple[int, int]:
        """A range that no allocation of the trace ever meets. It may be empty."""
        start, stop = 0, 1 << 64
        for width, bases in self._bases:
            row = bisect_right(bases, address)
            start = max(start, bases[row - 1] + width) if row else start
            stop = min(stop, bases[row]) if row < len(bases) else stop
        return start, stop

    def within(self, call: int, start: int, stop: int) -> list[Allocation]:
        """Those that meet the range. A freed one stays until another takes any of its place."""
        found = map(self.__getitem__, self._numbers(call, start, stop))
        return [it for it in found if not (it.freed_before(call) and self._replaced(call, it))]

    def never_freed(self, process: int) -> list[Allocation]:
        own = self._trace.process[self.generations.created] == process
        return [self[it] for it in np.flatnonzero(own & (self.destroyed == NEVER)).tolist()]

    def stray_frees(self, process: int) -> Iterator[tuple[int, int, Allocation | None]]:
        """Frees of what is gone or of an inner address, and refused ones of no allocation."""
        calls, addresses = self._unmatched
        own = self._trace.process[calls] == process
        for call, address in zip(calls[own].tolist(), addresses[own].tolist(), strict=True):
            it = self.at(call, address)
            inner_or_gone = it and (it.freed_before(call) or address != it.base)
            if inner_or_gone if it else self._trace.failed[call]:
                yield call, address, it

    def _next_change(self, call: int) -> int:
        """The next call that allocates, or is the last to begin before such a call returns."""
        created, returned = self.generations.created.data, self._returned
        begins, ends = bisect_left(created, call), bisect_right(returned, call)
        return min(
            created[begins] if begins < len(created) else NEVER,
            returned[ends] - 1 if ends < len(returned) else NEVER,
        )

    def _numbers(self, call: int, start: int, stop: int) -> Iterator[int]:
        for width, bases in self._bases:
            for row in range(bisect_right(bases, start - width), bisect_left(bases, stop)):
                number = self.generations.find_one(call, bases[row])
                if number >= 0 and bases[row] + (self.sizes.item(number) or 1) > start:
                    yield number

    def _replaced(self, call: int, old: Allocation) -> bool:
        since = self.generations.since
        return any(since.item(it) > old.since for it in self._numbers(call, old.base, old.end))

    def _match_frees(self, calls: Ints, addresses: Words, done: Bools) -> tuple[Ints, Words]:
        """Returns those that are left."""
        numbers = self.generations.find(calls, addresses)
        known = numbers >= 0
        if self._mapped:
            self._match_unmaps(calls[done], addresses[done])
        else:
            np.minimum.at(self.destroyed, numbers[done & known], calls[done & known])
        known[known] = self.destroyed[numbers[known]] == calls[known]
        return calls[~known], addresses[~known]

    def _match_unmaps(self, calls: Ints, addresses: Words) -> None:
        """An unmap ends each mapping that it covers."""
        bases, stops = self.generations.handles, addresses + self._trace.values(calls, "size")[0]
        for call, start, stop in zip(
            calls.tolist(), addresses.tolist(), stops.tolist(), strict=True
        ):
            for it in self._numbers(call, start, stop):
                if start <= bases.item(it) <= stop - self.sizes.item(it):
                    self.destroyed[it] = min(self.destroyed[it], call)


class Allocations:
    """UR's allocations lie inside the driver's, as its pool cuts them from larger ones."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.runtime, self.driver = self._spaces(trace.derived(allocators))
        self._created = [it.generations.created.data for it in (self.runtime, self.driver)]

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    @cached_property
    def mappings(self) -> list[AddressSpace]:
        """UR's and the drivers', if the trace has any."""
        used = len(self._trace.where(playing("maps")))
        return self._spaces(allocators(self._trace, maps=True)) if used else []

    def space(self, api: str) -> AddressSpace:
        return self.runtime if api == "ur" else self.driver

    def meant(self, call: Call, address: int) -> Allocation | None:
        """Even in a driver call, the program's allocation says more than the slab around it."""
        uses = call.function.uses
        own_only = call.api == "ur" or "allocates" in uses or "frees" in uses
        spaces = [self.space(call.api)] if own_only else [self.runtime, self.driver]
        found = filter(None, (it.at(call.id, int(address)) for it in spaces))
        return max(found, key=lambda it: it.since, default=None)

    def stray_frees(self, process: int) -> list[tuple[int, int, Allocation | None]]:
        frees = (*self.runtime.stray_frees(process), *self.driver.stray_frees(process))
        return sorted(frees, key=lambda free: free[0])

    def name(self, call: int, base: int, mapped: bool) -> str:
        if not mapped:
            return f"mem#{self._count_until(call)}"
        reservation = self.meant(self._trace[call], base)
        return f"the mapping at {reservation.place(base)}" if reservation else "a mapping"

    def names(self, calls: Ints) -> list[str]:
        counts = sum(np.searchsorted(it, calls, "right") for it in self._created)
        return [f"mem#{it}" for it in np.asarray(counts).tolist()]

    def named(self, name: str) -> Allocation | None:
        match = re.fullmatch(r"mem#([1-9][0-9]{0,17})", name)
        if not match or int(match[1]) > self._count_until(NEVER):
            return None
        call = self._trace[
            bisect_left(range(len(self._trace)), int(match[1]), key=self._count_until)
        ]
        space = self.space(call.api)
        return space[int(space.generations.created.searchsorted(call.id))]

    def _spaces(self, both: list[Allocator]) -> list[AddressSpace]:
        Scan.together(self._trace, (scan for it in both for scan in (it.made, it.freed)))
        return [AddressSpace(self._trace, self, it) for it in both]

    def _count_until(self, call: int) -> int:
        runtime, driver = self._created
        return bisect_right(runtime, call) + bisect_right(driver, call)
