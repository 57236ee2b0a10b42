"""How far a spool has been packed. The journal has a line of JSON for each step.

A step's blocks are written first, then its line, and only then are its chunks removed. So whoever
finds the spool after a kill can go on from the last whole line.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from callproof.trace.chunks import ChunkCursor
from callproof.trace.writing import Bookmark

JOURNAL, BLOCKS = "journal", "blocks"
Checkpoint = dict[str, Any]


@dataclass
class Progress:
    """What the steps so far add up to, apart from their lines of the index."""

    clock: tuple[int, int, float] | None = None
    """One moment in ticks and in nanoseconds, and the nanoseconds in a tick."""
    threads: dict[tuple[int, ...], int] = field(default_factory=dict)
    """By image, tid and the tracer's number, each thread's place in the index."""
    functions: dict[int, int] = field(default_factory=dict)
    """By the tracer's code, each function's place in the index."""
    called: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By image, the codes."""
    finished: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By image, the chunks that are packed whole."""
    positions: dict[tuple[int, int], ChunkCursor] = field(default_factory=dict)
    """In those that are packed in part."""
    bookmark: Bookmark = field(default_factory=Bookmark)

    def advance(self, step: Checkpoint) -> None:
        self.clock = tuple(step["clock"])
        for thread in step["threads"]:
            self.threads.setdefault(tuple(thread), len(self.threads))
        for image, code in step["called"]:
            self.functions.setdefault(code, len(self.functions))
            self.called[image].add(code)
        for image, number, *position in step["positions"]:
            self.positions[image, number] = ChunkCursor(*position)
        for image, number in step["finished"]:
            self.finished[image].add(number)
            self.positions.pop((image, number), None)
        self.bookmark.advance(step["bookmark"])


@dataclass(frozen=True)
class Journal:
    """As it was when it was read."""

    path: Path
    length: int

    @classmethod
    def read(cls, files: Path) -> Self:
        path = files / JOURNAL
        return cls(path, path.stat().st_size if path.exists() else 0)

    def steps(self) -> Iterator[Checkpoint]:
        if self.length:
            with self.path.open("rb") as file:
                while (line := file.readline(self.length - file.tell())).endswith(b"\n"):
                    yield json.loads(line)

    def progress(self) -> Progress:
        progress = Progress()
        for step in self.steps():
            progress.advance(step)
        return progress
