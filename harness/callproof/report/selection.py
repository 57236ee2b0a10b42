"""Which calls a listing is about, worked out for one block of the trace at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from callproof.errors import CallproofError
from callproof.report.object_history import life_of
from callproof.report.run_header import origin
from callproof.trace import NEVER, Bools, Ints, Trace

_CACHED_BLOCKS = 256
_MAX_NAMED = 20

_Pick = Callable[[range], Iterable[Ints]]
"""Finds calls among the ids of a block."""


@dataclass(frozen=True)
class Filters:
    """A call must pass each filter that is given, by any of that filter's values."""

    patterns: Sequence[str] = ()
    objects: Sequence[str] = ()
    failed: bool = False
    ids: range | None = None
    apis: Collection[str] = ()
    threads: Sequence[str] = ()
    regions: Sequence[str] = ()
    since: float | None = None
    until: float | None = None


class Selection:
    """The calls that match. Those *shown* are these, and those around and inside them.

    Every mask here has an element for each call of one block.
    """

    def __init__(self, trace: Trace, filters: Filters) -> None:
        self._trace, self._filters = trace, filters
        self._threads = [it for wanted in filters.threads for it in _threads(trace, wanted)]
        _require_regions(trace, filters.regions)
        self._picks = _picks(trace, filters)
        self.marked = bool(self._picks)
        """Whether the reader needs to be told which calls match."""
        self._since = _moment(trace, filters.since, math.ceil, 0)
        self._until = _moment(trace, filters.until, math.floor, NEVER - 1)
        self._ids = range(len(trace)) if filters.ids is None else filters.ids
        self._stop = len(trace)
        if filters.until is not None:
            self._stop = trace.start.searchsorted(self._until + 1)
        self.first = min(max(self._ids.start, trace.start.searchsorted(self._since)), len(trace))
        """A call that is shown and began before this one was still running about then."""
        self._spans = self._find_spans()
        self._in_bounds = lru_cache(_CACHED_BLOCKS)(self._find_in_bounds)
        self._matching = lru_cache(_CACHED_BLOCKS)(self._find_matching)

    @property
    def matching(self) -> Iterator[Ints]:
        """The ids of the matches, for each block that has any."""
        return filter(len, map(self._matches_in, self.blocks(self._ids)))

    def matches(self, call: int) -> bool:
        return call in self._ids and self._test(self._matching, call)

    def matches_each(self, calls: Ints) -> Bools:
        """`matches`, for many in any order."""
        found, rest = np.zeros(len(calls), bool), np.arange(len(calls))
        while len(rest):
            block = self._trace.block_of(calls.item(rest[0]))
            own = (calls[rest] >= block.start) & (calls[rest] < block.stop)
            found[rest[own]] = self._matching(block)[calls[rest[own]] - block.start]
            rest = rest[~own]
        return found

    def shows_all(self, block: range) -> bool:
        """Whether that can be told from its ids alone."""
        filtered = self.marked or self._filters.apis or self._filters.regions
        stop = min(self._ids.stop, self._stop)
        return not filtered and self.first <= block.start and block.stop <= stop

    def blocks(self, within: range, thread: int | None = None) -> Iterator[range]:
        """As `Trace.blocks`, less many that cannot have a call to show."""
        done = within.start
        for span in self._spans.get(thread, ()):
            ids = range(max(span.start, done), min(span.stop, within.stop))
            for block in self._trace.blocks(ids, thread):
                yield block
                done = block.stop

    def shown(self, block: range) -> tuple[Bools, Ints]:
        """Which calls are shown; and for each that is, the nearest one around it, or -1."""
        trace, filters, in_bounds = self._trace, self._filters, self._in_bounds(block)
        shown, parents = in_bounds, trace.parent[block.start : block.stop]
        if filters.ids is not None or self.marked:
            matching = self._matching(block)
            around = with_enclosing_calls(trace, block, matching, self._matches_among)
            shown = in_bounds & (around | self._with_nested_calls(block, matching))
        if filters.apis or filters.regions or filters.since is not None:
            parents = self._nearest_in_bounds(block, parents)
        return shown, parents

    def _find_spans(self) -> dict[int | None, list[range]]:
        """For each thread, and for all as None: runs of whole blocks, in order.

        Beside the ids and times that were asked for, they have the calls that were running when
        those begin, and the calls inside the matches that are running when they end.
        """
        trace, stop = self._trace, min(self._ids.stop, self._stop)
        if not stop:
            return {}
        start = trace.block_of(max(self.first - 1, 0)).start
        stops = dict.fromkeys([None, *(self._threads or trace.active_threads)], stop)
        spans: dict[int | None, list[range]] = defaultdict(list)
        for call in _running(trace, self.first):
            for whose in None, trace.thread.item(call):
                spans[whose].append(trace.block_of(call))
        for call in _running(trace, stop) if stop < self._stop else ():
            if call in self._ids and (thread := trace.thread.item(call)) in stops:
                for whose in None, thread:
                    stops[whose] = max(stops[whose], min(trace.nested_end(call), self._stop))
        return {
            whose: [*spans[whose], range(start, trace.block_of(end - 1).stop)]
            for whose, end in stops.items()
        }

    def _find_in_bounds(self, block: range) -> Bools:
        trace, filters, ids = self._trace, self._filters, slice(block.start, block.stop)
        within = np.ones(len(block), bool)
        within[max(self._stop - block.start, 0) :] = False
        if filters.apis:
            chosen = np.array([it.api.name in filters.apis for it in trace.functions])
            within &= chosen.take(trace.function[ids])
        if self._threads:
            within &= np.isin(trace.thread[ids], self._threads)
        if filters.regions:
            within &= region_sums(trace, block, filters.regions.__contains__) > 0
        if filters.since is not None:
            within &= trace.end[ids] >= self._since
        return within

    def _find_matching(self, block: range) -> Bools:
        wanted = range(max(block.start, self._ids.start), min(block.stop, self._ids.stop))
        matching = np.zeros(len(block), bool)
        if wanted:
            rows = slice(wanted.start - block.start, wanted.stop - block.start)
            matching[rows] = self._in_bounds(block)[rows]
        for pick in self._picks:
            if matching.any():
                matching &= mask_of(block, pick(wanted))
        return matching

    def _matches_in(self, block: range) -> Ints:
        return np.flatnonzero(self._matching(block)) + block.start

    def _matches_among(self, block: range) -> list[Ints]:
        return [self._matches_in(block)] if block.start < self._ids.stop else []

    def _test(self, mask: Callable[[range], Bools], call: int) -> bool:
        block = self._trace.block_of(call)
        return bool(mask(block)[call - block.start])

    def _with_nested_calls(self, block: range, matching: Bools) -> Bools:
        trace, result = self._trace, matching.copy()
        parents = trace.parent[block.start : block.stop]
        for parent in _earlier(block, parents):
            if any(map(self.matches, trace.with_enclosing(parent))):
                result |= parents == parent
        rows = np.flatnonzero(parents >= block.start)
        while len(found := rows[result[parents[rows] - block.start] & ~result[rows]]):
            result[found] = True
        return result

    def _nearest_in_bounds(self, block: range, parents: Ints) -> Ints:
        in_bounds, nearest = self._in_bounds(block), parents.copy()
        for parent in _earlier(block, parents):
            enclosing = self._trace.with_enclosing(parent)
            found = (it for it in enclosing if self._test(self._in_bounds, it))
            nearest[parents == parent] = next(found, -1)
        rows = np.arange(len(block))
        while len(rows := rows[nearest[rows] >= block.start]):
            rows = rows[~in_bounds[nearest[rows] - block.start]]
            nearest[rows] = nearest[nearest[rows] - block.start]
        return nearest


def select_calls(trace: Trace, filters: Filters) -> Selection:
    return Selection(trace, filters)


def mask_of(block: range, batches: Iterable[Ints]) -> Bools:
    mask = np.zeros(len(block), bool)
    for ids in batches:
        mask[ids - block.start] = True
    return mask


def with_enclosing_calls(trace: Trace, block: range, calls: Bools, pick: _Pick) -> Bools:
    """Adds the calls around `calls`, and those around what `pick` finds in later blocks."""
    result = calls.copy()
    for call, end in trace.outlasting(block).items():
        result[call - block.start] = calls[call - block.start] or _encloses(trace, call, end, pick)
    level = np.flatnonzero(result)
    while len(level):
        parents = trace.parent[level + block.start] - block.start
        level = parents[parents >= 0]
        result[level] = True
    return result


def _encloses(trace: Trace, call: int, end: int, pick: _Pick) -> bool:
    thread = trace.thread.item(call)
    stop = trace.nested_end(call) if end == NEVER else len(trace)
    for block in trace.blocks(range(trace.block_of(call).stop, stop), thread):
        if trace.start.item(block.start) >= end:
            break
        for ids in filter(len, pick(block)):
            if ((ids < stop) & (trace.thread[ids] == thread) & (trace.start[ids] < end)).any():
                return True
    return False


def region_sums(trace: Trace, block: range, weight: Callable[[str], int]) -> Ints:
    """For each call, the sum of the weights of the regions of its process that it began in."""
    ids, regions = slice(block.start, block.stop), trace.region_edges
    starts = trace.start[ids]
    first, last = starts.item(0), starts.item(-1)
    edges = [*((first, 1, it) for it in regions.open_at(first)), *regions.between(first, last)]
    by_process: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for time, step, region in edges:
        by_process[trace.threads[region.thread].process].append((time, step * weight(region.name)))
    sums = np.zeros(len(block), np.int64)
    for process, changes in by_process.items():
        times, steps = np.array([(0, 0), *changes], np.int64).T
        own = trace.process[ids] == process
        sums[own] = steps.cumsum()[times.searchsorted(starts[own], "right") - 1]
    return sums


def _earlier(block: range, parents: Ints) -> set[int]:
    """Those that began before the block."""
    return set(parents[(parents >= 0) & (parents < block.start)].tolist())


def _running(trace: Trace, stop: int) -> list[int]:
    """The calls before `stop` that outlast both their block and the entry of the last of them."""
    time = trace.start.item(stop - 1) if stop else 0
    outlasting = map(trace.outlasting, trace.blocks(range(stop)))
    return [call for it in outlasting for call, end in it.items() if call < stop and end > time]


def _moment(trace: Trace, seconds: float | None, to_int: Callable[[float], int], none: int) -> int:
    if seconds is None:
        return none
    return min(origin(trace) + to_int(min(max(seconds * 1e9, -1), NEVER)), NEVER - 1)


def _picks(trace: Trace, filters: Filters) -> list[_Pick]:
    def any_of(finders: Sequence[Callable[[range], Ints]]) -> _Pick:
        return lambda ids: (find(ids) for find in finders)

    def troubled(ids: range) -> Ints:
        rows = slice(ids.start, ids.stop)
        return np.flatnonzero(trace.failed[rows] | ~trace.finished[rows]) + ids.start

    groups = (
        [_selector(trace, text) for text in filters.patterns],
        [life_of(trace, name) for name in filters.objects],
        [troubled] if filters.failed else [],
    )
    return [any_of(it) for it in groups if it]


def _selector(trace: Trace, text: str) -> Callable[[range], Ints]:
    from callproof.pattern import parse_pattern, select  # brings in YAML, which few listings need

    return partial(select, trace, parse_pattern(text), any_result=True)


def _threads(trace: Trace, wanted: str) -> list[int]:
    found = [
        index
        for index, thread in enumerate(trace.threads)
        if wanted in (f"t{index + 1}", str(thread.tid))
    ]
    if not found:
        raise CallproofError(
            f"the trace has no thread {wanted}",
            f"Give a label from t1 to t{len(trace.threads)}, or a `tid` that --json prints.",
        )
    return found


def _require_regions(trace: Trace, names: Sequence[str]) -> None:
    for name in names:
        known: dict[str, None] = {}
        for edge in trace.region_edges.between():
            if edge.region.name == name:
                break
            if len(known) < _MAX_NAMED:
                known[edge.region.name] = None
        else:
            raise CallproofError(
                f"the trace has no region {name!r}",
                f"It has {', '.join(map(repr, known))}."
                if known
                else "The workload marked none. It can, with `callproof.region(name)`.",
            )
