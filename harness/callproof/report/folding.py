"""Find the polls and loops among calls that follow each other on one thread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callproof.trace import Ints

ASIDE = -1
"""The signature of a poll or query. Rounds of a loop may differ in how many they have."""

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
    period: int
    """The number of calls in a round, without asides; 0 for a run of those."""


def fold(calls: Ints, signatures: Ints) -> Iterator[int | Fold]:
    """Yield each call, but a `Fold` for the middle of a loop. Work is done as it is consumed."""
    if len(calls) < _MIN_ROUNDS:
        yield from calls.tolist()
        return
    steps = np.flatnonzero(signatures != ASIDE)
    finder = _LoopFinder(signatures[steps])
    step = done = 0
    while step < len(steps):
        first = int(steps[step])
        yield from _fold_asides(calls[done:first])
        if loop := finder.loop_at(step):
            period, rounds = loop
            second, last = steps[step + period], steps[step + (rounds - 1) * period]
            step += rounds * period
            done = int(steps[step - 1]) + 1
            yield from fold(calls[first:second], signatures[first:second])
            kept = np.concatenate([calls[first:second], calls[last:done]])
            yield Fold(calls[second:last], kept, rounds - 2, period)
            yield from fold(calls[last:done], signatures[last:done])
        else:
            yield int(calls[first])
            step, done = step + 1, first + 1
    yield from _fold_asides(calls[done:])


def _fold_asides(calls: Ints) -> list[int | Fold]:
    if len(calls) < _MIN_ROUNDS:
        return [int(call) for call in calls]
    return [int(calls[0]), Fold(calls[1:-1], calls[[0, -1]], len(calls) - 2, 0), int(calls[-1])]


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
