"""Runs a workload as if callproof were not in between, and finds the processes that it leaves."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from callproof.errors import CallproofError, explained

TIMED_OUT = 124
"""The status that timeout(1) gives."""

_RELAYED = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


@dataclass(frozen=True)
class Completed:
    status: int
    """As a shell gives it: 128 + the signal; 124 after a timeout."""
    timed_out: bool
    stdout: str
    stderr: str

    @property
    def last_words(self) -> str:
        return self.stderr.strip().rpartition("\n")[2]


def run(
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    mark: str,
    cwd: str | os.PathLike[str] | None,
    timeout: float | None,
    capture: bool,
) -> Completed:
    """`mark` is an entry of `environment` that only this workload's processes have."""
    with ExitStack() as scope:
        # Files rather than pipes: a child that lingers with a pipe would hold us up.
        output = [scope.enter_context(tempfile.TemporaryFile()) for _ in range(2 * capture)]
        process = _start(command, environment, cwd, output)
        if not capture:
            scope.enter_context(_relaying_signals(process.send_signal))
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            _kill_all(process.pid, mark)

        timer = threading.Timer(timeout or 0, expire)
        try:
            if timeout is not None:
                timer.start()
            code = process.wait()
        except BaseException:
            _kill_all(process.pid, mark)
            process.wait()
            raise
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
        timed_out = expired.is_set() and code == -signal.SIGKILL
        status = TIMED_OUT if timed_out else code if code >= 0 else 128 - code
        stdout, stderr = [_text(file) for file in output] or ["", ""]
        return Completed(status, timed_out, stdout, stderr)


def survivors(mark: str, patience: float) -> set[int]:
    """The processes of a workload that are still running after `patience` seconds."""
    deadline = time.monotonic() + patience
    while True:
        pids = {pid for pid in _all_pids() if _is_marked(pid, mark)}
        if not pids or time.monotonic() >= deadline:
            return pids
        time.sleep(0.02)


def _start(
    command: Sequence[str],
    environment: Mapping[str, str],
    cwd: str | os.PathLike[str] | None,
    output: Sequence[IO[bytes]],
) -> subprocess.Popen[bytes]:
    if cwd is not None and not Path(cwd).is_dir():
        raise CallproofError(f"cannot start {command[0]} in {cwd}: there is no such folder")
    remedy = "Check its spelling, that it is executable, and PATH."
    with explained(f"cannot start {command[0]}", remedy):
        return subprocess.Popen(
            command,
            env=environment,
            cwd=cwd,
            stdin=subprocess.DEVNULL if output else None,
            stdout=output[0] if output else None,
            stderr=output[1] if output else None,
            close_fds=bool(output),  # an MPI launcher talks to its ranks through inherited ones
        )


@contextmanager
def _relaying_signals(send: Callable[[int], None]) -> Iterator[None]:
    def relay(number: int, frame: object) -> None:
        # The terminal has sent these to the workload already.
        if not (number in _FROM_KEYBOARD and _in_foreground()):
            send(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {it: signal.signal(it, relay) for it in (_RELAYED if in_main_thread else ())}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _kill_all(root: int, mark: str) -> None:
    """The workload stays in our process group for the terminal's sake, so it is searched for.

    All are stopped before any is killed, so that none can fork or be orphaned out of sight.
    """
    stopped: set[int] = set()
    found = {root}
    while found:
        _signal_all(found, signal.SIGSTOP)
        stopped |= found
        others = _all_pids() - stopped
        found = {pid for pid in others if _parent_of(pid) in stopped or _is_marked(pid, mark)}
    _signal_all(stopped, signal.SIGKILL)


def _signal_all(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _all_pids() -> set[int]:
    return {int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdecimal()}


def _parent_of(pid: int) -> int | None:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return None


def _is_marked(pid: int, mark: str) -> bool:
    with suppress(OSError):
        return os.fsencode(mark) in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return False


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="backslashreplace")
