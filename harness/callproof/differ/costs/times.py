"""Where a run's time went: by function, by region and, if it was recorded, on the device."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from callproof.differ.behaviour import Behaviour
from callproof.differ.call_bits import LEFT_OUT, CallBit
from callproof.differ.costs.measures import (
    CostKey,
    CostKind,
    Measure,
    Measures,
    TimeSamples,
    unsteady,
)
from callproof.differ.costs.waiting import WORK_GRACE_NS, is_waiting, waits, work_names
from callproof.symbols.kernels import KernelNames
from callproof.trace import Trace
from callproof.trace.durations import self_times, total_times

ALL_WAITS = CostKey(CostKind.TOTAL, "all waits for the device")
_HOST_GRACE_NS = 1e9
"""A call may have to read libraries from disk."""
_REGIONS_AT_ONCE = 1 << 14


class HostWork(NamedTuple):
    """Times without waits. If both have grown, the machine was busy with something else."""

    in_calls: int
    between_calls: int
    """Of the first thread: the program's own code."""


def host_times(run: Behaviour, ignores_any: bool) -> tuple[Measures, HostWork]:
    trace, left_out = run.trace, run.bits.having(LEFT_OUT)
    functions, names = TimeSamples(_HOST_GRACE_NS), [f"time in {it.name}" for it in trace.functions]
    first, main_thread = trace.start.item(0), trace.thread.item(0)
    last, in_calls = first, 0
    for batch in trace.batches():
        if len(ids := batch[~left_out[batch] & ~is_waiting(run, batch)]):
            functions.add(names, trace.function[ids], self_times(trace, ids))
        own = batch[(trace.parent[batch] < 0) & (trace.thread[batch] == main_thread)]
        in_calls += int(total_times(trace, own).sum())
        last = int(trace.end[batch][trace.finished[batch]].max(initial=last))
    waited, whole = sum(int((ends - starts).sum()) for starts, ends in waits(run)), last - first
    found = dict(functions.measures(CostKind.FUNCTION))
    work = HostWork(sum(it.value for it in found.values()), whole - in_calls)
    found.update(_regions(trace))
    found[ALL_WAITS] = Measure(waited, unsteady(waited, WORK_GRACE_NS), span=whole)
    if not ignores_any:
        key = CostKey(CostKind.TOTAL, "first call to last")
        found[key] = Measure(whole, unsteady(whole, _HOST_GRACE_NS))
    return found, work


def _regions(trace: Trace) -> Iterator[tuple[CostKey, Measure]]:
    samples = TimeSamples(WORK_GRACE_NS)
    ends = (it for it in trace.region_edges.between() if it.step < 0)
    while batch := list(islice(ends, _REGIONS_AT_ONCE)):
        numbers: dict[str, int] = {}
        which = [numbers.setdefault(f"region {it.region.name}", len(numbers)) for it in batch]
        durations = [it.time - it.region.time for it in batch]
        samples.add(list(numbers), np.array(which), np.array(durations))
    return samples.measures(CostKind.REGION)


def device_times(run: Behaviour, kernel_names: KernelNames) -> Measures:
    samples, ignored = TimeSamples(WORK_GRACE_NS), run.bits.having(CallBit.IGNORED)
    for batch in run.trace.device_time_batches():
        times = batch[~ignored[batch.call]]
        names, which = work_names(run, times.call, kernel_names)
        samples.add([f"{it} on the device" for it in names], which, times.duration)
    return dict(samples.measures(CostKind.WORK))
