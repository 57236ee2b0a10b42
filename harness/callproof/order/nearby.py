"""The steps around a few calls, still linked, out of a trace that may be too long to keep."""

from collections.abc import Collection
from dataclasses import dataclass

from callproof.order.entities import Step
from callproof.order.model import Order
from callproof.order.ur_dependencies import UrOperation
from callproof.trace import NEVER, Trace

KEPT_CALLS = 20_000
"""Before each of them."""


@dataclass
class Nearby:
    order: Order
    steps: list[Step]
    """Those that the calls, or calls inside them, appended or submitted."""
    ur_ops: dict[int, UrOperation]

    def under(self, call: int) -> list[Step]:
        trace = self.order.trace
        return [
            s for s in self.steps if inside(trace, s.call, call) or inside(trace, s.submitter, call)
        ]


def nearby(trace: Trace, calls: Collection[int], watched: Collection[int] = ()) -> Nearby:
    """The calls are all of one process."""
    found = Nearby(Order(trace, trace.process.item(min(calls)), watched=watched), [], {})
    spans = [range(call, trace.nested_end(call)) for call in calls]
    first, last = min(calls), max(it.stop for it in spans)

    def keep(call: int) -> bool:
        return first - KEPT_CALLS <= call < last and any(
            it.start - KEPT_CALLS <= call < it.stop for it in spans
        )

    def concerns(call: int | None) -> bool:
        if call is None or not first <= call < last:
            return False
        return any(call in it and inside(trace, call, it.start) for it in spans)

    order, steps = found.order, dict[Step, None]()
    for _ in order.pauses(keep):
        scheduler = order.device.scheduler
        if order.until > first:
            steps |= {it: None for it in scheduler.prepared if concerns(it.call)}
            steps |= {it: None for it in scheduler.submitted if concerns(it.submitter)}
            found.ur_ops |= {it.call: it for it in order.runtime.settled if concerns(it.call)}
        # Nothing later changes the story of work that the host has seen complete.
        over = steps and all(it.done != NEVER and not it.operation.recorded for it in steps)
        if over and order.until >= last and not order.runtime.unsettled:
            break
    found.steps += steps
    return found


def inside(trace: Trace, inner: int | None, outer: int) -> bool:
    """Whether it is that call, or is nested in it."""
    return inner is not None and inner >= outer and outer in trace.with_enclosing(inner)
