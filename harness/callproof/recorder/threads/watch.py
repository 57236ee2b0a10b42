"""When the recorder takes backtraces: at the timeout, after a crash, and when `why` asks.

A question is an empty file in the spool, so that it can come from another host or container.
"""

import os
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from callproof.recorder.threads.core_pattern import missing_core, possible_cores
from callproof.recorder.threads.kernel_log import KernelLog, crashed_threads
from callproof.recorder.threads.stacks import ReadThread, resolved
from callproof.trace import RunInfo, call_tree
from callproof.trace.spool import Spool
from callproof.trace.thread_dump import FILE, ThreadDump

QUESTIONS, ANSWER = "questions", ".json"
_CRASHES = {
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE),
    *(signal.SIGABRT, signal.SIGTRAP, signal.SIGSYS),
}


class Watch:
    """Of one run. Unwinding is slow to import and most runs end well, so that is put off."""

    def __init__(self, files: Path, cwd: str | os.PathLike[str] | None) -> None:
        self._files, self._folder = files, Path(cwd or "")
        self._since, self._log = time.time(), KernelLog()
        self._logged: list[str] = []
        self._at_timeout: tuple[list[ReadThread], list[str]] = [], []

    def meanwhile(self, processes: Callable[[], Collection[int]]) -> None:
        with suppress(OSError):
            asked = [it for it in (self._files / QUESTIONS).iterdir() if not it.suffix]
            answer = dump_of(processes()).encode() if asked else b""
            for question in asked:
                question.write_bytes(answer)
                question.replace(question.with_suffix(ANSWER))

    def at_timeout(self, processes: Collection[int]) -> None:
        """They are killed next. Stopped, they do no more than their time allowed."""
        for pid in sorted(processes):  # parents first, lest one act on its child's stop
            with suppress(OSError):
                os.kill(pid, signal.SIGSTOP)
        from callproof.recorder.threads.live import read_threads

        self._at_timeout = read_threads(processes)

    def conclude(self, spool: Spool, run: RunInfo) -> bool:
        """Leaves in the spool what there is to say of a hang or a crash, and tells if it has."""
        if not run.status:
            return False
        threads, notes = self._at_timeout if run.timed_out else self._crash(spool, run)
        if threads or notes:
            with suppress(OSError):  # the calls matter more, and a full disk may still hold them
                (self._files / FILE).write_bytes(resolved(threads, notes).encode())
        return bool(threads or notes)

    def close(self) -> None:
        self._logged = list(self._log.records())
        self._log.close()

    def _crash(self, spool: Spool, run: RunInfo) -> tuple[list[ReadThread], list[str]]:
        pids = {spool.manifest["pid"], *(it.pid for it in spool.images)}
        if cores := list(possible_cores(self._folder, self._since)):
            from callproof.recorder.threads.core_file import threads_of_cores

            threads, notes = threads_of_cores(cores, pids)
            if threads:
                return threads, notes
        kinds = ("executable", "library", "driver")
        noted = (it for image in spool.images for kind in kinds for it in image.notes[kind])
        files = {os.path.realpath(self._folder / it) for it in (*noted, run.command[0])}
        files |= call_tree.binaries(spool.call_tree)
        threads = crashed_threads(self._logged, pids, files, run.signal)
        crashed = threads or run.signal in _CRASHES
        return threads, [missing_core()] if crashed else []


def dump_of(processes: Collection[int]) -> ThreadDump:
    from callproof.recorder.threads.live import read_threads

    return resolved(*read_threads(processes))
