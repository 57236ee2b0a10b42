"""Judging the host's waits by the work that it has seen complete.

All waits of one function look alike, so lining them up cannot tell which one is missing, or that
one is now for another queue. A wait is lost if the other run has not seen its work complete by
the same point: the same place in the row of waits between the same two calls.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import Numbers, between
from callproof.differ.difference import Altered, Change, Edit
from callproof.differ.edits import Divergences
from callproof.differ.waits import RootWaits
from callproof.trace import NEVER, Ints


class _LostWait(NamedTuple):
    wait: int
    work: int
    is_surplus: bool
    """The other run has fewer such waits there, as opposed to one for other work."""


class _WaitRow(NamedTuple):
    """The waits of one thread between two roots that have partners."""

    after: int
    until: int
    """The time at which the second root begins."""
    waits: Numbers

    @classmethod
    def of(cls, run: Behaviour, roots: Numbers, low: int, high: int | None) -> "_WaitRow":
        inside = between(roots, low + 1, len(run.trace) if high is None else high)
        until = NEVER if high is None else run.trace.start.item(high)
        return cls(low, until, inside[run.may_wait[inside] & ~run.is_poll[inside]])


class HostWaits:
    """Those of one run, held against `other`. `partners` maps its roots to those, and `back`."""

    def __init__(self, own: RootWaits, other: RootWaits, partners: Numbers, back: Numbers) -> None:
        self.own, self.other, self.partners, self._back = own, other, partners, back

    @property
    def can_tell(self) -> bool:
        """The model of a long trace is not built for this alone."""
        own, other = self.own, self.other
        is_affordable = own.is_modelled or other.is_modelled or (own.is_short and other.is_short)
        return is_affordable and own.is_sure and other.is_sure

    def is_made_up_for(self, wait: int) -> bool:
        """Whether the other run learnt in time of all that this wait was the first to see."""
        if not (self.own.run.trace.row(wait).blocks_host and self.can_tell):
            return False
        awaited = self.own.awaited(wait)
        if awaited is None or not awaited.get(-1, True):  # that work is left out of the comparison
            return False
        return all(self._is_late(wait, it) is False for it in self.own.first_seen_by(wait))

    def lost(self) -> Iterator[_LostWait]:
        for wait in self._suspects().tolist() if self.can_tell else ():
            work = (it for it in self.own.blocked_on(wait) if self._is_late(wait, it))
            if (latest := next(work, None)) is not None:
                yield _LostWait(wait, latest, self._surplus(wait) > 0)

    def _suspects(self) -> Ints:
        """The waits that do not block on just the same work as their partners."""
        waits, work = self.own.sightings.blocked_on.columns()
        other_waits, other_work = self.other.sightings.blocked_on.columns()
        partners = self.partners[waits].astype(np.int64)
        own, others = partners << 32 | self.partners[work], other_waits << 32 | other_work
        differs = ~np.isin(own, others) | np.isin(partners, other_waits[~np.isin(others, own)])
        return np.unique(waits[differs])

    def _is_late(self, wait: int, work: int) -> bool | None:
        """Whether the other run sees the work complete only later, or never. None: who knows."""
        run, other, theirs = self.own.run, self.other.run, int(self.partners[work])
        if theirs < 0 or run.may_wait[work] or self.own.seen_at(work) > run.trace.end[wait]:
            return None
        if (seen_at := self.other.seen_at(theirs)) == NEVER:
            return True
        # Between threads, what had happened by then is a matter of interleaving.
        if run.thread[work] != run.thread[wait] or not (rows := self._rows(wait)):
            return None
        row = rows[1]
        if other.thread[theirs] != other.thread[row.after] or theirs > row.after:
            return None
        if seen_at > row.until:
            return True
        blocking = (other.root(it) for it in self.other.witnesses(theirs) if not other.is_poll[it])
        return any(self._comes_later(it, wait, *rows) for it in blocking if it in row.waits)

    def _comes_later(self, theirs: int, wait: int, own: _WaitRow, others: _WaitRow) -> bool:
        """Of two waits in the same row. The program may read results between any two."""
        if (surplus := self._surplus(wait)) < 0:
            return False
        if any(self.own.seen_at(it) > self.own.run.trace.end[wait] for it in self._work(theirs)):
            return True
        if not surplus:
            return False
        if self.other.run.topic[theirs] != self.own.run.topic[wait]:
            return True
        earlier = [
            it for it in others.waits[others.waits < theirs].tolist() if not self._polled(it)
        ]
        return len(earlier) > len(own.waits[own.waits < wait])

    def _work(self, theirs: int) -> list[int]:
        """What a wait of the other run blocks on in its own thread, as roots of this run."""
        thread = self.other.run.thread
        same_thread = (it for it in self.other.blocked_on(theirs) if thread[it] == thread[theirs])
        return [root for it in same_thread if (root := int(self._back[it])) >= 0]

    def _polled(self, theirs: int) -> bool:
        """Whether this run had no need of that wait, since polls found its work complete."""
        witnesses = [it for work in self._work(theirs) for it in self.own.witnesses(work)]
        return bool(witnesses) and all(it >= 0 and self.own.run.is_poll[it] for it in witnesses)

    def _surplus(self, wait: int) -> int:
        """How many more such waits its row has than the other run's."""
        if not (rows := self._rows(wait)):
            return int(self.partners[wait] < 0)
        topics, other_topics = self.own.run.topic, self.other.run.topic
        own, others = topics[rows[0].waits], other_topics[rows[1].waits]
        return int(np.sum(own == topics[wait]) - np.sum(others == topics[wait]))

    def _rows(self, wait: int) -> tuple[_WaitRow, _WaitRow] | None:
        """The one that it is in, or that follows a blocking copy; and the other run's."""
        run, other, thread = self.own.run, self.other.run, int(self.own.run.thread[wait])
        anchors = self._anchors.get(thread, np.empty(0, np.int32))
        if not (place := len(between(anchors, 0, wait + 1))):
            return None
        low, high = anchors.item(place - 1), anchors.item(place) if place < len(anchors) else None
        first, last = int(self.partners[low]), None if high is None else int(self.partners[high])
        if last is not None and (last < first or other.thread[first] != other.thread[last]):
            return None
        return (
            _WaitRow.of(run, self.own.threads[thread], low, high),
            _WaitRow.of(other, self.other.threads[int(other.thread[first])], first, last),
        )

    @cached_property
    def _anchors(self) -> dict[int, Numbers]:
        """By thread, the roots that are no waits and have partners."""
        is_wait, threads = self.own.run.may_wait, self.own.threads
        return {n: it[~is_wait[it] & (self.partners[it] >= 0)] for n, it in threads.items()}


def with_lost_waits(
    changes: Iterable[Change], found: Divergences, a: HostWaits, b: HostWaits, exact: bool
) -> list[Change]:
    """`changes` with a note on those that are lost waits, and with the waits that they lack."""
    changes, in_a = list(changes), list(a.lost())
    reported = {it.wait for it in in_a}
    in_b = [it for it in b.lost() if it.is_surplus or b.partners[it.wait] not in reported]
    for side, lost, is_first in ((a, in_a, True), (b, in_b, False)):
        by_wait = {it.wait: it for it in lost}
        for index, change in enumerate(changes):
            if (root := change.before if is_first else change.after) in by_wait:
                changes[index] = replace(change, note=_note(side.own.run, by_wait[root], is_first))
        shown = {it.roots.before if is_first else it.roots.after for it in found if lost}
        # With `exact`, a surplus wait is among the changes already, if not this very one.
        hidden = (it for it in lost if it.wait not in shown and not (exact and it.is_surplus))
        changes += _changes(side, hidden, is_first)
    return changes


def _note(run: Behaviour, lost: _LostWait, is_first: bool) -> str:
    own, other = ("A", "B") if is_first else ("B", "A")
    work = f"{run.trace[lost.work].name} (call {lost.work} of {own})"
    return f"{other} goes on without having seen {work} complete"


def _changes(side: HostWaits, lost: Iterable[_LostWait], is_first: bool) -> Iterator[Change]:
    run, a_to_b = side.own.run, 1 if is_first else -1
    alike: dict[tuple[str, bool], list[_LostWait]] = {}
    for it in lost:
        alike.setdefault((run.trace[it.wait].name, it.is_surplus), []).append(it)
    for (name, is_surplus), (first, *rest) in alike.items():
        partner = int(side.partners[first.wait])
        before, after = (first.wait, None if is_surplus or partner < 0 else partner)[::a_to_b]
        if before is None or after is None:
            edit = Edit("removed" if is_first else "added", name, before=before, after=after)
        else:
            work = Altered("waits for", *(run.trace[first.work].name, "other work")[::a_to_b])
            edit = Edit("changed", name, (work,), before=before, after=after)
        note = _note(run, first, is_first)
        yield Change(name, 1 + len(rest), run.totals[name], (edit,), before, after, note)
