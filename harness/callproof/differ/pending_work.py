"""A quick look at the work submitted since the host last saw any complete.

It settles the plainly lost waits of a long trace without the whole model of the device's order.
"""

from functools import cached_property

import numpy as np

from callproof.differ.alignment import Numbers
from callproof.differ.behaviour import Behaviour
from callproof.trace import Words

_LISTS = ("hCommandList", "hCommandListImmediate", "hCommandQueue")


class PendingWork:
    def __init__(self, run: Behaviour) -> None:
        self._run = run

    def is_unseen(self, producer: int, root: int) -> bool:
        """Whether nothing from `producer` to the end of `root` can have told of any completion."""
        last = self._run.family(root)[-1]
        same_thread = self._run.trace.thread[producer] == self._run.trace.thread[root]
        return bool(same_thread and self._last_news(last + 1) < producer < root)

    def awaited(self, root: int) -> set[int]:
        """The roots with such work that the Level Zero calls of `root` wait for."""
        run, trace = self._run, self._run.trace
        events: set[int] = set()
        cmdlists: set[int] = set()
        for call in run.family(root).tolist():
            function = run.function(call)
            if "ze-host-wait" in function.roles:
                cmdlists |= set(self._handles([call], _LISTS).tolist())
                events |= set(self._handles([call], ("hEvent",)).tolist())
            elif function.name.startswith("ze") and "waits" in function.uses:
                events |= set(trace.elements([call], function.uses["waits"])[1].tolist())
        window = np.searchsorted(self._work, (self._last_news(root), root))
        work = self._work[slice(*window)]
        on_cmdlist = work[
            np.isin(self._handles(work, _LISTS), np.array([*cmdlists - {0}], np.uint64))
        ]
        signals = self._handles(work, ("hSignalEvent",))
        named = work[np.isin(signals, np.array([*events - {0}], np.uint64))]
        return {*run.root[named].tolist(), *run.root[on_cmdlist[-1:]].tolist()}

    def _handles(self, calls: Numbers | list[int], params: tuple[str, ...]) -> Words:
        """For each call, whichever of `params` it has, or 0."""
        found: Words = np.max([self._run.trace.values(calls, it)[0] for it in params], axis=0)
        return found

    def _last_news(self, call: int) -> int:
        return int(self._news[np.searchsorted(self._news, call) - 1])

    @cached_property
    def _news(self) -> Numbers:
        run = self._run
        tells = run.may_wait | run.having(lambda function: "frees" in function.uses)
        return np.append(-1, np.flatnonzero(tells & (run.trace.status == 0)))

    @cached_property
    def _work(self) -> Numbers:
        run = self._run
        gives = run.having(lambda it: bool({"ze-append", "ze-submit"} & it.roles))
        return np.flatnonzero(gives & ~run.trace.failed)
