"""Reads the files in which the tracer keeps a thread's events: see tracer/spool.h."""

import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from callproof.trace.block import Ints, Words
from callproof.trace.events import REGION_END, REPEAT, TAG, Events

FULL_SIZE = 2 << 20
"""Of all but a thread's first chunks."""
_HEADER = struct.Struct("<IIIIQQIIQQ")
_CLOSED, _HELD_BITS = 1 << 31, 8
_EVENT_SIZE = 16


class OpenRepeat(NamedTuple):
    """A run of polls that its thread is still counting, or was when it ended."""

    rounds: int
    until: int
    round_events: int
    held: int
    """The events of the next round so far. They are like those of the last stored round."""


class ChunkCursor(NamedTuple):
    events: int = 0
    words: int = 0


@dataclass(frozen=True, slots=True)
class Chunk:
    """Some events of one thread, as far as they were published when it was seen."""

    files: Path
    image: int
    number: int
    size: int
    thread: int
    tid: int
    count: int
    closed: bool
    """Nothing more will be written to it."""
    opened: tuple[int, int]
    """One moment in ticks and in nanoseconds."""
    tally: OpenRepeat | None

    @classmethod
    def read(cls, files: Path, image: int, number: int, ended: bool) -> Self | None:
        """None if its thread has not got so far as to make it. `ended` is of the image."""
        try:
            with _path(files, image, number).open("rb", buffering=0) as file:
                header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        except FileNotFoundError:
            return None
        size, thread, tid, state, ticks, nanoseconds, at, length, tally, until = _HEADER.unpack(
            header
        )
        closed, count = divmod(state, _CLOSED)
        rounds, held = divmod(tally, 1 << _HELD_BITS)
        counting = OpenRepeat(rounds, until, length, held) if at == count else None
        fields = size, thread, tid, count, bool(closed) or ended, (ticks, nanoseconds), counting
        return cls(files, image, number, *fields)

    @property
    def path(self) -> Path:
        return _path(self.files, self.image, self.number)

    @property
    def key(self) -> tuple[int, int]:
        return self.image, self.number

    def recycle(self, spare: Path) -> None:
        """Renames it, with a blank header: its next owner may be read before it has begun."""
        with self.path.open("r+b") as file:
            file.write(bytes(_HEADER.size))
        self.path.rename(spare)

    def ticks_of(self, event: int) -> int:
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.size - _EVENT_SIZE * (event + 1))
            return int.from_bytes(file.read(8), "little")

    def last_ticks(self) -> int:
        """Of its last event, published or not."""
        if not self.tally:
            return self.ticks_of(self.count - 1)
        held = self.tally.held
        return max(self.tally.until, self.ticks_of(self.count + held) if held else 0)

    def events(self, thread: int, start: ChunkCursor, horizon: int) -> Events:
        """From `start` up to the first that is not before `horizon`. Their times are in ticks."""
        slots, words = self._mapped()
        slots = slots[start.events : self.count]
        if len(slots) and slots[-1, 0] >= horizon:
            slots = slots[: (slots[:, 0] >= horizon).argmax()]
        tags = slots[:, 1].copy().view(TAG)
        stop = start.words + int(tags["words"].sum(dtype=np.int64))
        return Events(thread, slots[:, 0], tags, words[start.words : stop])

    def unpublished(self, thread: int, tally: OpenRepeat) -> Events:
        """What the tracer would publish if the run of polls ended now."""
        slots, words = self._mapped()
        tags, first = slots[: self.count, 1].copy().view(TAG), self.count - tally.round_events
        begin, end = (tags["words"][:it].sum(dtype=np.int64) for it in (first, first + tally.held))
        own: Words = np.array([tally.rounds, tally.until, tally.round_events // 2], np.uint64)
        repeat: NDArray[Any] = np.array(
            [(REPEAT, len(own), tags["depth_and_kind"][first] | REGION_END)], TAG
        )
        # A live thread is overwriting the held events, so only their times are taken.
        ticks = np.append(tally.until, slots[self.count + 1 :, 0][: tally.held])
        tags = np.concatenate([repeat, tags[first : first + tally.held]])
        return Events(thread, ticks, tags, np.concatenate([own, words[begin:end]]))

    def _mapped(self) -> tuple[Ints, Words]:
        """The ticks and tag of each event, and the words. The mapping ends with its last view."""
        with self.path.open("rb", buffering=0) as file:
            flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
            mapping = mmap.mmap(file.fileno(), self.size, flags, mmap.PROT_READ)
        slots = np.frombuffer(mapping, np.int64).reshape(-1, 2)[::-1]
        return slots, np.frombuffer(mapping, np.uint64, offset=_HEADER.size)


def _path(files: Path, image: int, number: int) -> Path:
    return files / f"{image}.{number}.chunk"
