"""Reads the folder that the tracer writes into. Its format is private: see tracer/spool.h."""

import errno
import fcntl
import json
import os
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from callproof.errors import CallproofError
from callproof.trace import call_tree, code
from callproof.trace.chunks import Chunk
from callproof.trace.journal import Journal, Progress
from callproof.trace.roster import Roster

PLAN, MANIFEST = "plan", "manifest.json"
LAYOUT = 6
"""Of the folder and its files."""
RELEASED_AT = 24

_PLAN_HEADER = struct.Struct("<IIQQqIIIIQQIIQ")
_IMAGE = struct.Struct("<IiQQQII4xI?")
_LOSSES = {
    -1: "the recording reached --max-size",
    -2: "a signal handler or endless recursion re-entered the tracer",
    -3: "the process has more functions or libraries than the tracer can hold",
    -4: "the disk was full, but for room kept for the workload (--max-size overrides that)",
    errno.ENOSPC: "the disk was full",
}


def spool_folder(output: Path) -> Path:
    return output.with_name(output.name + ".spool")


@contextmanager
def kept_whole(folder: Path) -> Iterator[None]:
    """Meanwhile, a recorder that is at work on this spool removes no chunk."""
    with ExitStack() as scope:
        with suppress(OSError):  # without a manifest or without locks, it removes none anyway
            fcntl.flock(scope.enter_context((folder / MANIFEST).open("rb")), fcntl.LOCK_SH)
        yield


class PlanHeader(NamedTuple):
    tables: int
    use_tsc: bool
    max_bytes: int
    used_bytes: int = 0
    released_bytes: int = 0
    attached: int = 0
    images: int = 0
    lost_images: int = 0
    device_times: bool = False
    max_code_bytes: int = 0
    code_bytes: int = 0
    max_backtrace_nodes: int = 0
    backtrace_nodes: int = 0
    injections: int = 0

    @classmethod
    def read(cls, files: Path) -> Self:
        with (files / PLAN).open("rb", buffering=0) as plan:
            if len(header := plan.read(_PLAN_HEADER.size)) < _PLAN_HEADER.size:
                raise ValueError("its plan is cut off")
        return cls._make(_PLAN_HEADER.unpack(header))

    def pack(self) -> bytes:
        return _PLAN_HEADER.pack(*self)


@dataclass(frozen=True)
class Image:
    number: int
    pid: int
    attached: tuple[int, int]
    loss: tuple[int, str] | None
    """When, in ticks, and why recording stopped."""
    path: Path
    inherited_notes: int
    chunks: Sequence[Chunk]
    """Those that are not yet packed whole."""

    @cached_property
    def notes(self) -> dict[str, list[str]]:
        notes, path = defaultdict(list), self.path.with_suffix(".notes")
        data = path.read_bytes() if path.exists() else b""
        from_parent = data.count(b"\0", 0, self.inherited_notes)
        for number, line in enumerate(data.split(b"\0")[:-1]):
            kind, _, text = line.decode(errors="backslashreplace").partition(" ")
            # Loading a driver is a sign of using it. Being forked with one is not.
            notes["library" if kind == "driver" and number < from_parent else kind].append(text)
        return notes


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
    journal: Journal
    code: list[Path]
    """A file for each module."""
    call_tree: list[Path]

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise ValueError("it is a folder, and no recording was made into it")
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest.get("layout") != LAYOUT:
            raise CallproofError(
                f"{folder} was left by another release of callproof",
                "Open it with that release, or remove it.",
            )
        return cls._of(folder, manifest, folder / manifest["files"])

    @classmethod
    def _of(cls, folder: Path, manifest: dict[str, Any], files: Path) -> Self:
        journal = Journal.read(files)
        images, plan = read_images(files, progress := journal.progress()), PlanHeader.read(files)
        if not {it.number for it in images} >= {image for image, *_ in progress.threads}:
            raise ValueError("the files of a process are missing")
        try:
            roster = Roster.read(files)
        except struct.error as error:
            raise ValueError("its roster is cut off") from error
        modules = sorted(files.glob(code.FILES))
        return cls(
            folder,
            manifest,
            plan.attached,
            plan.lost_images,
            images,
            roster,
            files,
            journal,
            modules,
            sorted(files.glob(call_tree.FILES)),
        )

    @property
    def device_times(self) -> bool:
        return bool(PlanHeader.read(self.files).device_times)

    @property
    def unreached(self) -> list[str]:
        """The injections that made no call fail."""
        reached = {it for image in self.images for it in image.notes["injected"]}
        injections = enumerate(self.manifest["run"]["inject"])
        return [it for number, it in injections if str(number) not in reached]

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


def _may_be_locked(path: Path) -> bool:
    with suppress(OSError), path.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    return True


def read_images(files: Path, progress: Progress) -> list[Image]:
    numbers = range(PlanHeader.read(files).images)
    return [image for it in numbers if (image := _image(files, it, progress.finished[it]))]


def _image(files: Path, number: int, finished: set[int]) -> Image | None:
    path = files / f"{number}.spool"
    # This is read first: a thread that has a later chunk is done with its earlier ones.
    header = (path.read_bytes() if path.exists() else b"").ljust(_IMAGE.size, b"\0")
    pid, loss, lost_at, ticks, nanoseconds, taken, made, inherited, locked = _IMAGE.unpack_from(
        header
    )
    if not pid:
        return None
    unpacked = [it for it in range(taken) if it not in finished]
    ended = bool(unpacked) and locked and not _may_be_locked(path)
    chunks = [it for at in unpacked if (it := Chunk.read(files, number, at, ended))]
    if len(finished) + len(chunks) < made:
        raise ValueError(f"some of the calls of process {pid} were removed from it")
    reason = _LOSSES.get(loss) or f"the spool could not be written: {os.strerror(loss)}"
    stopped = (lost_at or ticks, reason) if loss else None
    filled = [it for it in chunks if it.count]
    return Image(number, pid, (ticks, nanoseconds), stopped, path, inherited, filled)
