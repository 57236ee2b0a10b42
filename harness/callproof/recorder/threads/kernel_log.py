"""Linux logs the thread and the instruction of each fault that no handler takes."""

import os
import re
import signal
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from callproof.recorder.threads.process_memory import PT_LOAD, linked_address, segments
from callproof.recorder.threads.stacks import ReadThread, fault
from callproof.symbols import CodeAddress

_FAULT = re.compile(
    r"[^;]*;(?:traps: )?(?P<name>.*)\[(?P<tid>\d+)\]:? "
    r"(?:segfault at (?P<address>[0-9a-f]+)|(?P<trap>general protection|trap [a-z ]+)\D*?)"
    r" ip[ :](?P<ip>[0-9a-f]+) sp\S* ?\S* error[ :]\w+"
    # Older kernels do not give the offset into the file.
    r"(?: in (?P<module>.+)\[(?:(?P<offset>[0-9a-f]+),)?(?P<start>[0-9a-f]+)\+[0-9a-f]+\])?"
)
_TRAPS = {"trap invalid opcode": signal.SIGILL, "trap divide error": signal.SIGFPE}
_NAME_LENGTH = 15
_RECORD_BYTES = 8192
_EXECUTABLE, _PAGE = 1, 4096


class KernelLog:
    """What is logged from now on, where the system lets this user read the log."""

    def __init__(self) -> None:
        self._file: int | None = None
        with suppress(OSError):
            self._file = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
            os.lseek(self._file, 0, os.SEEK_END)

    def records(self) -> Iterator[str]:
        while self._file is not None:
            try:
                record = os.read(self._file, _RECORD_BYTES)
            except BrokenPipeError:  # some were overwritten; the rest follow
                continue
            except OSError:
                return
            if not record:
                return
            yield os.fsdecode(record)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)


def crashed_threads(
    records: Iterable[str], pids: Collection[int], files: Collection[str], ending: int | None
) -> list[ReadThread]:
    """Those of the workload, which had these processes and files and ended by that signal.

    The log does not name a thread's process. A fault in another thread than a process's first
    counts only if it fits the workload, and no fault in another place fits as well.
    """
    paths = {Path(it).name: it for it in files}
    names = {it[:_NAME_LENGTH] for it in paths}
    certain, likely = [], []
    for logged in filter(None, map(_FAULT.match, records)):
        tid, number = int(logged["tid"]), _TRAPS.get(logged["trap"], signal.SIGSEGV)
        if logged["name"] not in names and logged["module"] not in paths:
            continue
        address = int(logged["address"], 16) if logged["address"] else None
        place = _place(logged, paths.get(logged["module"]))
        thread = ReadThread(0, tid, logged["name"], [place], fault=fault(number, address))
        if tid in pids:
            certain.append(thread._replace(pid=tid))
        elif number == ending:
            likely.append(thread)
    return certain or (likely[-1:] if len({it.addresses[0] for it in likely}) == 1 else [])


def _place(logged: re.Match[str], path: str | None) -> CodeAddress:
    if not logged["module"]:
        return CodeAddress("", 0)
    found = []
    with suppress(OSError), Path(path or "").open("rb") as file:
        found = segments(lambda offset, size: os.pread(file.fileno(), size, offset))
    code = next((it.offset for it in found if it.type == PT_LOAD and it.flags & _EXECUTABLE), 0)
    offset = code - code % _PAGE + int(logged["ip"], 16) - int(logged["start"], 16)
    offset = int(logged["offset"], 16) if logged["offset"] else offset
    return CodeAddress(path or logged["module"], linked_address(found, offset) or offset)
