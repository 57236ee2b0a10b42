"""The kernels that a device had been given, and that the host had not seen complete."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callproof.api.semantics import Aspect, CommandKind
from callproof.objects.kernels import Kernels
from callproof.order.entities import Chain
from callproof.order.model import Order
from callproof.trace import NEVER, Ints, Trace, TracedFunction, joined


@dataclass(frozen=True, slots=True)
class Launches:
    """Those of one kernel that are in flight."""

    kernel: str | None
    """None if the trace lacks its creation."""
    first: int
    """The call that appended the earliest."""
    count: int
    blocked: int
    """How many wait for something that was never submitted."""


def kernels_in_flight(trace: Trace, process: int, call: int | None = None) -> list[Launches]:
    """When `call` returned, or else at the end. The earliest come first."""
    if not any(map(_launches, trace.functions)):
        return []
    started, blocked = _unseen(trace, process, call)
    calls = np.concatenate([started, blocked])
    is_blocked = (np.arange(len(calls)) >= len(started))[by_id := np.argsort(calls)]
    names, numbers = Kernels.of(trace).among(calls := calls[by_id])
    distinct, first, which, counts = np.unique(numbers, True, True, True)
    rows = zip(distinct, calls[first], counts, np.bincount(which, is_blocked), strict=True)
    found = (Launches(names[at] if at >= 0 else None, *map(int, rest)) for at, *rest in rows)
    return sorted(found, key=lambda it: it.first)


def _launches(traced: TracedFunction) -> bool:
    return traced.api.name != "ur" and traced.row.kind is CommandKind.KERNEL


def _unseen(trace: Trace, process: int, call: int | None) -> tuple[Ints, Ints]:
    """The calls that appended those that can start, and those that cannot."""
    order = Order(trace, process, Aspect.DEVICE_ORDER)
    scheduler = order.device.scheduler
    # The model keeps only the end of each chain, so the ranks and calls of the rest are kept here.
    chains: dict[Chain, tuple[array[int], array[int]]] = {}
    for _ in order.pauses(batches=_until(trace, process, call)):
        for step in scheduler.released:
            if step.chain and step.done == NEVER and step.operation.kind is CommandKind.KERNEL:
                ranks, calls = chains.setdefault(step.chain, (array("q"), array("q")))
                ranks.append(step.rank)
                calls.append(step.call)
        for chain, (ranks, calls) in list(chains.items()):
            seen = bisect_right(ranks, chain.seen)
            del ranks[:seen], calls[:seen]
            if not ranks:
                del chains[chain]
    stuck = (it for it in scheduler.stuck() if it.done == NEVER)
    blocked = [it.call for it in stuck if it.operation.kind is CommandKind.KERNEL]
    return joined(np.array(calls) for _, calls in chains.values()), np.array(blocked, np.int64)


def _until(trace: Trace, process: int, call: int | None) -> Iterator[Ints]:
    stop = len(trace) if call is None else trace.nested_end(call)
    return trace.batches(process=process, within=range(stop))
