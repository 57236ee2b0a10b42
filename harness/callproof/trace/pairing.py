"""Pairs the entries and exits of a stretch of time into a block of calls."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from callproof.trace.block import Block, Ints, LateReturn, Mark, Words
from callproof.trace.container import DamagedError
from callproof.trace.events import ENTRY, EXIT, REGION_BEGIN, REGION_END, REPEAT, Events
from callproof.trace.metadata import NEVER
from callproof.trace.repeats import PollRun

_NO_CALL = -1


class Pairer:
    def __init__(self, calls: int, latest: dict[int, dict[int, int]]) -> None:
        self.calls = calls
        self.late_returns: list[LateReturn] = []
        self.repeats: list[PollRun] = []
        self.latest = latest
        """By thread and depth, the last call to begin there."""

    def pair(self, runs: Sequence[Events]) -> Block:
        """The next block. The runs of one thread are in order."""
        parts = [_ThreadEvents(it) for it in runs]
        block = Block.of_zeros(self.calls, sum(len(it.entries) for it in parts))
        block.words = np.concatenate([it.words for it in runs])
        row = word = 0
        for part in parts:
            part.at += word
            part.enter(block, row)
            self.late_returns += part.nest(block, row, self.latest.setdefault(part.thread, {}))
            block.marks += part.marks(block.words)
            row, word = row + len(part.entries), word + part.word_count
        self.calls += block.size
        repeats = [repeat for it in parts for repeat in it.repeats]
        block = self._by_entry(block, {it.thread for it in runs}, repeats)
        self.repeats += repeats
        return block

    def _by_entry(self, block: Block, threads: set[int], repeats: list[PollRun]) -> Block:
        if (block.start[1:] >= block.start[:-1]).all():
            return block
        order, first = np.argsort(block.start, kind="stable"), block.first
        new_id = np.empty(block.size, np.int64)
        new_id[order] = block.ids
        block = block.take(order)
        own = block.parent >= first
        block.parent[own] = new_id[block.parent[own] - first]
        for latest in map(self.latest.__getitem__, threads):
            latest |= {at: new_id.item(it - first) for at, it in latest.items() if it >= first}
        for at, it in enumerate(repeats):
            if it.call >= first:
                repeats[at] = it._replace(call=new_id.item(it.call - first))
        return block


class _ThreadEvents:
    def __init__(self, events: Events) -> None:
        tags = events.tags
        self.thread, self._times, self._backtraces = events.thread, events.times, events.backtraces
        self._values, self._words = tags["value"].copy(), tags["words"].copy()
        self.at = np.cumsum(self._words, dtype=np.int64)
        self.word_count = len(events.words)
        if self.at[-1] != self.word_count:
            raise DamagedError("a thread's events do not add up to its words")
        self.at -= self._words
        self._shapes = tags["depth_and_kind"].copy()
        self._kinds = self._shapes & 3
        self.entries = np.flatnonzero(self._kinds == ENTRY)
        others = np.flatnonzero(self._kinds > EXIT)
        repeats = (self._kinds[others] == REGION_END) & (self._values[others] == REPEAT)
        self._repeat_events, self._marks = others[repeats], others[~repeats]
        self.repeats: list[PollRun] = []

    def enter(self, block: Block, row: int) -> None:
        """Adds a call for each entry, as one that never returns."""
        entries, rows = self.entries, slice(row, row + len(self.entries))
        for column, source in (
            (block.function.view(np.uint32), self._values),
            (block.start, self._times),
            (block.entry_at, self.at),
            (block.entry_words, self._words),
        ):
            source.take(entries, out=column[rows], mode="clip")  # any other mode makes a copy
        if self._backtraces is not None:
            block.backtrace[rows] = self._backtraces.take(entries)
        block.thread[rows] = self.thread
        block.parent[rows] = _NO_CALL
        block.depth[rows] = self._shapes.take(entries) >> 2
        block.end[rows] = NEVER

    def nest(self, block: Block, row: int, latest: dict[int, int]) -> Iterator[LateReturn]:
        """Finds each call's parent and exit."""
        depths = block.depth[row : row + len(self.entries)]
        outermost, innermost = int(self._shapes.min()) >> 2, int(self._shapes.max()) >> 2
        children = np.empty(0, np.int64)
        # One depth further out lie the parents that began in an earlier run.
        for depth in reversed(range(max(outermost - 1, 0), innermost + 1)):
            own = np.flatnonzero(depths == depth)
            calls = np.concatenate([[latest.get(depth, _NO_CALL)], own + (block.first + row)])
            begun = np.cumsum(self._shapes == depth << 2 | ENTRY, dtype=np.int32)
            exits = np.flatnonzero(self._shapes == depth << 2 | EXIT)
            block.parent[children + row] = _latest(calls, begun.take(self.entries.take(children)))
            yield from self._leave(block, _latest(calls, begun.take(exits)), exits)
            own_repeats = self._repeat_events[self._shapes[self._repeat_events] >> 2 == depth]
            for call, at in zip(_latest(calls, begun[own_repeats]), own_repeats, strict=True):
                if (repeat := PollRun(int(call), *self._words_of(at, block.words).tolist())).times:
                    self.repeats.append(repeat)
            latest[depth], children = int(calls[-1]), own

    def _leave(self, block: Block, calls: Ints, exits: Ints) -> Iterator[LateReturn]:
        if late := int(calls.searchsorted(block.first)):
            at = exits[0]
            own = self._words_of(at, block.words).tolist()
            yield LateReturn(calls.item(0), self._times.item(at), self._values.item(at), own)
        rows, exits = calls[late:] - block.first, exits[late:]
        block.end[rows] = self._times.take(exits)
        if (codes := self._values.take(exits)).any():
            block.code[rows] = codes
        block.exit_at[rows] = self.at.take(exits)
        if (words := self._words.take(exits)).any():
            block.exit_words[rows] = words

    def marks(self, words: Words) -> Iterator[Mark]:
        for at in self._marks.tolist():
            name = self._words_of(at, words)[2:].tobytes().rstrip(b"\0")
            begins, time = self._kinds.item(at) == REGION_BEGIN, self._times.item(at)
            yield Mark(begins, self.thread, time, name.decode(errors="backslashreplace"))

    def _words_of(self, event: int, words: Words) -> Words:
        at = self.at.item(event)
        return words[at : at + self._words.item(event)]


def _latest(calls: Ints, begun: NDArray[np.int32]) -> Ints:
    """The latest call, once so many have begun. `calls[0]` is the one from before the run."""
    found = calls.take(begun)
    if len(found) and found[0] == _NO_CALL:
        raise DamagedError("its calls are not properly nested")
    return found
