"""A failure is passed on to the caller."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.order import Order
from callproof.rules.rule import Breach, Family, Rule

SWALLOWED = Rule(
    "results.swallowed",
    Severity.WARNING,
    "a call fails inside a call of the layer above, which reports success",
    needs=Aspect.NONE,
    inspects=Aspect.CALLS,
)


def _find(order: Order) -> Iterator[Breach]:
    trace = order.trace
    failed = order.calls[trace.failed[order.calls]]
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


FAMILY = Family("results", (SWALLOWED,), lambda order: partial(_find, order))
