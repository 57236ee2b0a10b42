"""A failure is passed on to the caller."""

import re
from collections.abc import Iterator

import numpy as np

from callproof.findings import Severity
from callproof.order import Order
from callproof.rules.rule import Breach, Family, Rule, everything, nothing

SWALLOWED = Rule(
    "results.swallowed",
    Severity.WARNING,
    "a call fails inside a call of the layer above, which reports success",
    needs=nothing,
    inspects=everything,
)

# Asking is how a caller finds out what there is, so a refusal is the answer.
_PROBES = re.compile(
    r"zeDriverGetExtensionFunctionAddress|zes?Init(Drivers)?|clGet(Platform|Device)IDs"
    r"|clGetExtensionFunctionAddress\w*"
)


def find(order: Order) -> Iterator[Breach]:
    trace = order.trace
    failed = order.ids[trace.failed[order.ids]]
    failed = failed[trace.parent[failed] >= 0]
    callers = trace.parent[failed]
    for call in failed[trace.finished[callers] & np.logical_not(trace.failed[callers])].tolist():
        inner, outer = trace[call], trace[int(trace.parent[call])]
        if inner.api != outer.api and not _PROBES.fullmatch(inner.name):
            yield SWALLOWED.broken(
                f"{inner.name} fails with {inner.result}, and {outer.name} reports success",
                (call, "fails"),
                (outer.id, "does not say so"),
            )


FAMILY = Family("results", (SWALLOWED,), find)
