"""The memory that a trace allocates, and which allocation an address lies in."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from callproof.objects.parts import first_after, occurrences, playing
from callproof.trace import Call, Trace


@dataclass(eq=False, slots=True)
class Allocation:
    api: str
    name: str
    process: int
    base: int
    size: int
    created: int
    destroyed: int | None
    since: int
    """The first call to begin after it was allocated."""


class Allocations:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        calls, bases = occurrences(trace, playing("allocates"))
        sizes, known = trace.values(calls, "size")
        self.all = [
            Allocation(
                trace[call].api,
                f"mem#{index + 1}",
                trace.process.item(call),
                bases.item(index),
                sizes.item(index) if known[index] else _pitched_size(trace[call]),
                call,
                None,
                since,
            )
            for index, (call, since) in enumerate(
                zip(calls.tolist(), first_after(trace, calls).tolist(), strict=True)
            )
        ]
        # An allocation of under 2**level bytes touches at most two cells of that size.
        self._levels: dict[str, set[int]] = defaultdict(set)
        self._cells: dict[tuple[str, int, int, int], list[Allocation]] = defaultdict(list)
        for it in sorted(self.all, key=lambda it: it.since):
            level = it.size.bit_length()
            self._levels[it.api].add(level)
            for cell in {it.base >> level, (it.base + it.size) >> level}:
                self._cells[it.api, it.process, level, cell].append(it)
        self._own = {it.created: it for it in self.all}

        calls, bases = occurrences(trace, playing("frees"))
        for call, base in zip(calls.tolist(), bases.tolist(), strict=True):
            freed = self.containing(call, base, trace[call].api)
            if freed and freed.base == base and freed.destroyed is None and not trace.failed[call]:
                freed.destroyed = call

    def containing(self, call: int, address: int, api: str) -> Allocation | None:
        own = self._own.get(call)
        if own and own.api == api and own.base == address:
            return own
        process, latest = self._trace.process.item(call), None
        for level in self._levels.get(api, ()):
            cell = self._cells.get((api, process, level, address >> level), [])
            for index in reversed(range(bisect_right(cell, call, key=lambda it: it.since))):
                candidate = cell[index]
                if latest and candidate.since < latest.since:
                    break
                if candidate.base <= address < candidate.base + (candidate.size or 1):
                    latest = candidate
                    break
        return latest


def _pitched_size(call: Call) -> int:
    pitch, height = call.args.get("pResultPitch"), call.args.get("height")
    return pitch * height if isinstance(pitch, int) and isinstance(height, int) else 0
