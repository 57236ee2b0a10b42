"""Cuts the events of all threads into stretches of time, and writes each as a block of calls."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np

from callproof.trace.block import Ints
from callproof.trace.encoding import BlockSummary, encode
from callproof.trace.events import Events
from callproof.trace.metadata import NEVER
from callproof.trace.pairing import Pairer

BLOCK_EVENTS = 1 << 17
_FIRST_BLOCK_EVENTS, _GROWTH = 1 << 10, 8
"""So that a short file that is cut off keeps its beginning too."""
_BLOCK_WORDS = 1 << 20


@dataclass
class Bookmark:
    """Where one writer stopped, and another can go on."""

    calls: int = 0
    written: int = 0
    """The time of the last event that is in a block."""
    latest: dict[int, dict[int, int]] = field(default_factory=dict)
    """By thread and depth, the last call to begin there."""

    def advance(self, change: Mapping[str, Any]) -> None:
        self.calls, self.written = change["calls"], change["written"]
        self.latest |= {thread: dict(calls) for thread, calls in change["latest"]}


class BlockWriter:
    def __init__(self, body: IO[bytes], bookmark: Bookmark | None = None) -> None:
        bookmark = bookmark or Bookmark()
        self._body, self._written = body, bookmark.written
        self._pairer = Pairer(bookmark.calls, bookmark.latest)
        self._summaries: list[BlockSummary] = []
        self._pending: list[Events] = []
        self._unchecked = 0
        self._size = BLOCK_EVENTS if bookmark.calls else min(_FIRST_BLOCK_EVENTS, BLOCK_EVENTS)
        self._latest: dict[int, int] = {}

    def bookmark(self) -> dict[str, Any]:
        """After `finish`, how the bookmark must advance, as JSON."""
        latest = [(it, list(self._pairer.latest[it].items())) for it in self._latest]
        return {"calls": self._pairer.calls, "written": self._written, "latest": latest}

    def add(self, events: Events) -> None:
        """Give the runs of all threads in the order of their first events."""
        if self._unchecked >= self._size // 2:
            self._write_until(events.times.item(0), finishing=False)
        times = _rising(events.times, max(self._latest.get(events.thread, 0), self._written))
        self._latest[events.thread] = times.item(-1)
        self._pending.append(replace(events, times=times))
        self._unchecked += len(times)

    def finish(self) -> dict[str, Any]:
        """Writes the rest, and returns what the index must say of the blocks."""
        self._write_until(NEVER, finishing=True)
        summaries = list(map(vars, self._summaries))
        pairer = self._pairer
        return {"blocks": summaries, "late_returns": pairer.late_returns, "repeats": pairer.repeats}

    def _write_until(self, horizon: int, finishing: bool) -> None:
        """No event that is still to come lies before `horizon`."""
        self._unchecked = 0
        while self._pending:
            heads = [it.times[: it.times.searchsorted(horizon)] for it in self._pending]
            if sum(map(len, heads)) < (1 if finishing else self._size):
                return
            times = np.concatenate([it[: self._size] for it in heads])
            if len({it.thread for it in self._pending}) > 1:
                times.sort(kind="stable")
            self._write(self._take(times[: self._size]))
            self._size = min(self._size * _GROWTH, BLOCK_EVENTS)

    def _take(self, times: Ints) -> list[Events]:
        """The events up to the last of these times, or fewer if they have too many words."""
        last = times.item(-1)
        halves = [it.split(int(it.times.searchsorted(last, "right"))) for it in self._pending]
        if len(times) > 1 and sum(len(head.words) for head, _ in halves) > _BLOCK_WORDS:
            return self._take(times[: len(times) // 2])
        self._pending, self._written = [rest for _, rest in halves if len(rest.times)], last
        return [head for head, _ in halves if len(head.times)]

    def _write(self, runs: list[Events]) -> None:
        block = self._pairer.pair(runs)
        size = self._body.write(encode(block))
        self._summaries.append(BlockSummary.of(block, self._written, size))


def _rising(times: Ints, after: int) -> Ints:
    """Two events of a thread never share a time, so that times alone give their order."""
    if times[0] > after and (times[1:] > times[:-1]).all():
        return times
    places = np.arange(1, len(times) + 1)
    return np.maximum.accumulate(np.maximum(times - places, after)) + places
