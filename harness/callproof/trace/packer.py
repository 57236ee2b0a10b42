"""Turns the events of a spool into blocks, a chunk at a time so that memory stays flat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from callproof.progress import Task
from callproof.trace.block import distinct
from callproof.trace.chunks import Chunk, ChunkCursor
from callproof.trace.events import ENTRY, Events
from callproof.trace.journal import Checkpoint, Progress
from callproof.trace.metadata import NEVER
from callproof.trace.spool import Image, PlanHeader
from callproof.trace.writing import BlockWriter

_TABLED_CODES = 1 << 16


def nanoseconds(clock: tuple[int, int, float], ticks: Any) -> Any:
    """Ticks to CLOCK_MONOTONIC: one straight line for all processes, which keeps their order."""
    return np.multiply(ticks - clock[0], clock[2]).astype(np.int64) + clock[1]


class Packer:
    """Takes one step, and advances `progress` by it."""

    def __init__(self, progress: Progress, images: Sequence[Image], body: IO[bytes]) -> None:
        self._progress, self._writer = progress, BlockWriter(body, progress.bookmark)
        self._chunks = [chunk for image in images for chunk in image.chunks]
        self._clock = progress.clock or _clock(images)
        self._has_backtraces = images and PlanHeader.read(images[0].path.parent).max_backtrace_nodes
        self._step: Checkpoint = {it: [] for it in ("threads", "called", "positions", "finished")}

    def pack(self, task: Task, horizon: int = NEVER) -> Checkpoint:
        """Packs the events before `horizon`, in ticks. Without one it is the last step."""
        starts = sorted(self._starts(horizon))
        task.total, cut = len(starts), set()
        for task.done, (_, place, thread) in enumerate(starts):
            if thread not in cut and not self._take(self._chunks[place], thread, horizon):
                cut.add(thread)
        index = self._writer.finish()
        index["repeats"] = [
            it._replace(until=int(nanoseconds(self._clock, it.until))) for it in index["repeats"]
        ]
        self._step |= {"clock": self._clock, "bookmark": self._writer.bookmark(), "index": index}
        self._progress.advance(self._step)
        return self._step

    def _starts(self, horizon: int) -> Iterator[tuple[int, int, int]]:
        """Of each chunk with work to do: the ticks of its next event, its place and its thread."""
        threads, latest = self._progress.threads, dict[int, int]()
        for place, chunk in enumerate(self._chunks):
            start = self._progress.positions.get(chunk.key, ChunkCursor())
            if start.events < chunk.count:
                ticks = chunk.ticks_of(start.events)
            elif chunk.closed or horizon == NEVER:
                ticks = chunk.tally.until if chunk.tally else 0
            else:
                continue
            if (key := (chunk.image, chunk.tid, chunk.thread)) not in threads:
                threads[key] = len(threads)
                self._step["threads"].append(key)
            # A thread's chunks stay in order, even if its clock went back.
            latest[threads[key]] = ticks = max(ticks, latest.get(threads[key], 0))
            if ticks < horizon:
                yield ticks, place, threads[key]

    def _take(self, chunk: Chunk, thread: int, horizon: int) -> bool:
        """Whether that was all of it."""
        start = self._progress.positions.get(chunk.key, ChunkCursor())
        events = chunk.events(thread, start, horizon)
        stop = ChunkCursor(start.events + len(events.times), start.words + len(events.words))
        whole = stop.events == chunk.count and (chunk.closed or horizon == NEVER)
        if whole and chunk.tally:
            rest = chunk.unpublished(thread, chunk.tally)
            whole = rest.times.max() < horizon
            events = events.followed_by(rest) if whole else events
        self._add(chunk.image, events)
        if whole:
            self._step["finished"].append(chunk.key)
        else:
            self._step["positions"].append((*chunk.key, *stop))
        return whole

    def _add(self, image: int, events: Events) -> None:
        if len(events.times):
            entries = np.flatnonzero(events.tags["depth_and_kind"] & 3 == ENTRY)
            values = events.tags["value"]
            values[entries] = self._indices(image, values.take(entries))
            events = events.with_backtraces(entries) if self._has_backtraces else events
            self._writer.add(replace(events, times=nanoseconds(self._clock, events.times)))

    def _indices(self, image: int, codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
        functions, called = self._progress.functions, self._progress.called[image]
        for code in (used := distinct(codes)):
            if code not in called:
                called.add(code)
                functions.setdefault(code, len(functions))
                self._step["called"].append((image, code))
        indices = np.array([functions[it] for it in used], np.uint32)
        # The code of a function that the model lacks is a 32-bit digest, too large for a table.
        if max(used, default=_TABLED_CODES) >= _TABLED_CODES:
            return indices.take(np.searchsorted(used, codes))
        table = np.empty(used[-1] + 1, np.uint32)
        table[used] = indices
        return table.take(codes)


def _clock(images: Sequence[Image]) -> tuple[int, int, float]:
    first = min((it.attached for it in images), default=(0, 0))
    last = max((it.opened for image in images for it in image.chunks), default=first)
    return *first, (last[1] - first[1]) / (last[0] - first[0]) if last[0] > first[0] else 1.0
