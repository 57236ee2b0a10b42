"""Telling a wait that was left out because its work was complete from one that was lost."""

from functools import cached_property

import numpy as np

from callproof.api.semantics import Action
from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import Numbers
from callproof.differ.pending_work import PendingWork
from callproof.differ.sightings import Sightings
from callproof.objects import Objects
from callproof.trace import NEVER, Bools, Coverage, Handle, Ints

_LONG_TRACE = 100_000
"""Calls. For fewer, the exact model is quick enough to be asked about every wait."""
_CALLS_A_LOOK = 100
"""A quick look at one wait takes about as long as the model does for so many calls."""
_FEW_LOOKS = 1000


class RootWaits:
    """What each root of one run gave the device, and what it waited for."""

    def __init__(self, run: Behaviour) -> None:
        self.run = run
        self.pending = PendingWork(run)
        self.looks_left = max(len(run.trace) // _CALLS_A_LOOK, _FEW_LOOKS)

    @property
    def is_modelled(self) -> bool:
        return "sightings" in vars(self)

    @property
    def is_short(self) -> bool:
        return len(self.run.trace) < _LONG_TRACE

    @property
    def is_sure(self) -> bool:
        """Whether the model has every way in which the host learnt of the end of work."""
        coverage = Coverage.of(self.run.trace)
        lacking = coverage.hides_functions or coverage.losses or coverage.opaque
        return not lacking and self.sightings.has_steps and not self.sightings.has_doubts

    def blocked_on(self, root: int) -> list[int]:
        return sorted((it.call for it in self.sightings.blocked_on.of(root)), reverse=True)

    def first_seen_by(self, root: int) -> list[int]:
        """The roots of whose work's end it was the first to tell."""
        witnesses, producers = self._by_witness
        low, high = witnesses.searchsorted((root, root + 1))
        return list(map(int, producers[low:high]))

    @cached_property
    def _by_witness(self) -> tuple[Ints, Ints]:
        producers, calls = self.sightings.witnesses.columns()
        order = np.argsort(witnesses := self.run.roots(calls), kind="stable")
        return witnesses[order], producers[order]

    @cached_property
    def threads(self) -> dict[int, Numbers]:
        return {int(self.run.thread[it[0]]): it for it in self.run.threads}

    def seen_at(self, producer: int) -> int:
        """When the host knew all its work to be complete."""
        end = self.run.trace.end.item
        return max((NEVER if it < 0 else end(it) for it in self.witnesses(producer)), default=0)

    def named(self, root: int) -> set[int] | None:
        """The roots behind the events on a UR call's wait list. None if not all are known."""
        named = self._named_by(np.array([root]))
        return None if None in named else {it for it in named if it is not None}

    def awaited(self, root: int) -> dict[int, bool] | None:
        """The roots whose work `root` waits for, and whether that was known to be complete.

        None if it waits for something that the trace does not show.
        """
        if Coverage.of(self.run.trace).hides_functions or not self.sightings.has_steps:
            return None
        if self.sightings.waits_blindly[root]:
            return None
        found: dict[int, bool] = {}
        for producer, done in self.sightings.awaited.of(root):
            found[producer] = found.get(producer, True) and done
        return found

    def had_seen(self, producer: int, root: int) -> bool:
        """Whether `root` knew, without blocking, that the work of `producer` was complete."""
        run, end = self.run, self.run.trace.end.item
        return all(
            witness >= 0
            and end(witness) <= end(root)
            and (run.root(witness) != root or run.is_poll[witness])
            for witness in self.witnesses(producer)
        )

    def saw_somewhere(self, producer: int, topic: int) -> bool:
        """Whether a poll, or a root with this topic, made sure of that work."""
        run = self.run
        return bool(self._named_in_waits[producer]) or all(
            witness >= 0 and (run.is_poll[witness] or run.topic[run.root(witness)] == topic)
            for witness in self.witnesses(producer)
        )

    def repeats_itself(self, root: int) -> bool:
        """v1 adds its queue's last event to a wait list, even if that is on it already."""
        return bool(self.sightings.waits_twice[root])

    def shares_queue(self, producer: int, root: int) -> bool:
        """Whether `root` follows `producer` only as another thread happened to enqueue first."""
        run = self.run
        return (
            run.thread[producer] != run.thread[root]
            and run.trace[root].api == "ur"
            and run.trace.row(root).action is Action.COMMAND
            and producer not in self._named_by(np.array([root]))
        )

    def witnesses(self, root: int) -> list[int]:
        """Of its work: the end of a submission may be seen later than the commands in it."""
        facts = self.sightings.witnesses.of(root)
        return [call for call, is_aside in facts if not is_aside] or [call for call, _ in facts]

    @cached_property
    def sightings(self) -> Sightings:
        return Sightings(self.run)

    @cached_property
    def _named_in_waits(self) -> Bools:
        """The calls whose events `urEventWait` was given, be it that no driver wait followed."""
        named = np.zeros(len(self.run.trace), bool)
        for calls in self.run.trace.batches(lambda it: it.row.action is Action.WAIT_EVENTS):
            named[[it for it in self._named_by(calls) if it is not None]] = True
        return named

    def _named_by(self, calls: Ints) -> set[int | None]:
        objects = Objects.of(self.run.trace)
        rows, events = self.run.trace.elements(calls, "phEventWaitList")
        pairs = zip(calls[rows].tolist(), events.tolist(), strict=True)
        named = ((call, objects.at(call, Handle(it, "ur_event_handle_t"))) for call, it in pairs)
        return {max((c for c in it.returned_by if c < call), default=None) for call, it in named}


def is_timing(
    waiting: RootWaits, root: int, other: RootWaits, other_root: int | None, partners: Numbers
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
    threads = other.run.thread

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


def names_only_complete_work(
    waiting: RootWaits, root: int, other: RootWaits, other_root: int, partners: Numbers
) -> bool:
    """Whether the events that only `root` gives to UR are of work that the other run saw end.

    The driver's wait list need not show them: v1 leaves out what its list's order implies.
    """
    if not (other.is_modelled and other.is_sure):
        return False
    own, others = waiting.named(root), other.named(other_root)
    if own is None or others is None:
        return False
    more = {int(partners[it]) for it in own} - others
    return bool(more) and all(it >= 0 and other.had_seen(it, other_root) for it in more)


def _are_alike(waiting: RootWaits, root: int, other: RootWaits, other_root: int) -> bool:
    """True of partners, and where either of two like waits in a row could have been one."""
    return bool(waiting.run.topic[root] == other.run.topic[other_root])


def _is_plainly_lost(
    waiting: RootWaits, root: int, other: RootWaits, other_root: int, partners: Numbers
) -> bool:
    if waiting.is_short or (waiting.is_modelled and other.is_modelled):
        return False
    if not waiting.looks_left:
        return False
    waiting.looks_left -= 1
    pending = {int(partners[call]) for call in waiting.pending.awaited(root) if call >= 0}
    if _are_alike(waiting, root, other, other_root):
        pending -= other.pending.awaited(other_root)
    return any(call < 0 or other.pending.is_unseen(call, other_root) for call in pending)
