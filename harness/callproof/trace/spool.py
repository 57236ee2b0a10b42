"""Reads the folder that the tracer writes into. Its format is private: see tracer/spool.h."""

import errno
import json
import os
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

PLAN, MANIFEST = "plan", "manifest.json"
PLAN_HEADER = struct.Struct("<IIQQIII4x")
"""Tables, whether to use the TSC, size limit; bytes used, processes attached, images, lost ones."""

EVENT = np.dtype([("ticks", "<i8"), ("tag", "<u8")])
_PAGE = 4096
_IMAGE = struct.Struct("<IiQQQQ")
_CHUNK = struct.Struct("<IIIIQQ")
_LOSSES = {
    -1: "the recording reached --max-size",
    -2: "a signal handler or endless recursion re-entered the tracer",
    -3: "the process has more functions or libraries than the tracer can hold",
    errno.ENOSPC: "the disk was full",
}


def spool_folder(output: Path) -> Path:
    return output.with_name(output.name + ".spool")


@dataclass(frozen=True)
class Chunk:
    """A part of a spool file with one thread's events, as far as it was written when seen."""

    path: Path
    offset: int
    size: int
    thread: int
    tid: int
    count: int
    opened: tuple[int, int]
    """One moment in ticks and in nanoseconds."""

    def events(self) -> NDArray[Any]:
        size = self.count * EVENT.itemsize
        return np.frombuffer(self._read(self.size - size, size), EVENT)[::-1]

    def words(self, count: int) -> bytes:
        return self._read(_CHUNK.size, count * 8)

    def _read(self, at: int, size: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), size, self.offset + at)


@dataclass(frozen=True)
class Image:
    pid: int
    attached: tuple[int, int]
    loss: tuple[int, str] | None
    """When, in ticks, and why recording stopped."""
    notes: dict[str, list[str]]
    chunks: list[Chunk]


@dataclass(frozen=True)
class Spool:
    folder: Path
    manifest: dict[str, Any]
    """What the recorder knows: the run, the planned functions, and its own gaps and warnings."""
    attached: int
    lost_images: int
    images: list[Image]

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise ValueError("it is a folder, and no recording was made into it")
        manifest = json.loads((folder / MANIFEST).read_bytes())
        try:
            with (folder / PLAN).open("rb") as plan:
                *_, attached, count, lost = PLAN_HEADER.unpack(plan.read(PLAN_HEADER.size))
        except struct.error as error:
            raise ValueError("its plan is cut off") from error
        paths = (folder / f"{number}.spool" for number in range(count))
        images = [image for path in paths if (image := _image(path))]
        return cls(folder, manifest, attached, lost, images)


def _image(path: Path) -> Image | None:
    if not path.exists() or path.stat().st_size < _PAGE:
        return None
    with path.open("rb", buffering=0) as file:
        # The end is read first: a thread that has a later chunk is done with its earlier ones.
        pid, loss, lost_at, ticks, nanoseconds, end = _IMAGE.unpack(file.read(_IMAGE.size))
        chunks = _chunks(file, path, min(end, path.stat().st_size))
    reason = _LOSSES.get(loss) or f"the spool could not be written: {os.strerror(loss)}"
    stopped = (lost_at or ticks, reason) if loss else None
    return Image(pid, (ticks, nanoseconds), stopped, _notes(path), chunks) if pid else None


def _chunks(file: BinaryIO, path: Path, end: int) -> list[Chunk]:
    chunks, offset = [], _PAGE
    while offset + _PAGE <= end:
        header = os.pread(file.fileno(), _CHUNK.size, offset)
        size, thread, tid, count, ticks, nanoseconds = _CHUNK.unpack(header)
        if count and count * EVENT.itemsize < size <= end - offset:
            chunks.append(Chunk(path, offset, size, thread, tid, count, (ticks, nanoseconds)))
        offset += size or _PAGE  # a thread that died while opening a chunk leaves zeros
    return chunks


def _notes(spool: Path) -> dict[str, list[str]]:
    notes, path = defaultdict(list), spool.with_suffix(".notes")
    for line in (path.read_bytes() if path.exists() else b"").split(b"\0")[:-1]:
        kind, _, text = line.decode(errors="backslashreplace").partition(" ")
        notes[kind].append(text)
    return notes
