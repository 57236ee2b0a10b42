"""Ukkonen's alignment with the fewest edits, whose memory grows only with their number.

Diagonal `k` pairs `a[i]` with `b[i + k]`. Each round allows one more edit, and notes how far
along `a` each diagonal then gets.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from callproof.differ.compact import Numbers
from callproof.trace import Ints

_FIRST_LOOK, _LONGEST_LOOK = 64, 1 << 18


class EqualRun(NamedTuple):
    start_a: int
    start_b: int
    length: int


def equal_runs(a: Numbers, b: Numbers, limit: int) -> list[EqualRun] | None:
    """None if it takes more than `limit` insertions, deletions and substitutions."""
    goal = len(b) - len(a)
    rounds = [np.array([_common_length(a, b)])]
    for edits in range(limit + 1):
        if abs(goal) <= edits and rounds[-1][goal + edits] == len(a):
            return list(_traced_back(rounds, goal))
        diagonals = np.arange(-edits - 1, edits + 2)
        ends = np.minimum(len(a), len(b) - diagonals)
        reached = np.minimum(_ways_in(rounds[-1]).max(axis=0), ends)
        hopeful = abs(diagonals - goal) < limit - edits
        reached[~hopeful | (reached < np.maximum(0, -diagonals))] = -2
        places = np.flatnonzero((reached >= 0) & (reached < ends))
        for place in places[a[reached[places]] == b[(reached + diagonals)[places]]].tolist():
            i = int(reached[place])
            reached[place] += _common_length(a[i:], b[i + place - edits - 1 :])
        rounds.append(reached)
    return None


def _ways_in(reached: Ints) -> Ints:
    """Where each diagonal of the next round starts: by an insertion, substitution or deletion."""
    padded = np.pad(reached, 2, constant_values=-2)
    return np.stack((padded[:-2], padded[1:-1] + 1, padded[2:] + 1))


def _traced_back(rounds: list[Ints], diagonal: int) -> Iterator[EqualRun]:
    for edits in reversed(range(1, len(rounds))):
        ways = _ways_in(rounds[edits - 1])[:, diagonal + edits]
        start, end = int(ways.max()), int(rounds[edits][diagonal + edits])
        if start < end:
            yield EqualRun(start, start + diagonal, end - start)
        diagonal += int(ways.argmax()) - 1
    yield EqualRun(0, 0, int(rounds[0][0]))


def _common_length(a: Numbers, b: Numbers) -> int:
    length, look, most = 0, _FIRST_LOOK, min(len(a), len(b))
    while length < most:
        stop = min(length + look, most)
        differs = a[length:stop] != b[length:stop]
        if differs[first := int(differs.argmax())]:
            return length + first
        length, look = stop, min(16 * look, _LONGEST_LOOK)
    return length
