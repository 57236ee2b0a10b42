"""Makes the side table of device times from the tracer's files: see tracer/timing/state.h."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.api.semantics import Action, CommandKind, Semantics
from callproof.trace import device_times
from callproof.trace.block import Ints
from callproof.trace.columns import Starts
from callproof.trace.contents import Contents
from callproof.trace.device_times import DeviceTimes
from callproof.trace.journal import Progress
from callproof.trace.packer import nanoseconds
from callproof.trace.side_tables import SideTableWriter

_ROW = np.dtype([(it, "<i8") for it in ("call", "submission", "ticks", "start", "duration")])
_ORDINAL_BITS = 40
_CACHED = 64


def is_timed(api: str, row: Semantics) -> bool:
    work = row.kind in (CommandKind.KERNEL, CommandKind.TRANSFER)
    return api != "ur" and row.action is Action.COMMAND and work


def is_named(api: str, row: Semantics) -> bool:
    """The tracer names such a call by its thread, and by how many that thread has made."""
    return is_timed(api, row) or (api != "ur" and row.action is Action.SUBMIT)


def pack(files: Path, contents: Contents, progress: Progress, writer: SideTableWriter) -> None:
    """`contents` has all calls."""
    assert progress.clock
    names, starts = _FileNames(contents, progress.threads), Starts(contents.blocks)
    for key, (image, rows) in enumerate(_rows(files)):
        call, submission = (names.ids(image, rows[it]) for it in ("call", "submission"))
        submission = np.where(submission < 0, call, submission)
        rows, call, submission = rows[known := call >= 0], call[known], submission[known]
        # The two clocks are matched only so well, and nothing runs before it is submitted.
        start = nanoseconds(progress.clock, rows["ticks"]) + rows["start"]
        start = np.maximum(start, starts[submission])
        times = DeviceTimes(call, submission, start, start + rows["duration"])
        device_times.write(times, writer, str(key))


def _rows(files: Path) -> Iterator[tuple[int, NDArray[Any]]]:
    numbered = sorted((list(map(int, it.stem.split("."))), it) for it in files.glob("*.times"))
    for (image, _), path in numbered:
        data = path.read_bytes()
        rows = np.frombuffer(data, _ROW, len(data) // _ROW.itemsize)
        yield image, rows[rows["call"] != 0]


class _FileNames:
    """Finds the calls that the tracer's names stand for, without holding all of them."""

    def __init__(self, contents: Contents, threads: Mapping[tuple[int, ...], int]) -> None:
        self._blocks = contents.blocks
        self._threads = {(image, number): it for (image, _, number), it in threads.items()}
        self._named = np.array([is_named(it.api.name, it.row) for it in contents.functions], bool)
        self._in_block = lru_cache(_CACHED)(self._find_in_block)
        self._counts: dict[int, list[tuple[int, int]]] = defaultdict(lambda: [(-1, 0)])
        """By thread: the blocks that have any, and how many it has made by the end of each."""
        for index, summary in enumerate(self._blocks.summaries):
            for thread in summary.threads if self._named[summary.functions].any() else ():
                if count := len(self._in_block(index, thread)):
                    self._counts[thread].append((index, self._counts[thread][-1][1] + count))

    def ids(self, image: int, names: Ints) -> Ints:
        """-1 for a call that the trace lacks."""
        found = np.full(len(names), -1)
        numbers, ordinals = np.divmod(names, 1 << _ORDINAL_BITS)
        for number in np.unique(numbers).tolist():
            thread = self._threads.get((image, number), -1)
            indices, totals = np.array(self._counts[thread]).T
            places = np.where(numbers == number, totals.searchsorted(ordinals), 0)
            for place in np.unique(places[(places > 0) & (places < len(totals))]).tolist():
                own, calls = places == place, self._in_block(indices.item(place), thread)
                found[own] = calls[ordinals[own] - totals[place - 1] - 1]
        return found

    def _find_in_block(self, index: int, thread: int) -> Ints:
        block = self._blocks[index]
        return (
            np.flatnonzero(self._named.take(block.function) & (block.thread == thread))
            + block.first
        )
