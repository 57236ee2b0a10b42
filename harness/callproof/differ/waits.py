"""Telling a wait that was left out because its work was complete from one that was lost."""

from collections import defaultdict
from functools import cached_property

from callproof.differ.alignment import Numbers
from callproof.differ.behaviour import Behaviour
from callproof.order import Kind, Order, Step


class Waits:
    """What each outermost call of one run gave the device, and what it waited for."""

    def __init__(self, run: Behaviour) -> None:
        self._run = run

    @cached_property
    def _steps(self) -> dict[int, list[Step]]:
        by_root = defaultdict(list)
        root = self._run.root.tolist()
        for order in Order.of(self._run.trace):
            for step in order.device.steps:
                by_root[root[step.call]].append(step)
        return by_root

    def awaited(self, root: int) -> dict[int, bool] | None:
        """The other calls whose work `root` waits for, and whether that was known to be done.

        None if it waits for something that the trace does not show.
        """
        run = self._run
        if run.trace.info.only or run.trace.info.skip or not self._steps:
            return None
        found: dict[int, bool] = {}
        for step in self._steps.get(root, ()):
            if None in step.sources:
                return None
            on_host = step.operation.kind is Kind.HOST
            for source in step.predecessors() if on_host else filter(None, step.sources):
                done = source.done <= run.trace.start[step.call]
                producer = int(run.root[source.call])
                found[producer] = found.get(producer, True) and bool(done)
        return found

    def had_seen(self, producer: int, root: int) -> bool:
        """Whether `root` knew, without blocking, that the work of `producer` was complete."""
        run = self._run
        begin, end = run.trace.start[root], run.trace.end[root]
        return all(
            step.done <= begin
            or (step.done <= end and step.witness is not None and run.is_poll[step.witness])
            for step in self._steps.get(producer, ())
            if step.operation.kind is not Kind.HOST
        )


def is_timing(
    waiting: Waits, root: int, other: Waits, other_root: int | None, partners: Numbers
) -> bool:
    """Whether `root` waits for more than its partner only where one of the runs knew better.

    `other_root` is the partner, or where the other run stood if there is none. `partners` maps
    the outermost calls of the waiting run to those of the other.
    """
    awaited = waiting.awaited(root)
    if awaited is None:
        return False
    if all(awaited.values()):
        return True
    if other_root is None:
        return False
    pending = {int(partners[call]) if call >= 0 else -1 for call in awaited if not awaited[call]}
    spared = pending - (other.awaited(other_root) or {}).keys()
    if not spared:
        return any(awaited.values())
    return all(call >= 0 and other.had_seen(call, other_root) for call in spared)
