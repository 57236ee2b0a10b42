"""Turns the call tree that the tracer wrote (tracer/call_tree.h) into the side table of backtraces.

Addresses are resolved here, while the programs and libraries are still at hand.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from callproof.symbols import (
    NOT_RECORDED,
    Backtrace,
    CodeAddress,
    Frame,
    frames_at,
    python_frame,
)
from callproof.symbols.owners import is_interpreter, native_frame
from callproof.symbols.sources import with_checksum
from callproof.trace import backtraces
from callproof.trace.side_tables import SideTableWriter

FILES = "*.backtraces"
NODE = np.dtype([("number", "<u4"), ("parent", "<u4"), ("code", "<u8"), ("offset", "<u8")])

_RECORD = struct.Struct("<III4xQ")
_BATCH = 1 << 14
_NODES, _BINARY, _FUNCTION = range(3)
_IN_ENCLOSING_CALL = 0, 2
_CodePlace = tuple[int, int]
"""The key of a binary or a Python function, and an address or a line."""


class _TreeRecord(NamedTuple):
    kind: int
    key: int
    first: bytes
    second: bytes


def pack(files: Iterable[Path], writer: SideTableWriter, anonymous: bool) -> None:
    written, definitions = bytearray(), {}
    for record in (it for path in files for it in _records(path)):
        if record.kind == _NODES and len(record.first) % NODE.itemsize == 0:
            written += record.first
        else:
            definitions[record.key] = record
    if not written:
        return
    nodes = np.frombuffer(written, NODE)
    frames = _resolve({(code, offset) for _, _, code, offset in _rows(nodes)}, definitions)
    tree = backtraces.TreeBuilder()
    places = {
        place: tree.place(tuple(map(Frame.without_folders, own)) if anonymous else own)
        for place, own in sorted(frames.items())
    }
    places[_IN_ENCLOSING_CALL] = backtraces.ENCLOSING_CALL
    # A node's number is higher than its parent's.
    for number, parent, code, offset in _rows(nodes[nodes["number"].argsort()]):
        tree.add(number, parent, places[code, offset])
    tree.write(writer)


def binaries(files: Iterable[Path]) -> set[str]:
    """The paths of the programs and libraries that made calls."""
    return {os.fsdecode(it.first) for path in files for it in _records(path) if it.kind == _BINARY}


def _rows(nodes: NDArray[Any]) -> Iterator[tuple[int, int, int, int]]:
    for at in range(0, len(nodes), _BATCH):
        yield from nodes[at : at + _BATCH].tolist()


def _records(path: Path) -> Iterator[_TreeRecord]:
    """A kill may have cut off the last."""
    data, at = path.read_bytes(), 0
    while (start := at + _RECORD.size) <= len(data):
        kind, first, second, key = _RECORD.unpack_from(data, at)
        if (at := start + first + second) <= len(data):
            yield _TreeRecord(kind, key, data[start : start + first], data[start + first : at])


def _resolve(
    places: set[_CodePlace], definitions: dict[int, _TreeRecord]
) -> dict[_CodePlace, Backtrace]:
    binaries = {key: it for key, it in definitions.items() if it.kind == _BINARY}
    paths = {key: os.fsdecode(it.first) for key, it in binaries.items()}
    unchanged = {key for key, it in binaries.items() if _begins_with(paths[key], it.second)}
    hidden = {key for key, path in paths.items() if is_interpreter(path)}
    wanted = ((code, at) for code, at in places if code in unchanged and code not in hidden)
    resolved = frames_at(CodeAddress(paths[code], at) for code, at in wanted)

    def frames(code: int, offset: int) -> Backtrace:
        if code in hidden:
            return ()
        if code in unchanged:
            return resolved[CodeAddress(paths[code], offset)]
        if code in paths:
            return (native_frame("", "", 0, paths[code], offset),)
        if function := definitions.get(code):
            return (python_frame(_text(function.second), _text(function.first), offset),)
        return (Frame() if code else NOT_RECORDED,)

    return {place: tuple(map(with_checksum, frames(*place))) for place in places}


def _begins_with(path: str, header: bytes) -> bool:
    """A file that was rebuilt since it was loaded would give wrong names."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(header)) == header
    return False


def _text(wide: bytes) -> str:
    try:
        return wide.decode("utf-32-le", "surrogatepass")
    except UnicodeError:
        return ""
