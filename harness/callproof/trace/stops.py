"""Why the software device stopped a process: the host's accesses that strict memory forbids.

The device appends lines to a file in the spool (device/strict/stop.cpp).
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from callproof.symbols import CodeAddress, Frame, frames_at, user_frame
from callproof.trace.backtraces import stored_frame
from callproof.trace.side_tables import SideTables, SideTableWriter

FILE, VARIABLE = "stops.log", "CALLPROOF_STOP_LOG"
_TABLE = "stops"


class Moment(NamedTuple):
    tid: int
    time: int


class StoppedCommand(NamedTuple):
    is_kernel: bool
    writes: bool
    appended: Moment
    submitted: Moment


class Stop(NamedTuple):
    pid: int
    deed: str
    """What the host does: "reads", "writes", "touches", "changes" or "frees"."""
    address: int
    command: StoppedCommand | None
    """None if the memory is a device's."""
    access: Moment | None
    """None if the access was only noticed afterwards."""
    site: Frame | None


def pack(files: Path, tables: SideTableWriter, is_anonymous: bool) -> None:
    path = files / FILE
    records = os.fsdecode(b"\n" + path.read_bytes()).split("\nstop ")[1:] if path.exists() else []
    for number, record in enumerate(records):
        with suppress(ValueError):  # a full disk may have cut it short
            tables.add(_TABLE, str(number), json.dumps(_parsed(record, is_anonymous)).encode())


def read(tables: SideTables) -> Iterator[Stop]:
    for key in tables.keys(_TABLE):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            yield _decoded(json.loads(tables.get(_TABLE, key) or b""))


def _parsed(record: str, is_anonymous: bool) -> dict[str, Any]:
    first, *lines = record.split("\n")
    pid, deed, address = first.split()
    stop: dict[str, Any] = {"pid": int(pid), "deed": deed, "address": int(address)}
    code = []
    for line in lines:
        match line.split(" ", 2):
            case ["frame", offset, module]:
                code.append(CodeAddress(module, int(offset)))
            case ["command", kind, verb]:
                stop |= {"is_kernel": kind == "kernel", "writes": verb == "writes"}
            case [key, tid, time]:
                stop[key] = int(tid), int(time)
    frames = frames_at(code)
    if site := user_frame(tuple(frame for it in code for frame in frames.get(it, ()))):
        stop["site"] = site.without_folders() if is_anonymous else site
    return stop


def _decoded(stop: dict[str, Any]) -> Stop:
    def moment(key: str) -> Moment:
        return Moment(*map(int, stop[key]))

    command = None
    if "is_kernel" in stop:
        kind = bool(stop["is_kernel"]), bool(stop["writes"])
        command = StoppedCommand(*kind, moment("appended"), moment("submitted"))
    return Stop(
        int(stop["pid"]),
        str(stop["deed"]),
        int(stop["address"]) % (1 << 64),
        command,
        moment("access") if "access" in stop else None,
        stored_frame(stop["site"]) if "site" in stop else None,
    )
