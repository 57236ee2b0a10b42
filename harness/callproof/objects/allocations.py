"""The memory that a trace allocates, and which allocation an address lies in."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from callproof.api.model import API_NAMES
from callproof.objects.parts import first_after, occurrences, playing
from callproof.trace import Call, Ints, Trace

_MAX_LEVEL = 63


@dataclass(eq=False, slots=True)
class Allocation:
    """Compared by identity: there is one instance for each."""

    api: str
    name: str
    process: int
    base: int
    size: int
    created: int
    since: int
    """The first call to begin after it was allocated."""
    _among: "Allocations" = field(repr=False)

    @property
    def destroyed(self) -> int | None:
        return self._among.frees.get(self)


class _Grid(NamedTuple):
    """Allocations of under 2**level bytes, by the one or two cells of that size that each touches.

    The columns are sorted by cell, then by `since`.
    """

    level: int
    cells: memoryview
    since: memoryview
    numbers: memoryview


class Allocations:
    """Held as columns, so that a look-up costs little however many there are."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._created, self._bases = occurrences(trace, playing("allocates"))
        self._sizes, known = trace.values(self._created, "size")
        for number in np.flatnonzero(~known):
            self._sizes[number] = _pitched_size(trace[self._created[number]])
        self._since = first_after(trace, self._created)
        self._made: dict[int, Allocation] = {}

        apis = np.array([API_NAMES.index(it.api.name) for it in trace.functions], np.int64)
        levels = np.minimum(np.frexp(self._sizes.astype(float))[1], _MAX_LEVEL)
        groups = trace.process[self._created] * len(API_NAMES) + apis[trace.function[self._created]]
        groups = groups * (_MAX_LEVEL + 1) + levels
        self._grids: dict[tuple[int, str], list[_Grid]] = defaultdict(list)
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            owner, level = divmod(group, _MAX_LEVEL + 1)
            process, api = divmod(owner, len(API_NAMES))
            grid = self._grid(level, np.flatnonzero(groups == group))
            self._grids[process, API_NAMES[api]].append(grid)

    @cached_property
    def frees(self) -> dict[Allocation, int]:
        """The call that freed each."""
        trace, frees = self._trace, dict[Allocation, int]()
        calls, bases = occurrences(trace, playing("frees"))
        for call, base in zip(calls.tolist(), bases.tolist(), strict=True):
            freed = self.containing(call, base, trace[call].api)
            if freed and freed.base == base and not trace.failed[call]:
                frees.setdefault(freed, call)
        return frees

    def named(self, name: str) -> Allocation | None:
        match = re.fullmatch(r"mem#([1-9][0-9]{0,17})", name)
        known = match and int(match[1]) <= len(self._created)
        return self._numbered(int(match[1]) - 1) if match and known else None

    def containing(self, call: int, address: int, api: str) -> Allocation | None:
        own = bisect_right(self._created.data, call) - 1
        if own >= 0 and (self._created.item(own), self._bases.item(own)) == (call, address):
            allocation = self._numbered(own)
            if allocation.api == api:
                return allocation
        latest, latest_since = None, 0
        for level, cells, since, numbers in self._grids.get(
            (self._trace.process.item(call), api), ()
        ):
            first = bisect_left(cells, address >> level)
            stop = bisect_right(cells, address >> level, first)
            for row in reversed(range(first, bisect_right(since, call, first, stop))):
                if since[row] < latest_since:
                    break
                number = numbers[row]
                if 0 <= address - self._bases.item(number) < (self._sizes.item(number) or 1):
                    latest, latest_since = number, since[row]
                    break
        return None if latest is None else self._numbered(latest)

    def _grid(self, level: int, numbers: Ints) -> _Grid:
        bases, shift = self._bases[numbers], np.uint64(level)
        low, high = bases >> shift, (bases + self._sizes[numbers]) >> shift
        cells = np.concatenate([low, high[high != low]])
        numbers = np.concatenate([numbers, numbers[high != low]])
        order = np.lexsort((self._since[numbers], cells))
        numbers = numbers[order]
        return _Grid(level, cells[order].data, self._since[numbers].data, numbers.data)

    def _numbered(self, number: int) -> Allocation:
        if number not in self._made:
            call = self._trace[self._created[number]]
            self._made[number] = Allocation(
                call.api,
                f"mem#{number + 1}",
                call.process,
                self._bases.item(number),
                self._sizes.item(number),
                call.id,
                self._since.item(number),
                self,
            )
        return self._made[number]


def _pitched_size(call: Call) -> int:
    pitch, height = call.args.get("pResultPitch"), call.args.get("height")
    return (
        min(pitch * height, (1 << 64) - 1)
        if isinstance(pitch, int) and isinstance(height, int)
        else 0
    )
