"""The threads of a crashed process, from the core file that the system wrote. It stays there."""

import os
import signal
import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from callproof.recorder.threads.process_memory import (
    PT_LOAD,
    PT_NOTE,
    Mapping,
    ProcessMemory,
    Segment,
    segments,
)
from callproof.recorder.threads.python import python_frames
from callproof.recorder.threads.stacks import ReadThread, fault
from callproof.recorder.threads.unwinding import SYSTEM_CALL, USER_REGISTERS, Unwinder, registers_of

_THREAD, _PROCESS, _SIGNAL, _FILES = 1, 3, 0x53494749, 0x46494C45
_MAX_NOTES = 256 << 20
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_SENT_BY_KERNEL = 0x80


def threads_of_cores(
    paths: Iterable[Path], pids: Collection[int]
) -> tuple[list[ReadThread], list[str]]:
    """From those of the files that are cores of these processes; and notes on what they lack."""
    unwinder, threads, notes = Unwinder(), list[ReadThread](), list[str]()
    for path in paths:
        with (
            suppress(OSError, OverflowError, LookupError, ValueError, struct.error),
            path.open("rb") as file,
        ):
            core = _Core(file.fileno())
            if core.pid in pids:
                own = {it.tid: it for it in core.threads(unwinder)}
                python = python_frames(path, own, core.memory, notes)
                threads += (it._replace(python=python.get(it.tid, ())) for it in own.values())
    return threads, notes


class _Core:
    def __init__(self, file: int) -> None:
        self._file = file
        found = segments(lambda offset, size: os.pread(file, size, offset))
        self._loads = [it for it in found if it.type == PT_LOAD]
        self._notes = defaultdict(list)
        for segment in (it for it in found if it.type == PT_NOTE):
            for kind, data in self._read_notes(segment):
                self._notes[kind].append(data)
        self.pid, name = struct.unpack_from("<24xi12x16s", self._notes[_PROCESS][0])
        self._name = name.partition(b"\0")[0].decode(errors="backslashreplace")
        self.memory = ProcessMemory(self._mappings(), self._read)

    def threads(self, unwinder: Unwinder) -> Iterator[ReadThread]:
        number, code, address = struct.unpack_from("<i4xi4xQ", self._notes[_SIGNAL][0])
        has_address = number in _FAULTS[:2] and 0 < code < _SENT_BY_KERNEL
        crash = fault(number, address if has_address else None)
        for status in self._notes[_THREAD]:  # the one that crashed is the first
            (tid,) = struct.unpack_from("<i", status, 32)
            registers = USER_REGISTERS.unpack_from(status, 112)
            walk = unwinder.walk(self.memory, registers_of(registers))
            # A handler that prints a message and raises the signal again is not where it crashed.
            raised_again = crash and number in _FAULTS and registers[SYSTEM_CALL] >= 0
            own = walk.addresses[walk.in_handler if raised_again else 0 :]
            addresses = list(map(self.memory.code_address, own))
            yield ReadThread(self.pid, tid, self._name, addresses, (), crash, walk.complete)
            crash = ""

    def _read_notes(self, segment: Segment) -> Iterator[tuple[int, bytes]]:
        data, at = os.pread(self._file, min(segment.size, _MAX_NOTES), segment.offset), 0
        while at < len(data):
            name_size, size, kind = struct.unpack_from("<III", data, at)
            start = at + 12 + -name_size % 4 + name_size
            if data[at + 12 : start].startswith(b"CORE\0"):
                yield kind, data[start : start + size]
            at = start + -size % 4 + size

    def _mappings(self) -> Iterator[Mapping]:
        data = self._notes[_FILES][0]
        count, page = struct.unpack_from("<QQ", data)
        rows = struct.iter_unpack("<QQQ", data[16 : 16 + 24 * count])
        for (start, end, pages), path in zip(
            rows, data[16 + 24 * count :].split(b"\0"), strict=False
        ):
            yield Mapping(start, end, pages * page, os.fsdecode(path))

    def _read(self, address: int, size: int) -> bytes:
        """A core leaves out what the process had not changed in the files that it mapped."""
        place = bisect_right(self._loads, address, key=lambda it: it.address)
        if place and address + size <= (load := self._loads[place - 1]).address + load.size:
            return os.pread(self._file, size, load.offset + address - load.address)
        if not (mapping := self.memory.mapping(address)) or not Path(mapping.path).is_file():
            return b""
        with Path(mapping.path).open("rb") as file:
            return os.pread(file.fileno(), size, mapping.offset + address - mapping.start)
