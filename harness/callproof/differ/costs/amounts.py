"""A run's memory, objects and numbers of calls."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from callproof.api.semantics import Aspect, Trait
from callproof.differ.behaviour import Behaviour
from callproof.differ.call_bits import LEFT_OUT, is_wait
from callproof.differ.costs.measures import CostKey, CostKind, Measure, Measures
from callproof.objects import Gauge, Level, Usage
from callproof.trace import Coverage, Trace

_SWAY, _SWAY_OF_POLLS = 4, 10
"""By what factor timing alone may change an amount: how far the host runs ahead decides how much
is alive and what caches hold, and a loop polls for as long as the work takes."""
_TIMED = Trait.CACHED | Trait.ENDS_BATCH | Trait.BOOKKEEPING
_BUILT = ("module", "program")
_OWNERS = {Level.UR: "UR", Level.DRIVER: "driver"}


def is_fully_shown(trace: Trace, level: Level) -> bool:
    """Whether the trace has every call that makes or ends something at this level."""
    needed = Aspect.LIFETIMES | Aspect.ALLOCATIONS
    return not any(
        Level.of(it.api) is level and it.aspects & needed for it in Coverage.of(trace).hidden
    )


def amounts(run: Behaviour, levels: list[Level]) -> Measures:
    calls, polls = _counts(run)
    is_timed = bool(polls) or len(run.trace.active_threads) > len(run.trace.processes)
    sway = _SWAY if is_timed else 1
    rows = {it.name: it.row for it in run.trace.functions}
    found = {
        CostKey(CostKind.POLLS, f"polls by {name}"): Measure(count, count / _SWAY_OF_POLLS)
        for name, count in polls.items()
    }
    for name, count in calls.items():
        least = count / sway if rows[name].has(_TIMED) or is_wait(rows[name]) else count
        found[CostKey(CostKind.CALLS, f"calls of {name}")] = Measure(count, least)
    totals = Counter[CostKey]()
    for key, amount in _usage(run.trace, levels):
        totals[key] += amount
    return found | {
        key: Measure(it, it if key.kind is CostKind.BUILDS else it / sway)
        for key, it in totals.items()
    }


def _counts(run: Behaviour) -> tuple[Counter[str], Counter[str]]:
    """By function, with cache traffic: the calls that are no polls, and those that are."""
    trace, left_out = run.trace, run.bits.having(LEFT_OUT)
    counts = np.zeros((2, len(trace.functions)), np.int64)
    for batch in trace.batches():
        ids = batch[~left_out[batch]]
        rows = run.is_poll[ids] * len(trace.functions) + trace.function[ids]
        made = np.bincount(rows, 1 + trace.repeats_of(ids), counts.size)
        counts += made.astype(np.int64).reshape(counts.shape)
    found = Counter[str](), Counter[str]()
    for is_poll, index in np.argwhere(counts).tolist():
        found[is_poll][trace.functions[index].name] += int(counts[is_poll, index])
    return found


def _usage(trace: Trace, levels: list[Level]) -> Iterator[tuple[CostKey, int]]:
    """For each process, whose peaks are added up."""
    usage = Usage.of(trace)
    for process in range(len(trace.processes)):
        for level, memory, gauge in usage.memory_gauges(process):
            if level in levels:
                yield from _ends(CostKind.BYTES, f"{memory} memory ({_OWNERS[level]})", gauge)
        for level, kind, gauge in usage.object_gauges(process):
            if level in levels:
                yield from _ends(CostKind.OBJECTS, f"{kind} objects ({_OWNERS[level]})", gauge)
                if level is Level.DRIVER and kind in _BUILT:
                    yield CostKey(CostKind.BUILDS, "module builds"), gauge.created


def _ends(cost: CostKind, name: str, gauge: Gauge) -> Iterator[tuple[CostKey, int]]:
    yield CostKey(cost, f"peak {name}"), gauge.peak().amount
    yield CostKey(cost, f"final {name}"), gauge.final
