"""Finds objects and memory that pile up as a run goes on, whether or not they go in the end.

Warm-up ends, a pool or a cache hands its things out again, and work in flight is waited for. So
growth has to be steady to the end of the work, and of things that nothing touches again.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from callproof.api.semantics import Action, Semantics, Trait
from callproof.objects import (
    Allocation,
    Allocations,
    Gauge,
    Level,
    Lifetimes,
    Object,
    Population,
    Usage,
)
from callproof.order import Order
from callproof.rules.folding import origin
from callproof.rules.leaks import involved
from callproof.trace import NEVER, Ints, TracedFunction

_LEAST_GAIN = 20
_STRETCHES = 4
_SAMPLES, _ORIGINS_SAMPLED = 5, 256
_CODE = ("program", "module", "kernel")

_Things = Callable[[int], Object | Allocation]
"""By their rows in a population."""


@dataclass(frozen=True)
class Growth:
    """Of one handle type, or of memory. The figures are for the start and the end of `calls`."""

    sample: Object | Allocation
    """An early one of those from the place that adds most."""
    calls: range
    counts: tuple[int, int]
    amounts: tuple[int, int]
    """In bytes."""


@dataclass(frozen=True)
class _Rise:
    population: Population
    thing: _Things
    rows: Ints
    """Those that were made during `calls`, and outlive them."""
    calls: range


def growths(order: Order) -> Iterator[Growth]:
    rising: set[Lifetimes | None] = set()
    for lifetimes, population, thing in _kinds(order):
        if not (rise := _rise(order, population, thing)):
            continue
        rows = _from_the_main_place(order, rise)
        if not (_is_cached_code(order, rise, rows) or _may_be_in_flight(order, rise, rows)):
            early = _spread(rows[: len(rows) // 2 + 1], _SAMPLES)
            own = (
                it for it in map(thing, early.tolist()) if not _serves_ur(order, rise, it, rising)
            )
            idle = [it for it in own if not _is_used_again(order, rise, it)]
            if 2 * len(idle) > len(early):
                yield _growth(order, rise, idle[0])
        if thing(rows.item(0)).api == "ur":
            rising.add(lifetimes)


def _kinds(order: Order) -> Iterator[tuple[Lifetimes | None, Population, _Things]]:
    """UR's first. None stands for memory."""
    usage, allocations = Usage.of(order.trace), Allocations.of(order.trace)
    for level in Level:
        yield None, usage.allocations(level), allocations.space(level).__getitem__
        for it in usage.types(level):
            yield it, Population(it.generations.created, it.ended, usage.sizes(it)), it.made


def _own(order: Order, population: Population) -> Population:
    if len(order.trace.processes) == 1:
        return population
    return population.only(order.trace.process[population.created] == order.process)


def _rise(order: Order, population: Population, thing: _Things) -> _Rise | None:
    """The first third of the time is left to warm-up."""
    if len(population.created) < _LEAST_GAIN:
        return None
    created, ended, _ = _own(order, population)
    if len(created) < _LEAST_GAIN:
        return None
    gauge = Gauge(Population(created, ended))
    peak = gauge.peak(range(created.item(len(created) // 2), len(order.trace)))
    first, last = created.item(0), peak.call or 0
    calls = range(first + (last - first) // 3, last + 1)
    kept = created[(created >= calls.start) & (created <= last) & (ended > last)]
    if len(kept) < _LEAST_GAIN or peak.amount - gauge.after(calls.start) < len(kept) / 2:
        return None
    edges = np.linspace(calls.start, calls.stop, _STRETCHES + 1).astype(np.int64)
    if np.diff(kept.searchsorted(edges)).min() < len(kept) / _STRETCHES / 2:
        return None
    *during, after = (
        _count(order, range(*it), _is_activity) for it in pairwise([*edges, len(order.trace)])
    )
    if after > max(during) or not _does_more_than_create(order, calls):
        return None
    rows = np.flatnonzero(np.isin(population.created, kept) & (population.ended > last))
    return _Rise(population, thing, rows, calls)


def _is_activity(row: Semantics) -> bool:
    """As opposed to waiting and tearing down."""
    submits = row.action in (Action.COMMAND, Action.SUBMIT)
    return submits or "creates" in row.uses or "allocates" in row.uses


def _count(order: Order, calls: range, wanted: Callable[[Semantics], bool]) -> int:
    """Of the calls that the program made itself."""
    batches = order.trace.batches(lambda it: wanted(it.row), process=order.process, within=calls)
    return sum(int(np.count_nonzero(order.trace.parent[ids] < 0)) for ids in batches)


def _does_more_than_create(order: Order, calls: range) -> bool:
    """A loop that only makes things is setting up."""

    def is_more(row: Semantics) -> bool:
        ends = not {"releases", "destroys", "frees"}.isdisjoint(row.uses)
        return ends or row.schedules or row.action is Action.RECORD

    return _count(order, calls, is_more) >= _STRETCHES


def _spread(rows: Ints, most: int) -> Ints:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(np.int64)]


def _from_the_main_place(order: Order, rise: _Rise) -> Ints:
    """Some of those that come from the place with most bytes, or else with most of them."""
    created, _, sizes = rise.population
    places: dict[Hashable, list[int]] = defaultdict(list)
    for row in _spread(rise.rows, _ORIGINS_SAMPLED).tolist():
        places[origin(order, created.item(row))].append(row)
    return np.array(
        max(places.values(), key=lambda it: (0 if sizes is None else sizes[it].sum(), len(it)))
    )


def _is_cached_code(order: Order, rise: _Rise, rows: Ints) -> bool:
    """A cache of kernels grows with each new one. Only the same code, again and again, is lost."""
    one = rise.thing(rows.item(0))
    if not (isinstance(one, Object) and one.kind in _CODE):
        return False
    calls = rise.population.created[rows]
    params = order.function(calls.item(0)).params
    linked = any(it.base == one.type and it.direction == "in" for it in params)
    return linked or 2 * len(np.unique(order.trace.shapes(calls))) > len(calls)


def _may_be_in_flight(order: Order, rise: _Rise, rows: Ints) -> bool:
    """Whether commands may need them: some were given, and the host did not keep waiting."""
    giving = [Action.COMMAND, Action.SUBMIT]
    if order.owner(rise.population.created.item(rows.item(0))) < 0:
        giving.append(Action.RECORD)  # else `_serves_ur` knows what became of the recording
    if not _count(order, rise.calls, lambda row: row.action in giving):
        return False
    halves = rise.calls[: len(rise.calls) // 2], rise.calls[len(rise.calls) // 2 :]
    return not all(_has_waited(order, it) for it in halves)


def _has_waited(order: Order, calls: range) -> bool:
    def waits(traced: TracedFunction) -> bool:
        row = traced.row
        return (
            row.blocks_host
            or "blocking" in row.uses
            or (row.action is Action.POLL and not row.question)
        )

    trace = order.trace
    for ids in trace.batches(waits, process=order.process, within=calls):
        for index in np.unique(trace.function[ids]).tolist():
            own = ids[(trace.function[ids] == index) & (trace.status[ids] == 0)]
            flag = trace.functions[index].row.uses.get("blocking")
            if trace.values(own, flag)[0].any() if flag else len(own):
                return True
    return False


def _serves_ur(
    order: Order, rise: _Rise, one: Object | Allocation, rising: set[Lifetimes | None]
) -> bool:
    """Whether the driver's thing was made for one of UR's that the program keeps."""
    if one.api == "ur" or (owner := order.owner(one.created or 0)) < 0:
        return False
    if None in rising and "allocates" in order.row(owner).uses:
        return True
    recent = rise.calls.start - len(rise.calls) // _STRETCHES
    return any(
        it.lifetimes in rising or (it.destroyed or NEVER) >= rise.calls.stop
        for it in involved(order.trace, owner)
        if (it.created or 0) >= recent or it.kind == "command_buffer"
    )


def _is_used_again(order: Order, rise: _Rise, one: Object | Allocation) -> bool:
    """Whether a call names it well after its own round, other than to get rid of it."""
    trace = order.trace
    later = range((one.created or 0) + len(rise.calls) // _STRETCHES, one.destroyed or len(trace))
    value, span = (one.handle, 1) if isinstance(one, Object) else (one.base, one.end - one.base)
    for block in trace.blocks(later):
        within = range(max(block.start, later.start), min(block.stop, later.stop))
        for call in trace.mentioning(value, span, within).tolist():
            if trace.process.item(call) == order.process and _is_a_use(order, call):
                return True
    return False


def _is_a_use(order: Order, call: int) -> bool:
    """A queue is waited for before it is released, however long it has been idle."""
    row, asked = order.row(call), order.row(order.trace.outermost(call))
    if row.has(Trait.QUERY) or row.action is Action.WAIT_TARGET:
        return False
    return asked.schedules or asked.action in (Action.SET_ARGUMENT, Action.RECORD)


def _growth(order: Order, rise: _Rise, sample: Object | Allocation) -> Growth:
    own, ends = _own(order, rise.population), (rise.calls.start, rise.calls.stop - 1)
    low, high = Gauge(own._replace(sizes=None)).after(ends).tolist()
    least, most = Gauge(own).after(ends).tolist()
    return Growth(sample, rise.calls, (low, high), (least, most))
