"""A quick look at the work submitted since the host last saw any complete.

It settles the plainly lost waits of a long trace without the whole model of the device's order.
"""

from functools import cached_property

import numpy as np

from callproof.api.semantics import Action, Part
from callproof.differ.behaviour import Behaviour
from callproof.objects.parts import occurrences, playing
from callproof.trace import Ints, Words


class PendingWork:
    def __init__(self, run: Behaviour) -> None:
        self._run = run
        self._blocks_host = run.having(lambda row: row.blocks_host)
        self._in_level_zero = run.in_api("ze")

    def is_unseen(self, producer: int, root: int) -> bool:
        """Whether nothing from `producer` to the end of `root` can have told of any completion."""
        last = self._run.family(root)[-1]
        same_thread = self._run.trace.thread[producer] == self._run.trace.thread[root]
        return bool(same_thread and self._last_news(last + 1) < producer < root)

    def awaited(self, root: int) -> set[int]:
        """The roots with such work that the Level Zero calls of `root` wait for."""
        run = self._run
        calls = run.family(root)
        on_host = calls[self._blocks_host[calls]]
        events = np.append(self._handles(on_host, "event")[1], self._handles(calls, "waits")[1])
        window = np.searchsorted(self._work, (self._last_news(root), root))
        work = self._work[slice(*window)]
        given, targets = self._handles(work, "target")
        queued = np.sort(given[np.isin(targets, self._handles(on_host, "target")[1])])
        signalling, signals = self._handles(work, "signals")
        return set(run.root[np.append(signalling[np.isin(signals, events)], queued[-1:])].tolist())

    def _handles(self, calls: Ints, part: Part) -> tuple[Ints, Words]:
        calls = calls[self._in_level_zero[calls]]
        return occurrences(self._run.trace, playing(part), calls)

    def _last_news(self, call: int) -> int:
        return int(self._news[np.searchsorted(self._news, call) - 1])

    @cached_property
    def _news(self) -> Ints:
        run = self._run
        tells = run.may_wait | run.having(lambda row: "frees" in row.uses)
        return np.append(-1, np.flatnonzero(tells & (run.trace.status[:] == 0)))

    @cached_property
    def _work(self) -> Ints:
        run = self._run
        gives = run.having(lambda row: row.action in (Action.COMMAND, Action.SUBMIT))
        return np.flatnonzero(gives & self._in_level_zero & ~run.trace.failed[:])
