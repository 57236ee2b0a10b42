"""Which calls count, and what else a comparison must know of each: a few bits for every call."""

from collections.abc import Callable
from enum import IntFlag, auto

import numpy as np

from callproof.api.semantics import Action, CommandKind, Semantics, Trait
from callproof.differ.compact import Lookup
from callproof.differ.options import Options
from callproof.pattern import select
from callproof.trace import Bools, Ints, Trace, TracedFunction


class CallBit(IntFlag):
    POLL = auto()
    """It asks whether work is complete, without waiting until it is."""
    WAIT = auto()
    SCHEDULES = auto()
    ENDS_BATCH = auto()
    QUERY = auto()
    MAKES = auto()
    FREES = auto()
    FLOATS = auto()
    """SYCL lets go of things when, and in whichever thread, it finds their work complete."""
    CACHED = auto()
    UNWANTED = auto()
    IGNORED = auto()
    BUSY = auto()
    """It is, or has inside it, a call that counts and is neither a poll nor a query."""
    IDLE = auto()
    """A poll counts only if it did something more, such as submit an open batch."""
    ZERO_STATUS = auto()


LEFT_OUT = CallBit.UNWANTED | CallBit.IGNORED


class CallBits:
    """Whether a poll is idle shows only in later calls, so all blocks are read before `counted`."""

    def __init__(self, trace: Trace, options: Options, hidden: Callable[[str, str], bool]) -> None:
        self._trace = trace
        self._bits = np.zeros(len(trace), np.uint16)
        self._by_function = np.array(
            [_of_function(it, options, hidden) for it in trace.functions], np.uint16
        )
        for block in trace.blocks(range(len(trace))):
            for pattern in options.ignore:
                self._set(select(trace, pattern, block), CallBit.IGNORED)
            self._read(np.arange(block.start, block.stop))

    def having(self, any_of: CallBit, but_not: CallBit = CallBit(0)) -> Lookup:  # noqa: B008
        every = np.arange(1 << len(CallBit))
        return Lookup((every & any_of != 0) & (every & but_not == 0), self._bits)

    def counted(self, ids: Ints) -> Ints:
        """Those that count, of the next block's calls."""
        self._set(ids[self._has(ids, CallBit.POLL) & ~self._has(ids, CallBit.BUSY)], CallBit.IDLE)
        self._hand_down(ids, CallBit.IDLE)
        return np.extract(~self._has(ids, LEFT_OUT | CallBit.CACHED | CallBit.IDLE), ids)

    def _read(self, ids: Ints) -> None:
        trace = self._trace
        self._bits[ids] |= self._by_function[trace.function[ids]]
        self._set(ids[trace.status[ids] == 0], CallBit.ZERO_STATUS)
        went_well = trace.finished[ids] & ~trace.failed[ids]
        self._set(ids[_polls(trace, ids) & went_well], CallBit.POLL)
        self._bits[ids[~went_well | (trace.parent[ids] < 0)]] &= ~np.uint16(CallBit.CACHED)
        self._hand_down(ids, CallBit.IGNORED)
        busy = ids[~self._has(ids, LEFT_OUT | CallBit.CACHED | CallBit.POLL | CallBit.QUERY)]
        while len(busy):
            self._set(busy, CallBit.BUSY)
            busy = trace.parent[busy]
            busy = busy[(busy >= 0) & ~self._has(busy, CallBit.BUSY)]

    def _hand_down(self, ids: Ints, bit: CallBit) -> None:
        for level, parents in levels(self._trace, ids):
            self._set(level[self._has(parents, bit)], bit)

    def _has(self, ids: Ints, any_of: CallBit) -> Bools:
        found: Bools = self._bits[ids] & np.uint16(any_of) != 0
        return found

    def _set(self, ids: Ints, bit: CallBit) -> None:
        self._bits[ids] |= np.uint16(bit)


def is_wait(row: Semantics) -> bool:
    """On the host, or as a command that does nothing else."""
    return row.blocks_host or (row.kind is CommandKind.WAIT and not row.has(Trait.WAITS_OUTSIDE))


def levels(trace: Trace, ids: Ints) -> list[tuple[Ints, Ints]]:
    """Those that are nested, by depth, and their parents."""
    nested = ids[trace.parent[ids] >= 0]
    nested = nested[np.argsort(trace.depth[nested], kind="stable")]
    by_depth = np.split(nested, np.flatnonzero(np.diff(trace.depth[nested])) + 1)
    return [(it, trace.parent[it]) for it in by_depth]


def _of_function(
    traced: TracedFunction, options: Options, hidden: Callable[[str, str], bool]
) -> int:
    row, api = traced.row, traced.api.name
    applies = {
        CallBit.WAIT: is_wait(row),
        CallBit.SCHEDULES: row.schedules,
        CallBit.ENDS_BATCH: row.has(Trait.ENDS_BATCH),
        CallBit.QUERY: row.has(Trait.QUERY),
        CallBit.MAKES: "creates" in row.uses or "allocates" in row.uses,
        CallBit.FREES: "frees" in row.uses,
        CallBit.FLOATS: row.has(Trait.DEFERRED) and api == "ur" and not options.exact,
        CallBit.CACHED: row.has(Trait.CACHED) and not options.exact,
        CallBit.UNWANTED: api not in options.apis or hidden(api, traced.name),
    }
    return sum(bit for bit in applies if applies[bit])


def _polls(trace: Trace, ids: Ints) -> Bools:
    functions, polls = trace.function[ids], np.zeros(len(ids), bool)
    for index in np.flatnonzero(np.bincount(functions)).tolist():
        traced, own = trace.functions[index], functions == index
        row = traced.row
        if row.action is Action.POLL_TARGET and row.question and traced.known:
            polls[own] = trace.values(ids[own], row.uses["query"])[0] == row.question.asked
        elif "timeout" in row.uses:
            timeouts, known = trace.values(ids[own], "timeout")
            polls[own] = (known & (timeouts == 0)) | (trace.status[ids[own]] != 0)
        elif row.action is Action.POLL:
            polls[own] = True
    return polls
