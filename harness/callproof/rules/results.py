"""A failure is passed on to the caller, and no device is lost."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.order import Order
from callproof.rules.rule import Breach, Family, Rule
from callproof.trace import Call, Ints

SWALLOWED = Rule(
    "results.swallowed",
    Severity.WARNING,
    "a call fails inside a call of the layer above, which reports success",
    needs=Aspect.NONE,
    inspects=Aspect.CALLS,
)
DEVICE_LOST = Rule(
    "results.device-lost",
    Severity.ERROR,
    "a call reports that the device was lost",
    needs=Aspect.NONE,
    inspects=Aspect.CALLS,
)


def _find(order: Order) -> Iterator[Breach]:
    failed = order.calls[order.trace.failed[order.calls]]
    yield from _swallowed(order, failed)
    for call in map(order.trace.__getitem__, failed):
        if _is_lost(call) and not (call.injected or _told_inside(order, call)):
            owner = order.owner(call.id)
            yield DEVICE_LOST.broken(
                f"{call.name} reports that the device was lost",
                (call.id, "reports it"),
                (owner if owner >= 0 else None, "made that call"),
            )


def _is_lost(call: Call) -> bool:
    return str(call.result).endswith("_DEVICE_LOST")


def _told_inside(order: Order, outer: Call) -> bool:
    """Whether it only passes on what a driver call inside it has reported."""
    inner = map(order.trace.__getitem__, range(outer.id + 1, order.trace.nested_end(outer.id)))
    return any(it.thread == outer.thread and _is_lost(it) for it in inner)


def _swallowed(order: Order, failed: Ints) -> Iterator[Breach]:
    trace = order.trace
    failed = failed[trace.parent[failed] >= 0]
    callers = trace.parent[failed]
    for call in failed[trace.finished[callers] & np.logical_not(trace.failed[callers])].tolist():
        inner, outer = trace[call], trace[trace.parent[call]]
        if inner.api != outer.api and not order.row(call).has(Trait.PROBE):
            yield SWALLOWED.broken(
                f"{inner.name} fails with {inner.result}, and {outer.name} reports success",
                (call, "fails"),
                (outer.id, "does not say so"),
            )


FAMILY = Family("results", (SWALLOWED, DEVICE_LOST), lambda order: partial(_find, order))
