"""Find the polls and loops among calls that follow each other on one thread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import Function
from callproof.api.semantics import Action, Trait
from callproof.report.selection import region_sums, with_enclosing_calls
from callproof.trace import Ints, Trace


class Rank(IntEnum):
    """Rounds of a loop may differ in their calls of lower rank, which vary with timing."""

    QUERY = 0
    CLEANUP = 1
    WORK = 2


_CLEANUP_PARTS = {"retains", "releases", "destroys", "frees"}
_FUNCTION_BITS = 16
_MIN_ROUNDS = 6
_MAX_PERIOD = 400
_WINDOW = 4 * _MIN_ROUNDS * _MAX_PERIOD
# Spelt as characters, signatures can be searched for repeats by the regular expression engine.
_LOOP = re.compile(rf"(.{{1,{_MAX_PERIOD}}}?)\1{{{_MIN_ROUNDS - 1}}}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Fold:
    """The calls between the first and the last round of a loop."""

    calls: Ints
    kept: Ints
    """The calls of the first and the last round."""
    rounds: int
    rank: Rank


@dataclass(frozen=True)
class Folder:
    """Both columns are by call id. Calls with equal signatures count as the same."""

    signatures: Ints
    ranks: NDArray[np.int8]

    def fold(self, calls: Ints, rank: Rank = Rank.WORK) -> Iterator[int | Fold]:
        """Yield each call, but a `Fold` for the middle of a loop. Works as it is consumed."""
        if len(calls) < _MIN_ROUNDS:
            yield from calls.tolist()
        elif rank == Rank.QUERY:
            yield int(calls[0])
            yield Fold(calls[1:-1], calls[[0, -1]], len(calls) - 2, rank)
            yield int(calls[-1])
        else:
            yield from self._fold_loops(calls, rank)

    def _fold_loops(self, calls: Ints, rank: Rank) -> Iterator[int | Fold]:
        steps = np.flatnonzero(self.ranks[calls] == rank)
        finder, lower = _LoopFinder(self.signatures[calls[steps]]), Rank(rank - 1)
        step = done = 0
        while step < len(steps):
            first = int(steps[step])
            yield from self.fold(calls[done:first], lower)
            if loop := finder.loop_at(step):
                period, rounds = loop
                second, last = steps[step + period], steps[step + (rounds - 1) * period]
                step += rounds * period
                done = int(steps[step - 1]) + 1
                kept = calls[first:second], calls[last:done]
                yield from self.fold(kept[0], rank)
                yield Fold(calls[second:last], np.concatenate(kept), rounds - 2, rank)
                yield from self.fold(kept[1], rank)
            else:
                yield int(calls[first])
                step, done = step + 1, first + 1
        yield from self.fold(calls[done:], lower)


def folder_for(trace: Trace, keep_answers: bool) -> Folder:
    """Calls are the same if their function and regions are, and whether all went well in them."""
    signatures = trace.function[:].astype(np.int64)
    ranks = np.array([rank_of(it.function, keep_answers) for it in trace.functions], np.int8)
    ranks = ranks.take(trace.function[:])
    if trace.regions:
        weights = {it.name: crc32(it.name.encode(errors="replace")) + 1 for it in trace.regions}
        signatures += region_sums(trace, weights) << _FUNCTION_BITS + 2
    for bit, calls in enumerate((trace.failed[:], ~trace.finished[:]), start=_FUNCTION_BITS):
        troubled = np.flatnonzero(with_enclosing_calls(trace, calls))
        signatures[troubled] |= 1 << bit
        ranks[troubled] = Rank.WORK
    return Folder(signatures, ranks)


def rank_of(function: Function, keep_answers: bool = False) -> Rank:
    row = function.semantics
    if row.action is Action.POLL:
        return Rank.QUERY
    if row.has(Trait.QUERY) or row.has(Trait.BOOKKEEPING):
        return Rank.CLEANUP if keep_answers else Rank.QUERY
    return Rank.WORK if _CLEANUP_PARTS.isdisjoint(function.uses) else Rank.CLEANUP


class _LoopFinder:
    """Looks for loops at positions that only grow."""

    def __init__(self, signatures: Ints) -> None:
        self._signatures = signatures
        self._text = ""
        self._text_start = self._text_good_until = 0

    def loop_at(self, start: int) -> tuple[int, int] | None:
        """The period and the number of rounds of the tightest loop that begins here."""
        if start >= self._text_good_until:
            _, letters = np.unique(self._signatures[start : start + _WINDOW], return_inverse=True)
            self._text = "".join(map(chr, letters.tolist()))
            self._text_start = start
            self._text_good_until = start + _WINDOW - _MIN_ROUNDS * _MAX_PERIOD
        match = _LOOP.match(self._text, start - self._text_start)
        if match is None:
            return None
        period = len(match[1])
        return period, self._periodic_length(start, period) // period

    def _periodic_length(self, start: int, period: int) -> int:
        rest, size = self._signatures[start:], _MIN_ROUNDS * period
        while True:
            size *= 4
            ahead = rest[:size]
            differs = ahead[period:] != ahead[:-period]
            if differs.any():
                return period + int(differs.argmax())
            if size >= len(rest):
                return len(rest)
