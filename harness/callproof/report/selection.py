"""Which calls a listing is about."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from callproof.errors import CallproofError
from callproof.report.object_history import life_of
from callproof.report.run_header import origin
from callproof.trace import Bools, Ints, Trace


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


@dataclass(frozen=True)
class Selection:
    matching: Bools
    shown: Bools
    """The matching calls, with those around and inside them that make a tree of them."""
    marked: bool
    """Whether the reader needs to be told which are which."""


def select_calls(trace: Trace, filters: Filters) -> Selection:
    within = _within_bounds(trace, filters)
    picks = []
    if filters.patterns:
        picks.append(_mask(trace, *(_matching(trace, text) for text in filters.patterns)))
    if filters.objects:
        picks.append(_mask(trace, *(life_of(trace, name) for name in filters.objects)))
    if filters.failed:
        picks.append(trace.failed[:] | ~trace.finished[:])
    if not picks and filters.ids is None:
        return Selection(within, within, marked=False)

    matching = np.logical_and.reduce([within, *picks])
    if filters.ids is not None:
        matching[: filters.ids.start] = matching[filters.ids.stop :] = False
    related = with_enclosing_calls(trace, matching) | _with_nested_calls(trace, matching)
    return Selection(matching, related & within, marked=bool(picks))


def with_enclosing_calls(trace: Trace, calls: Bools) -> Bools:
    result = calls.copy()
    level = np.flatnonzero(calls)
    while len(level):
        parents = trace.parent[level]
        level = parents[parents >= 0].astype(np.int64)
        result[level] = True
    return result


def _with_nested_calls(trace: Trace, calls: Bools) -> Bools:
    result = calls.copy()
    for _ in range(int(trace.depth[:].max(initial=0))):
        result |= result[trace.parent[:]] & (trace.parent[:] >= 0)
    return result


def region_sums(trace: Trace, weights: Mapping[str, int]) -> Ints:
    """For each call, the sum of the weights of the regions of its process that it began in."""
    by_process: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for region in trace.regions:
        if weight := weights.get(region.name):
            process = trace.threads[region.thread].process
            by_process[process] += [(region.start, weight), (region.end, -weight)]
    sums = np.zeros(len(trace), np.int64)
    for process, edges in by_process.items():
        moments, steps = np.array(edges, np.int64).T
        changes = np.zeros(len(trace) + 1, np.int64)
        np.add.at(changes, trace.start.searchsorted(moments), steps)
        np.copyto(sums, changes.cumsum()[:-1], where=trace.process[:] == process)
    return sums


def _within_bounds(trace: Trace, filters: Filters) -> Bools:
    within = np.ones(len(trace), bool)
    if filters.apis:
        within &= _mask(trace, trace.where(lambda traced: traced.api.name in filters.apis))
    if filters.threads:
        within &= np.isin(trace.thread[:], [i for t in filters.threads for i in _threads(trace, t)])
    if filters.regions:
        within &= _in_regions(trace, filters.regions)
    if filters.since is not None:
        within &= trace.end[:] - origin(trace) >= filters.since * 1e9
    if filters.until is not None:
        within &= trace.start[:] - origin(trace) <= filters.until * 1e9
    return within


def _matching(trace: Trace, text: str) -> Ints:
    from callproof.pattern import parse_pattern, select  # brings in YAML, which few listings need

    return select(trace, parse_pattern(text), any_result=True)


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


def _in_regions(trace: Trace, names: Sequence[str]) -> Bools:
    known = dict.fromkeys(region.name for region in trace.regions)
    for name in names:
        if name not in known:
            raise CallproofError(
                f"the trace has no region {name!r}",
                f"It has {', '.join(map(repr, list(known)[:20]))}."
                if known
                else "The workload marked none. It can, with `callproof.region(name)`.",
            )
    return region_sums(trace, dict.fromkeys(names, 1)) > 0


def _mask(trace: Trace, *id_lists: Ints) -> Bools:
    mask = np.zeros(len(trace), bool)
    for ids in id_lists:
        mask[ids] = True
    return mask
