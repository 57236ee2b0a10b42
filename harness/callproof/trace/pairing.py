"""Pairs the stored events into calls.

It goes a segment at a time: all that is worked out on the way then stays in the processor's cache,
and the only fresh memory, which is slow to come by, is that of the columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from callproof.trace.columns import Columns, Ints, WordStore
from callproof.trace.container import ENTRY, EXIT, REGION_BEGIN, DamagedError, StoredSegment
from callproof.trace.metadata import NEVER

_NO_CALL = -1


@dataclass(frozen=True)
class Mark:
    """One edge of a region."""

    begins: bool
    thread: int
    time: int
    name: str


def pair(stored: Sequence[StoredSegment]) -> tuple[Columns, WordStore, list[Mark]]:
    segments = sorted(stored, key=_thread_of)
    store, marks = WordStore(segments), list[Mark]()
    # There are at most as many calls as events, and rows that stay unwritten take no memory.
    columns = Columns.of_zeros(sum(it.segment.events for it in segments))
    calls = words = 0
    for _, of_thread in groupby(segments, _thread_of):
        latest: dict[int, int] = {}
        for segment in of_thread:
            events = _Events(segment, first_word=words)
            events.enter(columns, first_call=calls)
            events.nest(columns, latest, first_call=calls)
            marks += events.marks(store)
            calls += len(events.entries)
            words += segment.segment.words
    columns = columns.first(calls)
    _sort_by_entry(columns)
    return columns, store, marks


def _thread_of(stored: StoredSegment) -> int:
    return stored.segment.thread


class _Events:
    """Those of one segment."""

    def __init__(self, stored: StoredSegment, first_word: int) -> None:
        tags = stored.tags()
        self._thread, self._times = stored.segment.thread, stored.times()
        self._values, self._words = tags["value"].copy(), tags["words"].copy()
        self._at = np.cumsum(self._words, dtype=np.int64)
        if self._at[-1] != stored.segment.words:
            raise DamagedError("a segment's events do not add up to its words")
        self._at += first_word
        self._at -= self._words
        self._shapes = tags["depth_and_kind"].copy()
        self._kinds = self._shapes & 3
        self.entries = np.flatnonzero(self._kinds == ENTRY)

    def enter(self, columns: Columns, first_call: int) -> None:
        """Adds a call for each entry, as one that never returns."""
        entries, rows = self.entries, slice(first_call, first_call + len(self.entries))
        columns.function[rows] = self._values.take(entries)
        columns.thread[rows] = self._thread
        columns.parent[rows] = _NO_CALL
        columns.depth[rows] = self._shapes.take(entries) >> 2
        columns.start[rows] = self._times.take(entries)
        columns.end[rows] = NEVER
        columns.entry_at[rows] = self._at.take(entries)
        columns.entry_words[rows] = self._words.take(entries)

    def nest(self, columns: Columns, latest: dict[int, int], first_call: int) -> None:
        """Finds each call's parent and exit. `latest` is the thread's last call at each depth."""
        depths = columns.depth[first_call : first_call + len(self.entries)]
        outermost, innermost = int(self._shapes.min()) >> 2, int(self._shapes.max()) >> 2
        children = np.empty(0, np.int64)
        # One depth further out lie the parents that began in an earlier segment.
        for depth in reversed(range(max(outermost - 1, 0), innermost + 1)):
            own = np.flatnonzero(depths == depth)
            calls = np.concatenate([[latest.get(depth, _NO_CALL)], own + first_call])
            begun = np.cumsum(self._shapes == depth << 2 | ENTRY, dtype=np.int32)
            exits = np.flatnonzero(self._shapes == depth << 2 | EXIT)
            parents = _latest(calls, begun.take(self.entries.take(children)))
            columns.parent[children + first_call] = parents
            self._leave(columns, _latest(calls, begun.take(exits)), exits)
            latest[depth], children = int(calls[-1]), own

    def _leave(self, columns: Columns, calls: Ints, exits: Ints) -> None:
        columns.end[calls] = self._times.take(exits)
        columns.code[calls] = self._values.take(exits)
        columns.exit_at[calls] = self._at.take(exits)
        columns.exit_words[calls] = self._words.take(exits)

    def marks(self, store: WordStore) -> Iterator[Mark]:
        for at in np.flatnonzero(self._kinds > EXIT):
            name = store.event(self._at.item(at), self._words.item(at))[16:].rstrip(b"\0")
            begins, time = self._kinds.item(at) == REGION_BEGIN, self._times.item(at)
            yield Mark(begins, self._thread, time, name.decode(errors="backslashreplace"))


def _latest(calls: Ints, begun: NDArray[np.int32]) -> Ints:
    """The latest call, once so many have begun. `calls[0]` is the one from before the segment."""
    found = calls.take(begun)
    if len(found) and found[0] == _NO_CALL:
        raise DamagedError("its calls are not properly nested")
    return found


def _sort_by_entry(columns: Columns) -> None:
    if (columns.start[1:] >= columns.start[:-1]).all():
        return
    order = np.argsort(columns.start, kind="stable")
    for field in fields(columns):
        column = getattr(columns, field.name)
        column[:] = column.take(order)
    new_id = np.full(len(order) + 1, _NO_CALL, np.int32)  # the last stays, for the lack of a parent
    new_id[order] = np.arange(len(order), dtype=np.int32)
    columns.parent[:] = new_id[columns.parent]
