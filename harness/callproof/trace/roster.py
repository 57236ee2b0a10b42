"""Which host a spool belongs to, and which programs got away from it: see tracer/folder.h."""

import os
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

ROSTER = "roster"
_HEADER = struct.Struct("<72s40sIII4x")
_DEPARTURE = struct.Struct("<II56s")
_DEPARTURES = 512


@dataclass(frozen=True)
class Departure:
    """A program that was started, and in which the tracer was not."""

    program: str
    nested: bool
    """It ran under another recording."""


@dataclass(frozen=True)
class Roster:
    host: str = ""
    first_pid: int = 0
    unwatched: bool = False
    departures: tuple[Departure, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Self:
        data = (folder / ROSTER).read_bytes()
        host, _, _, first_pid, unwatched = _HEADER.unpack_from(data)
        departures = tuple(
            Departure(_text(program), bool(nested))
            for pid, nested, program in _DEPARTURE.iter_unpack(data[_HEADER.size :])
            if pid
        )
        return cls(_text(host), first_pid, bool(unwatched), departures)


def blank_roster(spares_disk: bool) -> bytes:
    boot = b""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    header = _HEADER.pack(os.fsencode(os.uname().nodename), boot, spares_disk, 0, 0)
    return header + bytes(_DEPARTURES * _DEPARTURE.size)


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="backslashreplace")
