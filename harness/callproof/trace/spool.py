"""Reads the folder that the tracer writes into. Its format is private: see tracer/spool.h."""

import errno
import json
import mmap
import os
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from callproof.trace.block import Words
from callproof.trace.events import REGION_END, REPEAT, TAG
from callproof.trace.roster import Roster

PLAN, MANIFEST = "plan", "manifest.json"
PLAN_HEADER = struct.Struct("<IIQQIII4x")
"""Tables, whether to use the TSC, size limit; bytes used, processes attached, images, lost ones."""

EVENT = np.dtype([("ticks", "<i8"), ("tag", "<u8")])
_PAGE = 4096
_IMAGE = struct.Struct("<IiQQQQ4xI")
_CHUNK = struct.Struct("<IIIIQQIIQQ")
_HELD_BITS = 8
_LOSSES = {
    -1: "the recording reached --max-size",
    -2: "a signal handler or endless recursion re-entered the tracer",
    -3: "the process has more functions or libraries than the tracer can hold",
    -4: "the disk was full, but for room kept for the workload (--max-size overrides that)",
    errno.ENOSPC: "the disk was full",
}


def spool_folder(output: Path) -> Path:
    return output.with_name(output.name + ".spool")


class Tally(NamedTuple):
    """A run of polls that its thread is still counting, or was when it died."""

    rounds: int
    until: int
    round_events: int
    held: int
    """The events of the next round so far. They are like those of the last stored round."""


@dataclass(frozen=True, slots=True)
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
    tally: Tally | None

    def events(self) -> NDArray[Any]:
        size = self.count * EVENT.itemsize
        return np.frombuffer(_mapped(self.path, self.offset + self.size - size, size), EVENT)[::-1]

    def words(self, count: int) -> memoryview:
        size = min(count * 8, self.size - _CHUNK.size)
        return _mapped(self.path, self.offset + _CHUNK.size, size)

    def unpublished(self, tally: Tally) -> tuple[NDArray[Any], Words]:
        """The events and words that the tracer would publish if the run of polls ended now."""
        published = self.events()
        tags, first = published["tag"].copy().view(TAG), self.count - tally.round_events
        ends = np.cumsum([0, *tags["words"].tolist()])
        words = np.frombuffer(self.words(ends[-1]), np.uint64)[
            ends[first] : ends[first + tally.held]
        ]
        own = np.array([tally.rounds, tally.until, tally.round_events // 2], np.uint64)
        repeat = np.array((REPEAT, len(own), tags["depth_and_kind"][first] | REGION_END), TAG)
        # A live thread is overwriting these, so only their times are taken.
        events = replace(self, count=self.count + 1 + tally.held).events()[self.count :].copy()
        events[0] = tally.until, repeat.view(np.uint64)
        events["tag"][1:] = published["tag"][first : first + tally.held]
        return events, np.concatenate([own, words])


@dataclass(frozen=True)
class Image:
    pid: int
    attached: tuple[int, int]
    loss: tuple[int, str] | None
    """When, in ticks, and why recording stopped."""
    notes: dict[str, list[str]]
    path: Path
    offsets: Sequence[int]
    counts: Sequence[int]
    """Of each chunk, no more than this is kept in memory: a long run has thousands."""

    def chunk(self, index: int) -> Chunk:
        offset, count = self.offsets[index], self.counts[index]
        header = _read(self.path, offset, _CHUNK.size)
        size, thread, tid, _, ticks, nanoseconds, at, length, packed, until = _CHUNK.unpack(header)
        rounds, held = divmod(packed, 1 << _HELD_BITS)
        tally = Tally(rounds, until, length, held) if at == count else None
        return Chunk(self.path, offset, size, thread, tid, count, (ticks, nanoseconds), tally)

    def chunks(self) -> Iterator[Chunk]:
        return map(self.chunk, range(len(self.offsets)))


@dataclass(frozen=True)
class Spool:
    folder: Path
    manifest: dict[str, Any]
    """What the recorder knows: the run, the planned functions, and its own gaps and warnings."""
    attached: int
    lost_images: int
    images: list[Image]
    roster: Roster
    files: Path
    """Where the tracer writes: below `folder`, by a name that no other run has."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise ValueError("it is a folder, and no recording was made into it")
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return cls._of(folder, manifest, folder / manifest.get("files", ""))

    @classmethod
    def _of(cls, folder: Path, manifest: dict[str, Any], files: Path) -> Self:
        try:
            with (files / PLAN).open("rb") as plan:
                *_, attached, count, lost = PLAN_HEADER.unpack(plan.read(PLAN_HEADER.size))
            roster = Roster.read(files) if "files" in manifest else Roster()
        except struct.error as error:
            raise ValueError("its plan is cut off") from error
        paths = (files / f"{number}.spool" for number in range(count))
        images = [image for path in paths if (image := _image(path))]
        return cls(folder, manifest, attached, lost, images, roster, files)

    @property
    def is_blank(self) -> bool:
        """It has no calls, and none can be missing."""
        roster = self.roster
        return not (self.images or self.lost_images or roster.departures or roster.unwatched)

    def of_other_hosts(self) -> list[Self]:
        """Processes that see this folder from another host have a spool for that host in it."""
        folders = sorted(self.files.glob("host-*"))
        spools = [self._of(self.folder, dict(self.manifest), it) for it in folders]
        for it in spools:
            run = self.manifest["run"] | {"host": it.roster.host}
            it.manifest.update(run=run, pid=None, survivors=[], absent=[], warnings=[])
        return spools


def _image(path: Path) -> Image | None:
    if not path.exists() or path.stat().st_size < _PAGE:
        return None
    # The end is read first: a thread that has a later chunk is done with its earlier ones.
    header = _read(path, 0, _IMAGE.size)
    pid, loss, lost_at, ticks, nanoseconds, end, inherited = _IMAGE.unpack(header)
    chunks = _find_chunks(path, min(end, path.stat().st_size))
    reason = _LOSSES.get(loss) or f"the spool could not be written: {os.strerror(loss)}"
    stopped = (lost_at or ticks, reason) if loss else None
    notes = _notes(path, inherited)
    return Image(pid, (ticks, nanoseconds), stopped, notes, path, *chunks) if pid else None


def _find_chunks(path: Path, end: int) -> tuple[Sequence[int], Sequence[int]]:
    offsets, counts, offset = array("q"), array("q"), _PAGE
    with path.open("rb", buffering=0) as file:
        while offset + _PAGE <= end:
            size, _, _, count, *_ = _CHUNK.unpack(os.pread(file.fileno(), _CHUNK.size, offset))
            if count and count * EVENT.itemsize < size <= end - offset:
                offsets.append(offset)
                counts.append(count)
            offset += size or _PAGE  # zeros: alignment, or a thread that died opening a chunk
    return offsets, counts


def _read(path: Path, offset: int, size: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, size, offset)
    finally:
        os.close(descriptor)


def _mapped(path: Path, offset: int, size: int) -> memoryview:
    """Like `_read`, but straight from the page cache. The mapping ends with its last view."""
    skipped = offset % mmap.ALLOCATIONGRANULARITY
    with path.open("rb", buffering=0) as file:
        flags, start = mmap.MAP_SHARED | mmap.MAP_POPULATE, offset - skipped
        mapping = mmap.mmap(file.fileno(), skipped + size, flags, mmap.PROT_READ, offset=start)
    return memoryview(mapping)[skipped:]


def _notes(spool: Path, inherited: int) -> dict[str, list[str]]:
    notes, path = defaultdict(list), spool.with_suffix(".notes")
    data = path.read_bytes() if path.exists() else b""
    from_parent = data.count(b"\0", 0, inherited)
    for number, line in enumerate(data.split(b"\0")[:-1]):
        kind, _, text = line.decode(errors="backslashreplace").partition(" ")
        # Loading a driver is a sign of using it. Being forked with one is not.
        notes["library" if kind == "driver" and number < from_parent else kind].append(text)
    return notes
