"""Pairs the stored events into calls, one numpy column for each thing known about them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from callproof.trace.container import ENTRY, EXIT, REGION_BEGIN, TAG, DamagedError, StoredSegment
from callproof.trace.facts import NEVER

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Words = NDArray[np.uint64]


class WordStore:
    """The words of all segments as one array, each part decompressed when first wanted."""

    def __init__(self, segments: Sequence[StoredSegment]) -> None:
        self._segments = segments
        self._bounds = np.cumsum([0, *(it.segment.words for it in segments)])
        self._missing = np.ones(len(segments) + 1, bool)
        self._missing[-1] = False
        self._complete = not segments
        # Spare words at the end let a damaged snapshot header be read before it is rejected.
        self._array: Words = np.zeros(self._bounds[-1] + 4, np.uint64)

    @classmethod
    def holding(cls, words: Words) -> Self:
        store = cls([])
        store._array = np.concatenate([words, store._array])
        return store

    def at(self, offsets: Ints | None = None) -> Words:
        """The array, valid at least for the events that start at `offsets`; None is all."""
        if not self._complete:
            wanted = np.full(len(self._missing), offsets is None)
            if offsets is not None:
                wanted[np.searchsorted(self._bounds, offsets, "right") - 1] = True
            for index in np.flatnonzero(wanted & self._missing):
                self._load(index)
        return self._array

    def event(self, offset: int, count: int) -> bytes:
        if count and not self._complete:
            index = self._bounds.searchsorted(offset, "right") - 1
            if self._missing[index]:
                self._load(index)
        return self._array[offset : offset + count].tobytes()

    def _load(self, index: Any) -> None:
        self._array[self._bounds[index] : self._bounds[index + 1]] = self._segments[index].words()
        self._missing[index] = False
        self._complete = not self._missing.any()


@dataclass(frozen=True)
class Columns:
    function: NDArray[np.int32]
    thread: NDArray[np.int32]
    parent: NDArray[np.int32]
    depth: NDArray[np.int32]
    start: Ints
    end: Ints
    code: NDArray[np.uint32]
    entry_at: Ints
    entry_words: NDArray[np.uint16]
    exit_at: Ints
    exit_words: NDArray[np.uint16]

    def take(self, ids: Ints) -> dict[str, Any]:
        """These rows of each column. `parent` still holds the old ids."""
        return {column.name: getattr(self, column.name).take(ids) for column in fields(self)}


@dataclass(frozen=True)
class Mark:
    """One edge of a region."""

    begins: bool
    thread: int
    time: int
    name: str


def assemble(stored: Sequence[StoredSegment]) -> tuple[Columns, WordStore, list[Mark]]:
    segments = sorted(stored, key=lambda it: it.segment.thread)
    store = WordStore(segments)
    tags, times = _events(segments)
    sizes = np.ascontiguousarray(tags["words"])
    ends = np.cumsum(sizes, dtype=np.int64)
    shape = np.ascontiguousarray(tags["depth_and_kind"])
    kinds = (shape & 3).astype(np.uint8)
    counts = [it.segment.events for it in segments]
    threads = np.repeat(np.array([it.segment.thread for it in segments], np.int32), counts)

    marks = [
        Mark(
            bool(kinds[at] == REGION_BEGIN),
            int(threads[at]),
            int(times[at]),
            _name(store.event(ends[at] - sizes[at], sizes[at])),
        )
        for at in np.flatnonzero(kinds > EXIT)
    ]

    entries = np.flatnonzero(kinds == ENTRY)
    depth = (shape[entries] >> 2).astype(np.int32)
    parent, exits = _nest(entries, depth, np.flatnonzero(kinds == EXIT), shape)
    unfinished = np.flatnonzero(exits < 0)
    end, code, exit_words = times[exits], tags["value"][exits], sizes[exits]
    end[unfinished], code[unfinished], exit_words[unfinished] = NEVER, 0, 0
    entry_words = sizes[entries]
    columns = Columns(
        function=tags["value"][entries].view(np.int32),
        thread=threads[entries],
        parent=parent,
        depth=depth,
        start=times[entries],
        end=end,
        code=code,
        entry_at=ends[entries] - entry_words,
        entry_words=entry_words,
        exit_at=ends[exits] - exit_words,
        exit_words=exit_words,
    )
    return _in_order_of_entry(columns), store, marks


def _events(segments: Sequence[StoredSegment]) -> tuple[NDArray[Any], Ints]:
    total = sum(it.segment.events for it in segments)
    tags, times, at = np.empty(total, np.uint64), np.empty(total, np.int64), 0
    for stored in segments:
        own = stored.tags()
        if own["words"].sum(dtype=np.int64) != stored.segment.words:
            raise DamagedError("a segment's events do not add up to its words")
        tags[at : at + len(own)] = own.view(np.uint64)
        stored.times(times[at : at + len(own)])
        at += len(own)
    return tags.view(TAG), times


def _nest(
    entries: Ints, depth: NDArray[np.int32], exits: Ints, shape: NDArray[np.uint16]
) -> tuple[NDArray[np.int32], Ints]:
    """Each call's parent and the event of its exit, or -1. Threads come one after the other."""
    parent = np.full(len(entries), -1, np.int32)
    exit_of = np.full(len(entries), -1, np.int64)
    exit_depth = shape[exits] >> 2
    above = np.empty(0, np.int64)
    for level in range(int(depth.max(initial=-1)) + 1):
        calls = np.flatnonzero(depth == level)
        own_entries, own_exits = entries[calls], exits[exit_depth == level]
        if level:
            parent[calls] = above[_latest(above, calls)]
        if len(own_exits) == len(calls):  # all returned, so they simply alternate
            exit_of[calls] = own_exits
        else:
            exit_of[calls[_latest(own_entries, own_exits)]] = own_exits
        above = calls
    return parent, exit_of


def _latest(candidates: Ints, positions: Ints) -> Ints:
    """The index of the last candidate before each position."""
    found = np.searchsorted(candidates, positions) - 1
    if len(found) and found[0] < 0:
        raise DamagedError("its calls are not properly nested")
    return found


def _in_order_of_entry(columns: Columns) -> Columns:
    if (columns.start[1:] >= columns.start[:-1]).all():
        return columns
    order = np.argsort(columns.start, kind="stable")
    new_id = np.full(len(order) + 1, -1, np.int32)  # the last stays, for the parent -1
    new_id[order] = np.arange(len(order))
    rows = columns.take(order)
    return Columns(**rows | {"parent": new_id.take(rows["parent"])})


def _name(event: bytes) -> str:
    return event[16:].rstrip(b"\0").decode(errors="backslashreplace")
