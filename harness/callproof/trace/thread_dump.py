"""Where the workload's threads were at a timeout, at a crash, or when someone asked."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from callproof.symbols import Backtrace, Frame
from callproof.trace.anonymous import anonymous
from callproof.trace.backtraces import stored_frame
from callproof.trace.side_tables import SideTables, SideTableWriter

_TABLE, _KEY = "threads", "end"
FILE = "threads.json"
"""In the spool."""


class DumpedThread(NamedTuple):
    pid: int
    """0 if it is not known."""
    tid: int
    name: str
    backtrace: Backtrace
    fault: str = ""
    """If it crashed, how: "SIGSEGV at address 0x8"."""


@dataclass(frozen=True)
class ThreadDump:
    threads: tuple[DumpedThread, ...] = ()
    notes: tuple[str, ...] = ()
    """What could not be had, and what to do about it."""

    def encode(self) -> bytes:
        return json.dumps({"threads": self.threads, "notes": self.notes}).encode()

    @classmethod
    def decode(cls, data: bytes | None) -> Self | None:
        """None if it is damaged."""
        try:
            stored = json.loads(data or b"")
            return cls(tuple(map(_thread, stored["threads"])), tuple(map(str, stored["notes"])))
        except (ValueError, TypeError, KeyError, RecursionError):
            return None

    def anonymous(self) -> Self:
        threads = (
            it._replace(backtrace=tuple(map(Frame.without_folders, it.backtrace)))
            for it in self.threads
        )
        return replace(self, threads=tuple(threads), notes=tuple(anonymous(self.notes)))


def pack(files: Path, tables: SideTableWriter, is_anonymous: bool) -> None:
    path = files / FILE
    if path.exists() and (dump := ThreadDump.decode(path.read_bytes())):
        tables.add(_TABLE, _KEY, (dump.anonymous() if is_anonymous else dump).encode())


def read(tables: SideTables) -> ThreadDump:
    return ThreadDump.decode(tables.get(_TABLE, _KEY)) or ThreadDump()


def _thread(row: object) -> DumpedThread:
    match row:
        case [int(pid), int(tid), str(name), list(frames), str(fault)]:
            return DumpedThread(pid, tid, name, tuple(map(stored_frame, frames)), fault)
    raise ValueError
