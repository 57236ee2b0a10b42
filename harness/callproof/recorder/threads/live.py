"""Reads the threads of running processes."""

import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from callproof.recorder.threads import ptrace
from callproof.recorder.threads.process_memory import Mapping, ProcessMemory
from callproof.recorder.threads.python import python_frames
from callproof.recorder.threads.stacks import ReadThread
from callproof.recorder.threads.unwinding import PC, SP, Unwinder, Walk

_TIME_LIMIT_S = 15
_MAX_STACK = 1 << 20
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def read_threads(pids: Iterable[int]) -> tuple[list[ReadThread], list[str]]:
    """Those that can be read, and notes about the rest."""
    # Yama lets an ancestor read a process, but not that ancestor's other children, so this runs
    # here. It has a thread of its own because a tracer's end lets go of all that it has seized.
    reader = _ThreadReader()
    with ThreadPoolExecutor(1) as own:
        return own.submit(list, reader.all(sorted(pids))).result(), reader.notes


class _ThreadReader:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._unwinder = Unwinder()
        self._deadline = time.monotonic() + _TIME_LIMIT_S

    def all(self, pids: list[int]) -> Iterator[ReadThread]:
        for done, pid in enumerate(pids):
            if time.monotonic() > self._deadline:
                self.notes.append(f"{len(pids) - done:,} more processes were not read in time")
                return
            try:
                yield from self._process(pid)
            except PermissionError:
                self.notes.append(_forbidden("read the workload's threads"))
            except OSError:
                pass  # it has ended

    def _process(self, pid: int) -> Iterator[ReadThread]:
        tasks = {int(it.name): it for it in Path(f"/proc/{pid}/task").iterdir()}
        # A first thread that has ended shows no memory, although the others live.
        living = ((it, maps) for it in tasks.values() if (maps := (it / "maps").read_bytes()))
        for task, maps in living:
            with (task / "mem").open("rb", buffering=0) as file:
                mappings = map(_mapping, map(os.fsdecode, maps.split(b"\n")[:-1]))
                memory = ProcessMemory(mappings, lambda at, size: os.pread(file.fileno(), size, at))
                yield from self._threads(pid, tasks, memory)
            return

    def _threads(
        self, pid: int, tasks: dict[int, Path], memory: ProcessMemory
    ) -> Iterator[ReadThread]:
        frames = python_frames(pid, tasks, memory, self.notes)
        for tid, task in sorted(tasks.items()):
            with suppress(FileNotFoundError, ProcessLookupError):
                name = (task / "comm").read_bytes().decode(errors="backslashreplace").rstrip("\n")
                walk = self._walk(tid, task, memory)
                addresses = list(map(memory.code_address, walk.addresses))
                yield ReadThread(pid, tid, name, addresses, frames.get(tid, ()), "", walk.complete)

    def _walk(self, tid: int, task: Path, memory: ProcessMemory) -> Walk:
        asleep = self._asleep(task, memory)
        if asleep.complete or time.monotonic() > self._deadline:
            return asleep
        try:
            with ptrace.stopped(tid) as registers:
                stack = _stack(memory, registers[SP])
        except PermissionError:
            if b"\nTracerPid:\t0\n" not in (status := (task / "status").read_bytes()):
                self.notes.append(
                    "some backtraces are cut short, as a debugger holds their threads"
                )
            elif b"\nState:\tZ" not in status:
                self.notes.append(_forbidden("stop a thread, so some backtraces are cut short"))
        except (TimeoutError, ChildProcessError):
            self.notes.append(
                f"thread {tid} would not stop: it may be stuck in the kernel's driver"
            )
        else:
            return self._unwinder.walk(memory, registers, stack)
        return asleep

    def _asleep(self, task: Path, memory: ProcessMemory) -> Walk:
        """Of a thread that is not running, the kernel tells two registers. Mostly they suffice."""
        with suppress(OSError, ValueError):
            state = (task / "syscall").read_text()
            sp, pc = (int(it, 16) for it in state.split()[-2:])
            stack = _stack(memory, sp)
            if pc and state == (task / "syscall").read_text():
                return self._unwinder.walk(memory, {SP: sp, PC: pc}, stack)
        return Walk([], False)


def _mapping(line: str) -> Mapping:
    span, _, offset, _, _, *path = line.split(maxsplit=5)
    start, end = span.split("-")
    return Mapping(int(start, 16), int(end, 16), int(offset, 16), "".join(path))


def _stack(memory: ProcessMemory, sp: int) -> bytes:
    mapping = memory.mapping(sp)
    return memory.read(sp, min(mapping.end - sp, _MAX_STACK) if mapping else _MAX_STACK)


def _forbidden(what: str) -> str:
    remedy = "Run callproof with CAP_SYS_PTRACE; in Docker, `--cap-add SYS_PTRACE`"
    with suppress(OSError, ValueError):
        if (scope := int(_YAMA.read_text())) > 1:
            remedy = f"kernel.yama.ptrace_scope is {scope}, and must be 0 or 1"
    return f"the system does not let callproof {what}. {remedy}."
