"""The time for which the host waited, and the work that it waited for.

Time counts once, however many threads wait. What passes between two moments at which the host sees
work complete is charged to the work that it sees at the second.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from callproof.differ.behaviour import Behaviour
from callproof.differ.call_bits import LEFT_OUT
from callproof.differ.compact import parts
from callproof.differ.costs.measures import (
    CostKey,
    CostKind,
    Measure,
    Measures,
    TimeSamples,
    unsteady,
)
from callproof.differ.waits import RootWaits
from callproof.objects.kernels import Kernels
from callproof.symbols.kernels import KernelNames
from callproof.trace import Bools, Ints, joined, scramble

WORK_GRACE_NS = 20e6
_POLLING_NS = 2e6
"""A thread that polls again within this time has been waiting in between."""


class Awaited(NamedTuple):
    """The waits for one set of kernels and other commands."""

    measure: Measure
    shape: tuple[int, int]
    """How many times the host saw such a set complete, and how many commands that were."""


Charges = dict[frozenset[str], Awaited]


def is_waiting(run: Behaviour, ids: Ints) -> Bools:
    found: Bools = run.is_poll[ids] | run.blocks[ids]
    return found


def waits(run: Behaviour) -> Iterator[tuple[Ints, Ints]]:
    """The starts and ends of the stretches in which some thread waited. None overlaps another."""
    trace, left_out, reached = run.trace, run.bits.having(LEFT_OUT), 0
    last_polls: dict[int, int] = {}
    for batch in trace.batches():
        ids = batch[trace.finished[batch] & ~left_out[batch]]
        blocked = ids[is_waiting(run, ids)]
        between = list(_between_polls(run, batch[trace.parent[batch] < 0], last_polls))
        starts = joined([trace.start[blocked], *(it for it, _ in between)])
        ends = joined([trace.end[blocked], *(it for _, it in between)])
        if len(order := np.argsort(starts, kind="stable")):
            ends = np.maximum.accumulate(np.append(reached, ends[order]))
            starts, ends, reached = np.maximum(starts[order], ends[:-1]), ends[1:], ends.item(-1)
            yield starts[starts < ends], ends[starts < ends]


def _between_polls(
    run: Behaviour, outermost: Ints, last_polls: dict[int, int]
) -> Iterator[tuple[Ints, Ints]]:
    """`last_polls` carries each thread's last call from block to block, if that is a poll."""
    trace, left_out = run.trace, run.bits.having(LEFT_OUT)
    if not (last_polls or run.is_poll[outermost].any()):
        return
    for own in trace.by_thread(outermost):
        if (thread := trace.thread.item(own[0])) in last_polls:
            own = np.append(last_polls.pop(thread), own)
        is_poll = run.is_poll[own] & ~left_out[own]
        if is_poll[-1]:
            last_polls[thread] = own.item(-1)
        follows = np.flatnonzero(is_poll[:-1] & is_poll[1:])
        starts, ends = trace.end[own[follows]], trace.start[own[follows + 1]]
        spins = (ends - starts < _POLLING_NS) | (trace.repeats_of(own[follows]) > 0)
        yield starts[spins], ends[spins]


def work_names(run: Behaviour, ids: Ints, names: KernelNames) -> tuple[list[str], Ints]:
    """What to call the work of these calls: a kernel's name, else the function's."""
    kernels, which = Kernels.of(run.trace).among(ids)
    found = [f"kernel {names.of(it.symbol)}" for it in kernels]
    found += [it.name for it in run.trace.functions]
    return found, np.where(which < 0, len(kernels) + run.trace.function[ids], which)


def charges(run: RootWaits, kernel_names: KernelNames) -> Charges:
    trace, numbers = run.run.trace, dict[str, int]()
    work, witnesses = run.sightings.witnesses.columns()
    if not len(work):
        return {}
    labels = np.empty(len(work), np.int64)
    for part in parts(len(work)):
        names, which = work_names(run.run, work[part], kernel_names)
        labels[part] = np.array([numbers.setdefault(it, len(numbers)) for it in names])[which]
    calls, sighting = np.unique(witnesses, return_inverse=True)
    times, sighting = _ranked(trace.end[calls], sighting)
    submitted = times.copy()
    np.minimum.at(submitted, sighting, trace.start[work])
    spans = times - np.maximum(submitted, np.append(0, times[:-1]))

    seen, label = np.divmod(np.unique(sighting * len(numbers) + labels), len(numbers))
    digests = np.zeros(len(times), np.int64)
    np.add.at(digests, seen, scramble(label + 1))
    _, firsts, group = np.unique(digests, return_index=True, return_inverse=True)
    samples, keys = TimeSamples(WORK_GRACE_NS), list(map(str, range(len(firsts))))
    samples.add(keys, group, np.diff(_waited_until(run.run, times), prepend=0))
    shapes = np.column_stack([np.bincount(group), np.bincount(group[sighting])]).tolist()
    total_spans, names = np.bincount(group, spans), list(numbers)
    return {
        frozenset(
            names[it] for it in label[slice(*seen.searchsorted((first, first + 1)))]
        ): Awaited(samples[keys[n]]._replace(span=int(total_spans[n])), tuple(shapes[n]))
        for n, first in enumerate(firsts.tolist())
    }


def _ranked(values: Ints, indices: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and `indices` as they point into those."""
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, places[indices]


def _waited_until(run: Behaviour, times: Ints) -> Ints:
    waited, total, done = np.zeros(len(times), np.int64), 0, 0
    for starts, ends in (it for it in waits(run) if len(it[0])):
        own = slice(done, int(times.searchsorted(ends[-1], "right")))
        sums, places = total + np.cumsum(ends - starts), ends.searchsorted(times[own])
        waited[own] = sums[places] - (ends[places] - np.maximum(times[own], starts[places]))
        total, done = sums.item(-1), own.stop
    waited[done:] = total
    return waited


def by_work(before: Sequence[Charges], after: Sequence[Charges]) -> list[Measures]:
    """For each run. Which commands the host sees together may be timing: those sets are pooled."""
    runs = [*before, *after]
    steady = [
        work
        for work, first in runs[0].items()
        if all(work in it and it[work].shape == first.shape for it in runs)
    ]
    found = [
        {_key(sorted(work, key=_kernels_first)): it[work].measure for work in steady} for it in runs
    ]
    pools = [{work: it[work].measure for work in it.keys() - set(steady)} for it in runs]
    growth = Counter[str]()
    for sign, pool in ((-1, pools[0]), (1, pools[len(before)])):
        for work, measure in pool.items():
            growth.update(dict.fromkeys(work, sign * measure.value // len(work)))
    if growth:
        key = _key(sorted(growth, key=lambda it: (-growth[it], it)), "other waits")
        for measures, pool in zip(found, pools, strict=True):
            total, span = (sum(it[n] or 0 for it in pool.values()) for n in (0, 2))
            measures[key] = Measure(int(total), unsteady(int(total), WORK_GRACE_NS), int(span))
    return found


def _kernels_first(name: str) -> tuple[bool, str]:
    return not name.startswith("kernel "), name


def _key(names: Sequence[str], what: str = "waits") -> CostKey:
    return CostKey(CostKind.WORK, f"{what} for {', '.join(names)}")
