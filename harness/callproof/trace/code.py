"""The side table of the binaries that the drivers were given. tracer/code.c writes their files."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from callproof.trace.side_tables import SideTables, SideTableWriter
from callproof.trace.values import Digest

TABLE, FILES = "code", "*.code"
MAX_BYTES = 1 << 30
"""Of all modules together, before compression."""


def pack(files: Iterable[Path], writer: SideTableWriter) -> None:
    for path in files:
        data = b""
        with suppress(FileNotFoundError):  # the tracer removes one that fills the disk
            data = path.read_bytes()
        if path.name.startswith(f"{len(data)}-"):
            writer.add(TABLE, path.stem, data)


def read(tables: SideTables, digest: Digest) -> bytes | None:
    data = tables.get(TABLE, f"{digest.size}-{digest.digest:016x}")
    return data if data is not None and len(data) == digest.size else None
