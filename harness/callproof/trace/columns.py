"""The calls in memory: one numpy column for each thing known about them, and their words."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from callproof.trace.container import StoredSegment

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

    @classmethod
    def of_zeros(cls, rows: int) -> Self:
        return cls(
            function=np.zeros(rows, np.int32),
            thread=np.zeros(rows, np.int32),
            parent=np.zeros(rows, np.int32),
            depth=np.zeros(rows, np.int32),
            start=np.zeros(rows, np.int64),
            end=np.zeros(rows, np.int64),
            code=np.zeros(rows, np.uint32),
            entry_at=np.zeros(rows, np.int64),
            entry_words=np.zeros(rows, np.uint16),
            exit_at=np.zeros(rows, np.int64),
            exit_words=np.zeros(rows, np.uint16),
        )

    def first(self, rows: int) -> Self:
        return type(self)(*(getattr(self, column.name)[:rows] for column in fields(self)))

    def take(self, ids: Ints) -> dict[str, Any]:
        """These rows of each column. `parent` still holds the old ids."""
        return {column.name: getattr(self, column.name).take(ids) for column in fields(self)}
