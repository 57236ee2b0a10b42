"""Packs a spool while its workload runs, and removes or recycles the chunks that are packed."""

import fcntl
import json
import os
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate
from pathlib import Path

from callproof.progress import Task
from callproof.trace.chunks import FULL_SIZE, Chunk
from callproof.trace.journal import BLOCKS, JOURNAL, Progress
from callproof.trace.packer import Packer
from callproof.trace.spool import MANIFEST, PLAN, RELEASED_AT, Image, PlanHeader, read_images

STEP_BYTES = 8 << 20
"""Of full chunks. A recording that never has so many is packed only when it ends."""
_URGENT_BYTES = 256 << 20
"""With more than this waiting, packing no longer gives way to the workload."""
SPARE_CHUNKS = 8
"""The tracer takes these, by their names, before it makes a new file."""
_NICENESS = 10
_PAUSE_S = 0.02
_PAUSE_PER_LOOK = 50
"""Looking for work that is not there takes no more than one part in so many of the time."""
_TROUBLE = OSError, ValueError, MemoryError, RuntimeError
"""Any of these ends it, and loses nothing. The last packing reports what is still wrong."""


@contextmanager
def packing(files: Path) -> Iterator[None]:
    packer = _BackgroundPacker(files)
    thread = threading.Thread(target=packer.guarded, args=(packer.run,), daemon=True)
    packer.guarded(thread.start)
    try:
        yield
    finally:
        packer.stopped.set()
        if thread.is_alive():
            thread.join()


class _BackgroundPacker:
    def __init__(self, files: Path) -> None:
        self.stopped = threading.Event()
        self._files, self._progress = files, Progress()
        self._finished = self._released = 0
        self._packed: list[Chunk] = []
        """Still to be removed."""

    def guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except _TROUBLE:
            self.stopped.set()

    def run(self) -> None:
        pause = _PAUSE_S
        while not self.stopped.wait(pause):
            self._remove_packed()
            began = time.thread_time()
            finished = self._finished
            if work := self._look():
                # In a thread of its own, because none can get back the priority that it gave up.
                worker = threading.Thread(target=self.guarded, args=(partial(self._step, *work),))
                worker.start()
                worker.join()
            idle = max(_PAUSE_S, _PAUSE_PER_LOOK * (time.thread_time() - began))
            pause = idle if self._finished == finished else 0

    def _look(self) -> tuple[int, int] | None:
        """If there is enough to pack: up to which tick, and with which niceness."""
        if PlanHeader.read(self._files).used_bytes < STEP_BYTES:
            return None
        images = read_images(self._files, self._progress)
        closed = [it for image in images for it in image.chunks if it.closed]
        if (waiting := sum(it.size for it in closed)) < STEP_BYTES:
            return None
        ends = sorted((it.last_ticks(), it.size) for it in closed)
        enough = max(STEP_BYTES, waiting // 8)  # a look takes longer the more there is
        last, _ = ends[bisect_left(list(accumulate(size for _, size in ends)), enough)]
        if (horizon := _before_held_events(last + 1, images)) <= ends[0][0]:
            return None
        return horizon, 0 if waiting > _URGENT_BYTES else _NICENESS

    def _step(self, horizon: int, niceness: int) -> None:
        os.nice(niceness)  # on Linux, for this thread alone
        # Read afresh, so that the horizon lies before the reading. An event that is published
        # later yet is moved up to the horizon, when its thread was still inside the tracer.
        images = read_images(self._files, self._progress)
        horizon = _before_held_events(horizon, images)
        with (self._files / BLOCKS).open("ab") as blocks:
            self._released += blocks.tell()
            step = Packer(self._progress, images, blocks).pack(Task(""), horizon)
            self._released -= blocks.tell()
        with (self._files / JOURNAL).open("a") as journal:
            self._released -= journal.write(json.dumps(step) + "\n")
        finished = set(step["finished"])
        self._finished += len(finished)
        self._packed += [it for image in images for it in image.chunks if it.key in finished]
        self._remove_packed()

    def _remove_packed(self) -> None:
        """Unless someone is reading the spool, who may have come before they were packed."""
        if not self._packed:
            return
        with suppress(BlockingIOError), (self._files.parent / MANIFEST).open("r+b") as manifest:
            fcntl.flock(manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(manifest, fcntl.LOCK_UN)  # whoever comes now finds them in the journal
            places = (self._files / f"{it}.spare" for it in range(SPARE_CHUNKS))
            vacant = (it for it in places if not it.exists())
            while self._packed:
                chunk = self._packed.pop()
                if chunk.size == FULL_SIZE and (spare := next(vacant, None)):
                    chunk.recycle(spare)
                else:
                    chunk.path.unlink()
                self._released += chunk.size
            with (self._files / PLAN).open("r+b", buffering=0) as plan:
                plan.seek(RELEASED_AT)
                plan.write(self._released.to_bytes(8, "little", signed=True))


def _before_held_events(horizon: int, images: list[Image]) -> int:
    """A poll that is held has begun, so its entry cannot be moved to a later time."""
    tallies = (it.tally for image in images for it in image.chunks if not it.closed)
    return min([horizon, *(it.until for it in tallies if it and it.held)])
