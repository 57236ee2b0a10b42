"""Consecutive calls in memory: a numpy column for each thing known about them, and their words."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Words = NDArray[np.uint64]

COLUMNS = {
    "function": np.int32,
    "thread": np.int32,
    "depth": np.int32,
    "parent": np.int64,
    "start": np.int64,
    "end": np.int64,
    "code": np.uint32,
    "entry_at": np.int64,
    "entry_words": np.uint16,
    "exit_at": np.int64,
    "exit_words": np.uint16,
    "backtrace": np.uint32,
}
SPARE_WORDS = np.zeros(4, np.uint64)
"""After a block's own, they let a damaged snapshot header be read before it is rejected."""


def distinct(numbers: NDArray[np.integer]) -> list[int]:
    """In order. Where there are few, this is many times as fast as `np.unique`."""
    ordered = np.sort(numbers)
    return [*ordered[:1].tolist(), *ordered[1:][ordered[1:] != ordered[:-1]].tolist()]


class Mark(NamedTuple):
    """One edge of a region."""

    begins: bool
    thread: int
    time: int
    name: str


class LateReturn(NamedTuple):
    """The exit of a call that was still running when its block ended."""

    call: int
    end: int
    code: int
    words: list[int]


class Block:
    """Row `n` is the call with the id `first + n`. A `parent` is an id; an `_at` is in `words`."""

    function: NDArray[np.int32]
    thread: NDArray[np.int32]
    depth: NDArray[np.int32]
    parent: Ints
    start: Ints
    end: Ints
    code: NDArray[np.uint32]
    entry_at: Ints
    entry_words: NDArray[np.uint16]
    exit_at: Ints
    exit_words: NDArray[np.uint16]
    backtrace: NDArray[np.uint32]
    words: Words
    marks: list[Mark]

    def __init__(self, first: int, size: int, **parts: Any) -> None:
        self.first, self.size = first, size
        vars(self).update(parts)

    @classmethod
    def of_zeros(cls, first: int, size: int) -> Self:
        columns = {name: np.zeros(size, type_) for name, type_ in COLUMNS.items()}
        return cls(first, size, **columns, words=SPARE_WORDS, marks=[])

    @staticmethod
    def joining(blocks: Sequence["Block"]) -> "Block":
        """All blocks of a trace as one."""
        blocks = [Block.of_zeros(0, 0), *blocks]
        parts = {it: np.concatenate([getattr(b, it) for b in blocks]) for it in (*COLUMNS, "words")}
        bases = np.cumsum([0, *(len(it.words) for it in blocks[:-1])])
        for block, base in zip(blocks, bases, strict=True):
            for name in ("entry_at", "exit_at"):
                parts[name][block.first : block.first + block.size] += base
        marks = [mark for block in blocks for mark in block.marks]
        return Block(0, len(parts["start"]), **parts, marks=marks)

    @property
    def ids(self) -> Ints:
        return np.arange(self.first, self.first + self.size)

    def take(self, rows: Ints) -> "Block":
        """A copy of these rows. `parent` still holds the old ids."""
        columns = {name: getattr(self, name).take(rows) for name in COLUMNS}
        return Block(self.first, len(rows), **columns, words=self.words, marks=self.marks)

    def entry(self, row: int) -> bytes:
        at = self.entry_at.item(row)
        return self.words[at : at + self.entry_words.item(row)].tobytes()

    def exit(self, row: int) -> bytes:
        at = self.exit_at.item(row)
        return self.words[at : at + self.exit_words.item(row)].tobytes()
