"""What one run did: the calls that count, as numbers that two runs can be compared by."""

from collections.abc import Callable

import numpy as np

from callproof.api.model import Function
from callproof.differ import kinds
from callproof.differ.alignment import Numbers
from callproof.differ.handle_labels import HandleLabels
from callproof.differ.options import Options
from callproof.differ.signatures import Signature, Signatures
from callproof.pattern import select
from callproof.trace import Bools, Trace, scramble

_UR_QUEUE_INFO_EMPTY = "UR_QUEUE_INFO_EMPTY"


class Behaviour:
    """A root is an outermost call that counts. It stands for itself and all that counts in it."""

    def __init__(
        self,
        trace: Trace,
        options: Options,
        signatures: Signatures,
        hidden: Callable[[str, str], bool],
    ) -> None:
        self.trace = trace
        self.labels = HandleLabels(trace)
        self._levels = _levels(trace)
        self.is_poll = self._polls()
        self.may_wait = self.is_poll | self.having(kinds.is_wait)
        self.ends_batch = self.having(lambda function: function.name in kinds.BATCH_END)
        self.is_work = self.having(kinds.is_work) & ~self.may_wait
        by_runtime = self.having(lambda function: function.name.startswith("ur"))
        self.floats = self.having(kinds.is_deferred) & by_runtime & (not options.exact)
        """SYCL lets go of things when, and in whichever thread, it finds their work complete."""
        chosen = self._chosen(options, hidden)
        cached = self.having(kinds.is_cached) & (trace.parent >= 0) & ~trace.failed & trace.finished
        cached &= not options.exact
        counted = chosen & ~cached & ~self._idle_polls(chosen & ~cached)

        self.root = self._roots(counted)
        """For each call, the root that it lies in, or -1."""
        self.cache_fills: Numbers = np.flatnonzero(chosen & cached & self.having(kinds.fills_cache))
        """Of these, it counts only which kinds there are."""
        self.queries: Numbers = np.flatnonzero(
            counted & self.having(kinds.is_query) & ~self.is_poll
        )
        ids = np.flatnonzero(counted)
        self.signature: Numbers = np.full(len(trace), -1)
        """For each call that counts, its function, arguments and result."""
        self.signature[ids] = signatures.number(trace, ids, self.labels)
        self.gist = signatures.coarsen(self.signature, Signature.but_for_waits)
        """Calls are lined up without their wait lists, whose lengths vary with timing."""
        self.topic = signatures.coarsen(self.signature, lambda it: (it.name, it.question))
        """Calls with one topic may be the same call, changed."""

        self.calls: Numbers = ids[np.argsort(trace.thread[ids], kind="stable")]
        """Those that count, thread by thread, so that each root is followed by its own."""
        starts = np.flatnonzero(self.root[self.calls] == self.calls)
        self.roots: Numbers = self.calls[starts]
        self._spans = np.zeros((len(trace), 2), dtype=np.int64)
        self._spans[self.roots, 0] = starts
        self._spans[self.roots, 1] = np.append(starts[1:], len(self.calls))[: len(starts)]
        self.whole: Numbers = np.zeros(len(trace), dtype=np.int64)
        """For each root, a digest of its signature and of those inside it."""
        self.whole[self.roots] = _digests(self.signature[self.calls], starts)

    def threads(self) -> list[Numbers]:
        """The roots of each thread that has any, bar those that float."""
        return self.trace.by_thread(self.roots[~self.floats[self.roots]])

    def family(self, root: int | None) -> Numbers:
        """The root, and the calls inside it that count."""
        start, end = (0, 0) if root is None else self._spans[root]
        return self.calls[start:end]

    def function(self, call: int) -> Function:
        return self.trace[call].function

    def having(self, test: Callable[[Function], bool]) -> Bools:
        table = np.array([test(traced.function) for traced in self.trace.functions], dtype=bool)
        return table[self.trace.function]

    def _polls(self) -> Bools:
        """The calls that ask whether work is complete, without waiting until it is."""
        trace = self.trace
        polls = self.having(lambda function: "polls" in function.roles)
        waits = np.flatnonzero(self.having(lambda function: "ze-host-wait" in function.roles))
        timeouts, known = trace.values(waits, "timeout")
        polls[waits] = (known & (timeouts == 0)) | (trace.status[waits] != 0)
        for index, traced in enumerate(trace.functions):
            if traced.name == "urQueueGetInfo" and traced.known:
                ids = np.flatnonzero(trace.function == index)
                empty = traced.api.types["ur_queue_info_t"].values.get(_UR_QUEUE_INFO_EMPTY)
                polls[ids] = trace.values(ids, "propName")[0] == empty
        return polls & ~trace.failed & trace.finished

    def _chosen(self, options: Options, hidden: Callable[[str, str], bool]) -> Bools:
        trace = self.trace
        ignored = np.zeros(len(trace), dtype=bool)
        for pattern in options.ignore:
            ignored[select(trace, pattern)] = True
        for level in self._levels:
            ignored[level] |= ignored[trace.parent[level]]
        wanted = [
            it.api.name in options.apis and not hidden(it.api.name, it.name)
            for it in trace.functions
        ]
        chosen: Bools = np.array(wanted, dtype=bool)[trace.function] & ~ignored
        return chosen

    def _idle_polls(self, chosen: Bools) -> Bools:
        """A poll counts only if it did something more, such as submit an open batch."""
        busy = chosen & ~self.is_poll & ~self.having(kinds.is_query)
        for level in reversed(self._levels):
            busy[self.trace.parent[level[busy[level]]]] = True
        idle = self.is_poll & ~busy
        for level in self._levels:
            idle[level] |= idle[self.trace.parent[level]]
        return idle

    def _roots(self, counted: Bools) -> Numbers:
        root = np.where(counted, np.arange(len(counted)), -1)
        for level in self._levels:
            outer = root[self.trace.parent[level]]
            root[level] = np.where(outer >= 0, outer, root[level])
        return root


def _levels(trace: Trace) -> list[Numbers]:
    """The nested calls, by depth."""
    nested = np.flatnonzero(trace.parent >= 0)
    nested = nested[np.argsort(trace.depth[nested], kind="stable")]
    return np.split(nested, np.flatnonzero(np.diff(trace.depth[nested])) + 1)


def _digests(signatures: Numbers, starts: Numbers) -> Numbers:
    """A number for each stretch that begins at one of `starts`, which depends on its order."""
    if not len(starts):
        return starts
    positions = np.arange(len(signatures)) - np.repeat(
        starts, np.diff(starts, append=len(signatures))
    )
    return np.add.reduceat(scramble(scramble(signatures + 1) + positions), starts)
