"""The side table of backtraces: a tree in which each node is a place, below that of its caller."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from callproof.api.codec import typed
from callproof.symbols import NOT_RECORDED, Backtrace, Frame, Owner, user_frame
from callproof.trace.side_tables import SideTables, SideTableWriter

TABLE = "backtraces"
MAX_NODES = 1 << 20
ENCLOSING_CALL = 0xFFFFFFFF
"""As the place of an outermost node: the backtrace of the enclosing call goes on from here."""

_MAX_NUMBER = 2 * MAX_NODES
"""The threads that reach the limit together go a little beyond it."""
_MAX_FRAMES = 1 << 11
_FRAME_FIELDS = str, str, int, str, int, int, int
_REMEMBERED = 1 << 14


class TreeBuilder:
    """The tracer numbers a node once in each process. Here those that are alike become one."""

    def __init__(self) -> None:
        self._places: dict[Backtrace, int] = {}
        self._nodes = {0xFFFFFFFE: 0}
        """By `parent << 32 | place`. Node 0 is no backtrace, and the parent of the outermost."""
        self._numbers = {0: 0}

    def place(self, frames: Backtrace) -> int | None:
        return self._places.setdefault(frames, len(self._places)) if frames else None

    def add(self, number: int, parent: int, place: int | None) -> None:
        """After its parent."""
        if (node := self._numbers.get(parent)) is None or number > _MAX_NUMBER:
            return
        if place is not None:
            node = self._nodes.setdefault(node << 32 | place, len(self._nodes))
        self._numbers[number] = node

    def write(self, writer: SideTableWriter) -> None:
        numbers = np.zeros(max(self._numbers) + 1, np.uint32)
        numbers[list(self._numbers)] = list(self._numbers.values())
        writer.add(TABLE, "places", json.dumps(list(self._places), separators=(",", ":")).encode())
        nodes = np.fromiter(self._nodes, np.uint64)
        writer.add(TABLE, "nodes", np.append(nodes >> 32, nodes).astype("<u4").tobytes())
        writer.add(TABLE, "numbers", numbers.tobytes())


class _StoredTree(NamedTuple):
    frames: list[Backtrace]
    parents: NDArray[np.uint32]
    places: NDArray[np.uint32]
    numbers: NDArray[np.uint32]


class CallTree:
    """It is read when the first backtrace is asked for. If it is damaged, there is none."""

    def __init__(self, tables: SideTables) -> None:
        self._tables = tables
        self.backtrace = backtrace = lru_cache(_REMEMBERED)(self._backtrace)
        self.site = lru_cache(_REMEMBERED)(lambda numbers: user_frame(backtrace(numbers)))

    def __bool__(self) -> bool:
        return self._stored is not None

    def _backtrace(self, numbers: Iterable[int]) -> Backtrace:
        """Of a call, given its number and those of the calls around it, from the innermost."""
        found: list[Frame] = []
        for number in numbers:
            own, goes_on = self._own(number)
            found += own if own or goes_on else [NOT_RECORDED]
            if own and not goes_on:
                return tuple(found)
        return () if set(found) <= {NOT_RECORDED} else (*found, NOT_RECORDED)

    def _own(self, number: int) -> tuple[list[Frame], bool]:
        stored, frames = self._stored, list[Frame]()
        if not stored or number >= len(stored.numbers):
            return frames, False
        node = stored.numbers.item(number)
        while node:
            if (place := stored.places.item(node)) == ENCLOSING_CALL:
                return frames, True
            if len(frames) + len(stored.frames[place]) > _MAX_FRAMES:
                return [*frames, NOT_RECORDED], False
            frames += stored.frames[place]
            node = stored.parents.item(node)
        return frames, False

    @cached_property
    def _stored(self) -> _StoredTree | None:
        text, nodes, numbers = (
            self._tables.get(TABLE, it) for it in ("places", "nodes", "numbers")
        )
        if not (text and nodes and numbers):
            return None
        with suppress(ValueError, TypeError, RecursionError):
            frames = [tuple(map(stored_frame, place)) for place in json.loads(text)]
            parents, places = np.frombuffer(nodes, "<u4").reshape(2, -1)
            stored = _StoredTree(frames, parents, places, np.frombuffer(numbers, "<u4"))
            known = (places < len(frames)) | (places == ENCLOSING_CALL)
            sound = known & (parents < np.arange(len(parents)))
            if all(frames) and sound[1:].all() and stored.numbers.max() < len(parents):
                return stored
        return None


def stored_frame(row: list[object]) -> Frame:
    frame = Frame(*(typed(it, kind) for it, kind in zip(row, _FRAME_FIELDS, strict=True)))
    return frame._replace(owner=Owner(frame.owner))
