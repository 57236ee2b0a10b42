"""What one run did: the calls that count, as numbers that two runs can be compared by."""

from collections.abc import Callable

import numpy as np

from callproof.api.semantics import Action, CommandKind, Semantics, Trait
from callproof.differ.handle_labels import HandleLabels
from callproof.differ.options import Options
from callproof.differ.signatures import Signature, Signatures
from callproof.pattern import select
from callproof.trace import Bools, Ints, Trace, scramble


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
        self.may_wait = self.is_poll | self.having(is_wait)
        self.ends_batch = self.having(Trait.ENDS_BATCH)
        self.is_work = self.having(lambda row: row.schedules) & ~self.may_wait
        self.floats = self.having(Trait.DEFERRED) & self.in_api("ur") & (not options.exact)
        """SYCL lets go of things when, and in whichever thread, it finds their work complete."""
        chosen = self._chosen(options, hidden)
        cached = (
            self.having(Trait.CACHED)
            & (trace.parent[:] >= 0)
            & ~trace.failed[:]
            & trace.finished[:]
        )
        cached &= not options.exact
        counted = chosen & ~cached & ~self._idle_polls(chosen & ~cached)

        self.root = self._roots(counted)
        """For each call, the root that it lies in, or -1."""
        makes = self.having(lambda row: "creates" in row.uses or "allocates" in row.uses)
        self.cache_fills: Ints = np.flatnonzero(chosen & cached & makes)
        """How many objects an adapter caches is timing, so only their kinds are compared."""
        self.queries: Ints = np.flatnonzero(counted & self.having(Trait.QUERY) & ~self.is_poll)
        ids = np.flatnonzero(counted)
        self.signature: Ints = np.full(len(trace), -1)
        """For each call that counts, its function, arguments and result."""
        self.signature[ids] = signatures.number(trace, ids, self.labels)
        self.gist = signatures.coarsen(self.signature, Signature.but_for_waits)
        """Calls are lined up without their wait lists, whose lengths vary with timing."""
        self.topic = signatures.coarsen(self.signature, lambda it: (it.name, it.question))
        """Calls with one topic may be the same call, changed."""

        self.calls: Ints = ids[np.argsort(trace.thread[ids], kind="stable")]
        """Those that count, thread by thread, so that each root is followed by its own."""
        starts = np.flatnonzero(self.root[self.calls] == self.calls)
        self.roots: Ints = self.calls[starts]
        self._spans = np.zeros((len(trace), 2), dtype=np.int64)
        self._spans[self.roots, 0] = starts
        self._spans[self.roots, 1] = np.append(starts[1:], len(self.calls))[: len(starts)]
        self.whole: Ints = np.zeros(len(trace), dtype=np.int64)
        """For each root, a digest of its signature and of those inside it."""
        self.whole[self.roots] = _digests(self.signature[self.calls], starts)

    def threads(self) -> list[Ints]:
        """The roots of each thread that has any, bar those that float."""
        return self.trace.by_thread(self.roots[~self.floats[self.roots]])

    def family(self, root: int | None) -> Ints:
        """The root, and the calls inside it that count."""
        start, end = (0, 0) if root is None else self._spans[root]
        return self.calls[start:end]

    def in_api(self, api: str) -> Bools:
        table = np.array([traced.api.name == api for traced in self.trace.functions], dtype=bool)
        return table[self.trace.function[:]]

    def having(self, test: Trait | Callable[[Semantics], bool]) -> Bools:
        rows = (traced.row for traced in self.trace.functions)
        table = [row.has(test) if isinstance(test, Trait) else test(row) for row in rows]
        return np.array(table, dtype=bool)[self.trace.function[:]]

    def _polls(self) -> Bools:
        """The calls that ask whether work is complete, without waiting until it is."""
        trace = self.trace
        polls = self.having(lambda row: row.action is Action.POLL)
        waits = np.flatnonzero(self.having(lambda row: "timeout" in row.uses))
        timeouts, known = trace.values(waits, "timeout")
        polls[waits] = (known & (timeouts == 0)) | (trace.status[waits] != 0)
        for index, traced in enumerate(trace.functions):
            row = traced.row
            if row.action is Action.POLL_TARGET and row.question and traced.known:
                ids = np.flatnonzero(trace.function[:] == index)
                polls[ids] = trace.values(ids, row.uses["query"])[0] == row.question.asked
        return polls & ~trace.failed[:] & trace.finished[:]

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
        chosen: Bools = np.array(wanted, dtype=bool)[trace.function[:]] & ~ignored
        return chosen

    def _idle_polls(self, chosen: Bools) -> Bools:
        """A poll counts only if it did something more, such as submit an open batch."""
        busy = chosen & ~self.is_poll & ~self.having(Trait.QUERY)
        for level in reversed(self._levels):
            busy[self.trace.parent[level[busy[level]]]] = True
        idle = self.is_poll & ~busy
        for level in self._levels:
            idle[level] |= idle[self.trace.parent[level]]
        return idle

    def _roots(self, counted: Bools) -> Ints:
        root = np.where(counted, np.arange(len(counted)), -1)
        for level in self._levels:
            outer = root[self.trace.parent[level]]
            root[level] = np.where(outer >= 0, outer, root[level])
        return root


def is_wait(row: Semantics) -> bool:
    """On the host, or as a command that does nothing else."""
    return row.blocks_host or (row.kind is CommandKind.WAIT and not row.has(Trait.WAITS_OUTSIDE))


def _levels(trace: Trace) -> list[Ints]:
    """The nested calls, by depth."""
    nested = np.flatnonzero(trace.parent[:] >= 0)
    nested = nested[np.argsort(trace.depth[nested], kind="stable")]
    return np.split(nested, np.flatnonzero(np.diff(trace.depth[nested])) + 1)


def _digests(signatures: Ints, starts: Ints) -> Ints:
    """A number for each stretch that begins at one of `starts`, which depends on its order."""
    if not len(starts):
        return starts
    positions = np.arange(len(signatures)) - np.repeat(
        starts, np.diff(starts, append=len(signatures))
    )
    return np.add.reduceat(scramble(scramble(signatures + 1) + positions), starts)
