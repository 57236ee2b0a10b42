"""Reads format 1, which stored each thread's events, by turning it into today's blocks."""

import io
from typing import IO, Any

import numpy as np

from callproof.api.codec import typed
from callproof.trace import container
from callproof.trace.container import DamagedError
from callproof.trace.events import ENTRY, TAG, Events
from callproof.trace.planes import from_planes
from callproof.trace.writing import BlockWriter

_MAX_WORDS = 2 << 20


def convert(index: Any, file: IO[bytes], size: int) -> tuple[Any, io.BytesIO]:
    """The index and the blocks that format 2 has for the rest of this file."""
    writer = BlockWriter(body := io.BytesIO())
    frames, gaps = container.frames(file, size), []
    for record in index["segments"]:
        thread, start, count, words = (typed(number, int) for number in record)
        if not (0 <= thread < len(index["threads"]) and 0 < count <= _MAX_WORDS >= words >= 0):
            raise DamagedError("a segment has an impossible size")
        if len(own := [it for _, it in zip(range(3), frames, strict=False)]) < 3:
            gaps = [[None, start, container.CUT_OFF]]
            break
        tags = np.frombuffer(container.expand(own[0], count * TAG.itemsize), TAG)
        steps = from_planes(container.expand(own[1], count * 8), count)
        stored = np.frombuffer(container.expand(own[2], words * 8), np.uint64)
        called = tags["value"][tags["depth_and_kind"] & 3 == ENTRY]
        if len(tags) != count or (called >= len(index["functions"])).any():
            raise DamagedError("a segment's events are not those of the index")
        writer.add(Events(thread, np.cumsum(steps) + start, tags, stored))
    return index | writer.finish() | {"gaps": index["gaps"] + gaps}, body
