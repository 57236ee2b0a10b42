"""Telling a wait that was left out because its work was complete from one that was lost."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from callproof.api.semantics import Action, Aspect
from callproof.differ.behaviour import Behaviour
from callproof.differ.pending_work import PendingWork
from callproof.objects import Objects
from callproof.order import CommandKind, Order, Step
from callproof.trace import Coverage, Handle, Ints

_LONG_TRACE = 100_000
"""Calls. For fewer, the exact model is quick enough to be asked about every wait."""


class RootWaits:
    """What each root of one run gave the device, and what it waited for."""

    def __init__(self, run: Behaviour) -> None:
        self.run = run
        self.pending = PendingWork(run)

    @property
    def is_modelled(self) -> bool:
        return "_steps" in vars(self)

    def awaited(self, root: int) -> dict[int, bool] | None:
        """The roots whose work `root` waits for, and whether that was known to be complete.

        None if it waits for something that the trace does not show.
        """
        run = self.run
        if Coverage.of(run.trace).hides_functions or not self._steps:
            return None
        found: dict[int, bool] = {}
        for step in self._steps.get(root, ()):
            if run.is_poll[step.call]:
                continue
            if None in step.sources or len(step.sources) < len(step.operation.waits):
                return None
            on_host = step.operation.kind is CommandKind.HOST
            for source in step.predecessors() if on_host else filter(None, step.sources):
                done = source.done <= run.trace.start[step.call]
                producer = int(run.root[source.call])
                found[producer] = found.get(producer, True) and bool(done)
        return found

    def had_seen(self, producer: int, root: int) -> bool:
        """Whether `root` knew, without blocking, that the work of `producer` was complete."""
        run = self.run
        return all(
            step.witness is not None
            and step.done <= run.trace.end[root]
            and (run.root[step.witness] != root or self._was_polled(step))
            for step in self._commands(producer)
        )

    def saw_somewhere(self, producer: int, topic: int) -> bool:
        """Whether a poll, or a root with this topic, made sure of that work."""
        run = self.run
        return producer in self._named_in_waits or all(
            self._was_polled(step)
            or (step.witness is not None and run.topic[run.root[step.witness]] == topic)
            for step in self._commands(producer)
        )

    def repeats_itself(self, root: int) -> bool:
        """v1 adds its queue's last event to a wait list, even if that is on it already."""
        return any(len(set(step.sources)) < len(step.sources) for step in self._steps.get(root, ()))

    def shares_queue(self, producer: int, root: int) -> bool:
        """Whether `root` follows `producer` only as another thread happened to enqueue first."""
        run = self.run
        return (
            run.trace.thread[producer] != run.trace.thread[root]
            and run.trace[root].api == "ur"
            and run.trace.row(root).action is Action.COMMAND
            and producer not in self._named_by(np.array([root]))
        )

    def _was_polled(self, step: Step) -> bool:
        return step.witness is not None and bool(self.run.is_poll[step.witness])

    def _commands(self, root: int) -> list[Step]:
        steps = [s for s in self._steps.get(root, ()) if s.operation.kind is not CommandKind.HOST]
        # The end of a submission is seen later than the end of the commands in it.
        return [
            s for s in steps if s.operation.kind not in (CommandKind.OPENING, CommandKind.CLOSING)
        ] or steps

    @cached_property
    def _steps(self) -> dict[int, list[Step]]:
        by_root = defaultdict(list)
        root = self.run.root.tolist()
        for process in range(len(self.run.trace.processes)):
            for step in Order(self.run.trace, process, Aspect.DEVICE_ORDER).whole():
                by_root[root[step.call]].append(step)
        return by_root

    @cached_property
    def _named_in_waits(self) -> set[int | None]:
        """The calls whose events `urEventWait` was given, be it that no driver wait followed."""
        return self._named_by(self.run.trace.doing(Action.WAIT_EVENTS))

    def _named_by(self, calls: Ints) -> set[int | None]:
        objects = Objects.of(self.run.trace)
        rows, events = self.run.trace.elements(calls, "phEventWaitList")
        pairs = zip(calls[rows].tolist(), events.tolist(), strict=True)
        named = ((call, objects.at(call, Handle(it, "ur_event_handle_t"))) for call, it in pairs)
        return {max((c for c in it.returned_by if c < call), default=None) for call, it in named}


def is_timing(
    waiting: RootWaits, root: int, other: RootWaits, other_root: int | None, partners: Ints
) -> bool:
    """Whether `root` waits for more than its partner only where one of the runs knew better.

    `other_root` is the partner, or where the other run stood if there is none. `partners` maps
    the roots of the waiting run to those of the other.
    """
    if other_root is not None and _is_plainly_lost(waiting, root, other, other_root, partners):
        return False
    awaited = waiting.awaited(root)
    if awaited is None:
        return False
    awaited = {call: done or waiting.shares_queue(call, root) for call, done in awaited.items()}
    if all(awaited.values()):
        return True
    pending = {int(partners[call]) if call >= 0 else -1 for call in awaited if not awaited[call]}
    is_partner = other_root is not None and partners[root] == other_root
    if other_root is not None and _are_alike(waiting, root, other, other_root):
        pending -= (other.awaited(other_root) or {}).keys()
    if not pending:
        return not is_partner or any(awaited.values()) or waiting.repeats_itself(root)
    threads = other.run.trace.thread[:]

    def is_spared_rightly(producer: int) -> bool:
        if other_root is not None and other.had_seen(producer, other_root):
            return True
        if other_root is not None and threads[other_root] == threads[producer]:
            return False
        # Between threads, what had happened by then is a matter of interleaving.
        if is_partner and producer > partners[root]:
            return True
        run = waiting.run
        return bool(run.may_wait[root]) and other.saw_somewhere(producer, run.topic[root])

    return all(producer >= 0 and is_spared_rightly(producer) for producer in pending)


def _are_alike(waiting: RootWaits, root: int, other: RootWaits, other_root: int) -> bool:
    """True of partners, and where either of two like waits in a row could have been one."""
    return bool(waiting.run.topic[root] == other.run.topic[other_root])


def _is_plainly_lost(
    waiting: RootWaits, root: int, other: RootWaits, other_root: int, partners: Ints
) -> bool:
    if len(waiting.run.trace) < _LONG_TRACE or (waiting.is_modelled and other.is_modelled):
        return False
    pending = {int(partners[call]) for call in waiting.pending.awaited(root) if call >= 0}
    if _are_alike(waiting, root, other, other_root):
        pending -= other.pending.awaited(other_root)
    return any(call < 0 or other.pending.is_unseen(call, other_root) for call in pending)
