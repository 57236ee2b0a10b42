"""Find the polls and loops among calls that follow each other on one thread.

The calls are read a block at a time, as often as they are needed, so a loop may have any length.
"""

import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import Function
from callproof.api.semantics import Action, Trait
from callproof.trace import Ints


class Rank(IntEnum):
    """Rounds of a loop may differ in their calls of lower rank, which vary with timing."""

    QUERY = 0
    CLEANUP = 1
    WORK = 2


LOOKAHEAD = 1 << 18
"""A loop's first rounds must lie within this many ids, or `_PATIENCE` times those listed before."""
_PATIENCE = 7
_CLEANUP_PARTS = {"retains", "releases", "destroys", "frees"}
_MIN_ROUNDS = 6
_MAX_PERIOD = 400
_MAX_MATCH = _MIN_ROUNDS * _MAX_PERIOD
_KEPT_STEPS = 2 * _MAX_MATCH
# Spelt as characters, signatures can be searched for repeats by the regular expression engine.
_LOOP = re.compile(rf"(.{{1,{_MAX_PERIOD}}}?)\1{{{_MIN_ROUNDS - 1}}}", re.DOTALL)


class Foldables(NamedTuple):
    """Calls with equal signatures count as the same."""

    ids: Ints
    signatures: Ints
    ranks: NDArray[np.int8]

    def first(self) -> tuple[int, int] | None:
        """The id and the rank."""
        return (self.ids.item(0), self.ranks.item(0)) if len(self.ids) else None

    def take(self, rows: slice | Ints) -> "Foldables":
        return Foldables(self.ids[rows], self.signatures[rows], self.ranks[rows])

    def within(self, ids: range) -> "Foldables":
        return self.take(slice(*self.ids.searchsorted((ids.start, ids.stop)).tolist()))


class FoldSource(Protocol):
    """The calls to fold."""

    def parts(self, within: range) -> Iterator[range]:
        """Ranges of ids that have them all, each short enough to be read at once."""

    def read(self, part: range) -> Foldables: ...


@dataclass(frozen=True, slots=True)
class Fold:
    """What lies between the first and the last round of a loop."""

    hidden: range
    first: int
    last: int
    """The first call of the first round, and the last call of the last."""
    rounds: int
    rank: Rank


@dataclass(frozen=True, slots=True)
class Pause:
    """Nothing more comes before this id, and what does come may take long to find."""

    until: int


class _CallsOfRank(NamedTuple):
    ids: Ints
    signatures: Ints
    rest: int
    """The id from which more may follow."""


FoldItem = int | Fold | Pause
_FoldItems = Generator[FoldItem, None, int]
"""Ends with the id from which to go on."""


@dataclass(frozen=True)
class Folder:
    source: FoldSource
    origin: int = 0
    """Where the listing begins. Its first lines should not wait for the end of the trace."""

    def fold(self, within: range, rank: Rank = Rank.WORK) -> _FoldItems:
        """Each call, but a `Fold` for the middle of a loop, up to a call of higher rank."""
        at, finder = within.start, None
        while found := (yield from self._next(range(at, within.stop))):
            call, own = found
            rest = range(call, within.stop)
            if own > rank:
                return call
            if own < rank:
                at = yield from self.fold(rest, Rank(rank - 1))
            elif rank == Rank.QUERY:
                return (yield from self._fold_queries(rest))
            else:
                finder = finder or _LoopFinder(partial(self._steps, rank=rank), rest)
                at = yield from self._fold_loop(finder, call, rank)
        return within.stop

    def _next(self, within: range) -> Generator[Pause, None, tuple[int, int] | None]:
        for part in self.source.parts(within):
            if part.start > within.start:
                yield Pause(part.start)
            if found := self.source.read(part).first():
                return found
        return None

    def _steps(self, within: range, rank: Rank) -> Iterator[_CallsOfRank]:
        """The calls of this rank, up to one of a higher."""
        for part in self.source.parts(within):
            ids, signatures, ranks = self.source.read(part)
            higher = ranks > rank
            own = ranks[: higher.argmax() if higher.any() else None] == rank
            rows = slice(len(own)) if own.all() else np.flatnonzero(own)
            ended = len(own) < len(ids)
            yield _CallsOfRank(ids[rows], signatures[rows], within.stop if ended else part.stop)
            if ended:
                return

    def _fold_loop(self, finder: "_LoopFinder", call: int, rank: Rank) -> _FoldItems:
        horizon = call + max(LOOKAHEAD, _PATIENCE * (call - self.origin))
        if not (period := finder.period_at(call, horizon)):
            yield call
            return call + 1
        second = finder.ids.item(period)
        yield from self.fold(range(call, second), rank)
        yield Pause(second)
        rounds, last_round = finder.follow(period)
        yield Fold(range(second, last_round.start), call, last_round[-1], rounds - 2, rank)
        return (yield from self.fold(last_round, rank))

    def _fold_queries(self, within: range) -> _FoldItems:
        yield within.start
        queries = chain.from_iterable(it.ids for it in self._steps(within, Rank.QUERY))
        first = list(map(int, islice(queries, _MIN_ROUNDS)))
        del queries  # it holds a block, and a thousand threads may be waiting here
        if len(first) < _MIN_ROUNDS:
            yield from first[1:]
            return first[-1] + 1
        yield Pause(first[1])
        runs = [(len(ids), ids.item(-1)) for ids, *_ in self._steps(within, Rank.QUERY) if len(ids)]
        count, last = sum(count for count, _ in runs), runs[-1][1]
        yield Fold(range(first[1], last), within.start, last, count - 2, Rank.QUERY)
        yield last
        return last + 1


def unfolded(source: FoldSource, within: range) -> Iterator[FoldItem]:
    for part in source.parts(within):
        yield Pause(part.start)
        yield from map(int, source.read(part).ids)


def rank_of(function: Function, keep_answers: bool = False) -> Rank:
    row = function.semantics
    if row.action is Action.POLL:
        return Rank.QUERY
    if row.has(Trait.QUERY) or row.has(Trait.BOOKKEEPING):
        return Rank.CLEANUP if keep_answers else Rank.QUERY
    return Rank.WORK if _CLEANUP_PARTS.isdisjoint(function.uses) else Rank.CLEANUP


class _LoopFinder:
    """Looks for loops at calls that only grow. It keeps little, as each thread has one."""

    def __init__(self, steps: Callable[[range], Iterator[_CallsOfRank]], within: range) -> None:
        self._steps, self._unread = steps, within
        self.ids = self._signatures = np.empty(0, np.int64)
        self._text = ""

    def period_at(self, call: int, horizon: int) -> int | None:
        """That of the tightest loop that begins here."""
        self._forget(int(self.ids.searchsorted(call)))
        while len(self.ids) < _MAX_MATCH and self._unread.start < horizon and self._read_on():
            self._shorten()
        if len(self.ids) < _MIN_ROUNDS:
            return None
        if len(self._text) < min(len(self.ids), _MAX_MATCH):
            _, letters = np.unique(self._signatures, return_inverse=True)
            self._text = "".join(map(chr, letters.tolist()))
        match = _LOOP.match(self._text)
        return len(match[1]) if match else None

    def follow(self, period: int) -> tuple[int, range]:
        """The number of rounds of the loop that was just found, and the ids of its last."""
        forgotten = 0
        while not (differs := self._signatures[period:] != self._signatures[:-period]).any():
            forgotten += len(self.ids) - 2 * period
            self._forget(len(self.ids) - 2 * period)
            if not self._read_on():
                break
        length = period + int(differs.argmax()) if differs.any() else len(self.ids)
        rounds = (forgotten + length) // period
        stop = rounds * period - forgotten
        last_round = range(self.ids.item(stop - period), self.ids.item(stop - 1) + 1)
        self._forget(stop)
        self._shorten()
        return rounds, last_round

    def _read_on(self) -> bool:
        if (steps := next(self._steps(self._unread), None)) is None:
            self._unread = range(self._unread.stop, self._unread.stop)
            return False
        self._unread = range(steps.rest, self._unread.stop)
        self.ids = np.concatenate([self.ids, steps.ids])
        self._signatures = np.concatenate([self._signatures, steps.signatures])
        return True

    def _shorten(self) -> None:
        if len(self.ids) > _KEPT_STEPS:
            self._unread = range(self.ids.item(_KEPT_STEPS), self._unread.stop)
        self.ids = self.ids[:_KEPT_STEPS].copy()
        self._signatures = self._signatures[:_KEPT_STEPS].copy()

    def _forget(self, count: int) -> None:
        self.ids, self._signatures = self.ids[count:], self._signatures[count:]
        self._text = self._text[count:]
