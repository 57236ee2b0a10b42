"""A block as the frames of a file. Each column is decoded, and checked, when it is first used."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from callproof.api.codec import typed
from callproof.trace import container
from callproof.trace.block import COLUMNS, SPARE_WORDS, Block, Ints, LateReturn, Mark, distinct
from callproof.trace.container import DamagedError
from callproof.trace.metadata import NEVER, TracedFunction
from callproof.trace.planes import from_planes, to_planes

MAX_CALLS, MAX_WORDS, MAX_BYTES = 1 << 20, 1 << 23, 1 << 27
_OPTIONAL = "backtrace"
_PARTS = (*(it for it in COLUMNS if it != _OPTIONAL), "words", "marks", _OPTIONAL)
OUTLINE_FRAMES = _PARTS.index("depth") + 1
"""The first frames of a block say which thread called what, and how deep."""
_MAX_MARK_BYTES = 64 << 20


@dataclass
class BlockSummary:
    """A block's line of the index, by which a reader can tell that it need not decode it."""

    calls: int
    start: int
    """Of its first call. A block without calls has one that keeps these in order."""
    functions: list[int]
    threads: list[int]
    unsuccessful: int
    """How many calls have a status other than 0."""
    running: list[int]
    """The calls that had not returned when the block ended."""
    marks: int
    bytes: int = 0
    statuses: list[list[int]] = field(default_factory=list)
    """The `unsuccessful` calls, as a function, a status and how many had these."""
    running_functions: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, block: Block, start: int, size: int = 0) -> Self:
        functions, threads = distinct(block.function), distinct(block.thread)
        unfinished = np.flatnonzero(block.end == NEVER)
        running = (unfinished + block.first).tolist()
        start = block.start.item(0) if block.size else start
        rows = np.flatnonzero(block.code != 0)
        pairs = block.function[rows].astype(np.int64) << 32 | block.code[rows]
        pairs, counts = np.unique(pairs, return_counts=True)
        statuses = np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF, counts]).tolist()
        return cls(
            *(block.size, start, functions, threads, len(rows), running, len(block.marks), size),
            statuses=statuses,
            running_functions=block.function[unfinished].tolist(),
        )


def encode(block: Block) -> bytes:
    returned = block.end != NEVER
    columns = {name: getattr(block, name) for name in COLUMNS} | {
        "parent": (block.ids - block.parent) * (block.parent >= 0),
        "start": np.diff(block.start, prepend=block.start[:1]),
        "end": (block.end - block.start) * returned,
        "entry_at": _zigzag(np.diff(block.entry_at, prepend=0)),
        "exit_at": (block.exit_at - block.entry_at) * returned,
    }
    backtraces = to_planes(columns.pop(_OPTIONAL))
    parts: list[bytes | memoryview] = [
        *map(to_planes, columns.values()),
        block.words.view(np.uint8).data,
        json.dumps(block.marks).encode(),
        *filter(None, [backtraces]),
    ]
    return b"".join(map(container.frame, parts))


def split_frames(data: bytes) -> dict[str, bytes]:
    found = list(container.frames(io.BytesIO(data), len(data)))
    whole = sum(container.FRAME_HEADER + len(it) for it in found) == len(data)
    if not whole or len(found) not in (len(_PARTS) - 1, len(_PARTS)):
        raise DamagedError("a block of its calls is damaged")
    return dict(zip(_PARTS, found, strict=False))


class Decoding:
    """Turns the frames of one block back into its parts."""

    def __init__(
        self,
        data: bytes,
        summary: BlockSummary,
        late: Sequence[LateReturn],
        functions: Sequence[TracedFunction],
        threads: int,
        sound: set[int],
    ) -> None:
        """`sound` has the blocks, by their first call, whose words have been checked."""
        self._sound = sound
        self._frames, self._summary, self._late = split_frames(data), summary, late
        self._functions, self._threads = functions, threads

    def part(self, block: Block, name: str) -> Any:
        if name == "marks":
            return self._marks()
        if name == "words":
            return self._words(block)
        if name not in self._frames:
            return np.zeros(block.size, COLUMNS[name])
        stored = from_planes(container.expand(self._frames[name], block.size * 8), block.size)
        _require(stored.min(initial=0) >= 0)
        column = self._column(block, name, stored).astype(COLUMNS[name], copy=False)
        if name in ("end", "code", "exit_at", "exit_words"):
            at = 0  # their words come first
            for call, end, code, words in self._late:
                late = {"end": end, "code": code, "exit_at": at, "exit_words": len(words)}
                column[call - block.first], at = late[name], at + len(words)
        return column

    def _column(self, block: Block, name: str, stored: Ints) -> Ints:
        match name:
            case "function":
                _require(stored.max(initial=-1) < len(self._functions))
            case "thread":
                _require(stored.max(initial=-1) < self._threads)
            case "parent":
                _require(((parents := block.ids - stored) >= 0).all())
                return np.where(stored, parents, -1)
            case "start":
                return np.cumsum(stored) + self._summary.start
            case "end":
                return np.where(stored, block.start + stored, NEVER)
            case "entry_at":
                return np.cumsum((stored >> 1) ^ -(stored & 1)) + len(self._late_words())
            case "exit_at":
                return block.entry_at + stored
        return stored

    def _late_words(self) -> list[int]:
        return [word for it in self._late for word in it.words]

    def _words(self, block: Block) -> Any:
        stored = np.frombuffer(container.expand(self._frames["words"], MAX_WORDS * 8), np.uint64)
        words = np.concatenate([np.array(self._late_words(), np.uint64), stored, SPARE_WORDS])
        if block.size and block.first not in self._sound:
            self._check_words(block, len(words) - len(SPARE_WORDS))
            self._sound.add(block.first)
        return words

    def _check_words(self, block: Block, size: int) -> None:
        needed = np.zeros((2, len(self._functions)), np.uint16)
        for index in np.flatnonzero(np.bincount(block.function)).tolist():
            layout = self._functions[index].layout
            needed[:, index] = layout.entry_words, layout.exit_words
        for at, count in (block.entry_at, block.entry_words), (block.exit_at, block.exit_words):
            _require(at.min(initial=0) >= 0 and (size - at >= count).all())
        short = block.entry_words < needed[0].take(block.function)
        short |= (block.exit_words < needed[1].take(block.function)) & (block.end != NEVER)
        if short.any():
            raise DamagedError("a call lacks its arguments")

    def _marks(self) -> list[Mark]:
        rows = json.loads(container.expand(self._frames["marks"], _MAX_MARK_BYTES))
        marks = [Mark(*map(typed, row, (bool, int, int, str))) for row in rows]
        _require(all(0 <= it.thread < self._threads and 0 <= it.time < NEVER for it in marks))
        return marks


def _zigzag(numbers: Ints) -> Ints:
    return (numbers << 1) ^ (numbers >> 63)


def _require(condition: object) -> None:
    if not condition:
        raise DamagedError("a block of its calls holds impossible values")
