"""A quick look at the work submitted since the host last saw any complete.

It settles the plainly lost waits of a long trace without the whole model of the device's order.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from callproof.api.semantics import Action, Part
from callproof.differ.behaviour import Behaviour
from callproof.differ.call_bits import CallBit
from callproof.differ.compact import Numbers, all_ids, parts
from callproof.objects.parts import occurrences, playing
from callproof.trace import Ints, TracedFunction, Words

_FIRST_LOOK = 256
_LONGEST_LOOK = 1 << 16


class PendingWork:
    def __init__(self, run: Behaviour) -> None:
        self._run = run

    def is_unseen(self, producer: int, root: int) -> bool:
        """Whether nothing from `producer` to the end of `root` can have told of any completion."""
        last = int(self._run.family(root)[-1])
        same_thread = self._run.thread[producer] == self._run.thread[root]
        return bool(same_thread and self._last_news(last + 1) < producer < root)

    def awaited(self, root: int) -> set[int]:
        """The roots with such work that the Level Zero calls of `root` wait for."""
        run, trace = self._run, self._run.trace
        calls = trace.where(lambda it: it.api.name == "ze", run.family(root))
        on_host = trace.where(lambda it: it.row.blocks_host, calls)
        events = np.append(self._handles(on_host, "event")[1], self._handles(calls, "waits")[1])
        targets = self._handles(on_host, "target")[1]
        found: list[int] = []
        for work in self._work_backwards(self._last_news(root), root):
            if len(targets):
                given, handles = self._handles(work, "target")
                if len(queued := given[np.isin(handles, targets)]):
                    found.append(int(queued[-1]))
                    targets = targets[:0]
            if len(events):
                signalling, signals = self._handles(work, "signals")
                awaited = np.isin(signals, events)
                last = zip(signals[awaited].tolist(), signalling[awaited].tolist(), strict=True)
                found += dict(last).values()
                events = events[~np.isin(events, signals[awaited])]
            if not (len(events) or len(targets)):
                break
        return set(map(run.root, found))

    def _work_backwards(self, first: int, stop: int) -> Iterator[Ints]:
        """In growing stretches: what a wait is for is most often just before it."""
        trace, length = self._run.trace, _FIRST_LOOK
        while stop > max(first, 0):
            ids = np.arange(max(stop - length, first, 0), stop)
            work = trace.where(_gives_work, ids)
            yield work[~trace.failed[work]]
            stop, length = stop - length, min(8 * length, _LONGEST_LOOK)

    def _handles(self, calls: Ints, part: Part) -> tuple[Ints, Words]:
        return occurrences(self._run.trace, playing(part), calls)

    def _last_news(self, call: int) -> int:
        place = bisect_left(self._news.data, call)
        return int(self._news[place - 1]) if place else -1

    @cached_property
    def _news(self) -> Numbers:
        bits = self._run.bits
        tells, ok = (
            bits.having(CallBit.POLL | CallBit.WAIT | CallBit.FREES),
            bits.having(CallBit.ZERO_STATUS),
        )
        stretches = parts(len(self._run.trace))
        return all_ids(it.start + np.flatnonzero(tells[it] & ok[it]) for it in stretches)


def _gives_work(traced: TracedFunction) -> bool:
    return traced.api.name == "ze" and traced.row.action in (Action.COMMAND, Action.SUBMIT)
