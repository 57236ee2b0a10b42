"""What a trace holds besides its calls: named tables of frames, which are read when asked for.

A row is `[key, offset, length]` in the index. A damaged row or frame is one that is not there.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from callproof.trace import container

KEY = "side_tables"
MAX_FRAME_BYTES = 256 << 20


class SideTableWriter:
    def __init__(self, body: IO[bytes]) -> None:
        """`body` stands behind the last block."""
        self._body, self._length = body, 0
        self._tables: dict[str, list[tuple[str, int, int]]] = {}

    def add(self, table: str, key: str, data: bytes | memoryview) -> None:
        self._body.seek(0, io.SEEK_END)  # a table may be made from the blocks before it
        length = self._body.write(container.frame(data))
        self._tables.setdefault(table, []).append((key, self._length, length))
        self._length += length

    def index(self) -> dict[str, Any]:
        """What the trace's index must say of them."""
        return {KEY: self._tables} if self._tables else {}


class SideTables:
    def __init__(self, index: Any, read: Callable[[int, int], bytes]) -> None:
        """`read` takes an offset from the end of the last block, and a length."""
        self._read = read
        tables = index.get(KEY)
        self._tables = {
            name: {row[0]: (row[1], row[2]) for row in rows if _is_row(row)}
            for name, rows in (tables.items() if isinstance(tables, dict) else ())
            if isinstance(rows, list)
        }

    @property
    def size(self) -> int:
        """In bytes, as the index has it."""
        return max((sum(it) for rows in self._tables.values() for it in rows.values()), default=0)

    def names(self) -> list[str]:
        return list(self._tables)

    def keys(self, table: str) -> list[str]:
        """In the order in which they were added."""
        return list(self._tables.get(table, ()))

    def get(self, table: str, key: str) -> bytes | None:
        if place := self._tables.get(table, {}).get(key):
            with suppress(OSError, container.DamagedError):
                stored = self._read(*place)
                for packed in container.frames(io.BytesIO(stored), len(stored)):
                    return container.expand(packed, MAX_FRAME_BYTES)
        return None


def _is_row(row: object) -> bool:
    match row:
        case [str(), int(offset), int(length)]:
            return 0 <= offset < 1 << 56 and 0 < length <= 2 * MAX_FRAME_BYTES
    return False
