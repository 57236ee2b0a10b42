"""What the tracer records: each thread's entries, exits and region marks, in order."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from callproof.trace.block import Ints, Words

ENTRY, EXIT, REGION_BEGIN, REGION_END = range(4)
REPEAT = 1
"""With this value, a `REGION_END` says instead that the latest call of its depth was repeated. Its
words are how often, until when, and how many calls that makes each time."""
TAG = np.dtype([("value", "<u4"), ("words", "<u2"), ("depth_and_kind", "<u2")])
"""An event without its time. `value` is a function's index at entry and a status at exit."""


@dataclass(frozen=True)
class Events:
    """A run of one thread's events."""

    thread: int
    times: Ints
    tags: NDArray[Any]
    words: Words
    backtraces: NDArray[np.uint32] | None = None
    """For each event; 0 for all but entries."""

    def with_backtraces(self, entries: Ints) -> Self:
        """In a spool, the number of its backtrace is an entry's first word. This moves it."""
        counts, backtraces = self.tags["words"], np.zeros(len(self.times), np.uint32)
        firsts = (np.cumsum(counts, dtype=np.int64) - counts).take(entries)
        if not counts.take(entries).all() or firsts.max(initial=-1) >= len(self.words):
            raise ValueError("a thread's events do not add up to its words")
        backtraces[entries] = self.words.take(firsts)
        counts[entries] -= 1
        return replace(self, words=np.delete(self.words, firsts), backtraces=backtraces)

    def followed_by(self, more: Self) -> Self:
        times, words = np.append(self.times, more.times), np.append(self.words, more.words)
        return replace(self, times=times, tags=np.append(self.tags, more.tags), words=words)

    def split(self, count: int) -> tuple[Self, Self]:
        if count < len(self.times) // 2:
            words = int(self.tags["words"][:count].sum(dtype=np.int64))
        else:
            words = len(self.words) - int(self.tags["words"][count:].sum(dtype=np.int64))
        head, rest = (
            replace(
                self,
                times=self.times[rows],
                tags=self.tags[rows],
                words=self.words[own],
                backtraces=None if self.backtraces is None else self.backtraces[rows],
            )
            for rows, own in ((np.s_[:count], np.s_[:words]), (np.s_[count:], np.s_[words:]))
        )
        return head, rest
