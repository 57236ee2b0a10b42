"""The bytes of a `.cptrace` file. docs/trace-format.md is the specification."""

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import zstandard
from numpy.typing import NDArray

MAGIC = b"\x89CPTRACE"
VERSION = 1

ENTRY, EXIT, REGION_BEGIN, REGION_END = range(4)
TAG = np.dtype([("value", "<u4"), ("words", "<u2"), ("depth_and_kind", "<u2")])
"""An event without its time. `value` is a function's index at entry and a status at exit."""

MAX_SEGMENT_BYTES = 16 << 20
_MAX_INDEX_BYTES = 256 << 20
_HEADER = struct.Struct("<8sI")
_FRAME = struct.Struct("<II")
_LEVEL = 1


class DamagedError(ValueError):
    """The bytes are not what a writer would have produced."""


class NewerFormatError(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of one thread's events: a line of the index."""

    thread: int
    start: int
    events: int
    words: int


class Writer:
    def __init__(self, file: BinaryIO, index: dict[str, Any]) -> None:
        self._file = file
        self._compress = zstandard.ZstdCompressor(level=_LEVEL).compress
        file.write(_HEADER.pack(MAGIC, VERSION))
        self._frame(json.dumps(index, separators=(",", ":")).encode())

    def add(self, tags: NDArray[Any], steps: NDArray[np.int64], words: memoryview) -> None:
        """Write the next segment of the index. `steps` are the nanoseconds up to each event."""
        width = (int(steps.max()).bit_length() + 7) // 8
        # Byte by byte, the noisy low bytes do not spoil the regular high ones.
        planes = steps.view(np.uint8).reshape(-1, 8)[:, :width].T
        self._frame(tags.tobytes())
        self._frame(planes.tobytes())
        self._frame(words)

    def _frame(self, data: bytes | memoryview) -> None:
        packed = self._compress(data)
        self._file.write(_FRAME.pack(len(packed), zlib.crc32(packed)) + packed)


@dataclass(frozen=True)
class StoredSegment:
    """The frames of a segment, checked but still compressed."""

    segment: Segment
    _tags: memoryview
    _steps: memoryview
    _words: memoryview

    def tags(self) -> NDArray[Any]:
        return np.frombuffer(_expand(self._tags, self.segment.events * TAG.itemsize), TAG)

    def times(self) -> NDArray[np.int64]:
        count = self.segment.events
        planes = np.frombuffer(_expand(self._steps, at_most=count * 8), np.uint8)
        if len(planes) % count:
            raise DamagedError("a segment's times do not fit its events")
        steps = np.zeros(count, np.int64)
        digits = steps.view(np.uint8).reshape(-1, 8)
        for place, plane in enumerate(planes.reshape(-1, count)):
            digits[:, place] = plane
        steps[0] += self.segment.start
        return np.cumsum(steps, out=steps)

    def words(self) -> NDArray[np.uint64]:
        return np.frombuffer(_expand(self._words, self.segment.words * 8), np.uint64)


def read(data: bytes) -> tuple[Any, Iterator[tuple[memoryview, ...]]]:
    """The index, and the frames of each segment up to the first that is cut off or damaged."""
    if not data.startswith(MAGIC) or len(data) < _HEADER.size:
        raise DamagedError("it does not begin like one")
    version = _HEADER.unpack_from(data)[1]
    if version > VERSION:
        raise NewerFormatError(version)
    frames = _frames(memoryview(data)[_HEADER.size :])
    if version < 1 or (index := next(frames, None)) is None:
        raise DamagedError("its index is cut off or damaged")
    document = json.loads(_expand(index, at_most=_MAX_INDEX_BYTES))
    return document, zip(frames, frames, frames, strict=False)


def _frames(data: memoryview) -> Iterator[memoryview]:
    at = 0
    while at + _FRAME.size <= len(data):
        size, checksum = _FRAME.unpack_from(data, at)
        at += _FRAME.size + size
        frame = data[at - size : at]
        if not size or len(frame) != size or zlib.crc32(frame) != checksum:
            return
        yield frame


def _expand(frame: memoryview, exactly: int = 0, *, at_most: int = 0) -> bytes:
    try:
        size = zstandard.frame_content_size(frame)
        if not (0 <= size <= at_most if at_most else size == exactly):
            raise DamagedError("a frame's size is not the one in the index")
        return zstandard.decompress(frame)
    except zstandard.ZstdError as error:
        raise DamagedError(str(error)) from error
