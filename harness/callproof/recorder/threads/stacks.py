"""Threads as they were read, and the slower step from their addresses to frames."""

import signal
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from callproof.symbols import NOT_RECORDED, Backtrace, CodeAddress, Frame, frames_at
from callproof.symbols.owners import is_interpreter
from callproof.symbols.sources import with_checksum
from callproof.trace.thread_dump import DumpedThread, ThreadDump


class ReadThread(NamedTuple):
    pid: int
    tid: int
    name: str
    addresses: Sequence[CodeAddress]
    python: Backtrace = ()
    fault: str = ""
    complete: bool = False


def resolved(threads: Sequence[ReadThread], notes: Iterable[str] = ()) -> ThreadDump:
    frames = frames_at(it for thread in threads for it in thread.addresses if it.module)
    dumped = []
    for pid, tid, name, addresses, python, fault, complete in threads:
        native = [frame for it in addresses for frame in frames.get(it, [Frame()])]
        backtrace = tuple(map(with_checksum, _with_python(native, python)))
        backtrace += () if complete else (NOT_RECORDED,)
        dumped.append(DumpedThread(pid, tid, name, backtrace, fault))
    return ThreadDump(tuple(dumped), tuple(dict.fromkeys(notes)))


def _with_python(native: list[Frame], python: Backtrace) -> list[Frame]:
    """Python's frames take the place of the interpreter's, from where the innermost one runs."""
    evaluating = (at for at, it in enumerate(native) if it.function.startswith("_PyEval_Eval"))
    inside = (at for at, it in enumerate(native) if is_interpreter(it.module))
    place = next(evaluating, next(inside, len(native)))
    outer = (it for it in native[place:] if not (python and is_interpreter(it.module)))
    return [*native[:place], *python, *outer]


def fault(number: int, address: int | None) -> str:
    name = next((it.name for it in signal.Signals if it == number), f"signal {number}")
    return name if address is None else f"{name} at address {address:#x}"
