"""Runs a workload as if callproof were not in between, and finds the processes that it leaves."""

import math
import os
import signal
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from callproof.recorder.supervisor import Supervisor
from callproof.recorder.threads.watch import Watch

TIMED_OUT = 124
"""The status that timeout(1) gives."""

_GRACE_S = 2.0
"""How long the workload's other processes may take to follow its first."""
_GLANCE_S = 0.25
"""How often to look whether someone has asked for backtraces."""
_RELAYED = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)


@dataclass(frozen=True)
class Completed:
    status: int
    """As a shell gives it: 128 + the signal; 124 after a timeout."""
    timed_out: bool
    stdout: str
    stderr: str
    pid: int | None
    survivors: frozenset[int] | None
    """The descendants that are still running, as far as they can be named. None: there are none."""
    interrupted: bool
    """By a Ctrl-C that is meant for our caller too."""

    @property
    def last_words(self) -> str:
        return last_line(self.stderr)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def run(
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    cwd: str | os.PathLike[str] | None,
    timeout: float | None,
    capture: bool,
    replay_input: bool = False,
    watch: Watch,
) -> Completed:
    with ExitStack() as scope:
        # Files rather than pipes: a child that lingers with a pipe would hold us up.
        output = [scope.enter_context(tempfile.TemporaryFile()) for _ in range(2 * capture)]
        stdin = _input_file(scope) if replay_input else subprocess.DEVNULL if capture else None
        supervisor = Supervisor(command, environment, cwd, output, stdin)
        scope.callback(supervisor.close, _GRACE_S)
        try:
            if not capture:
                scope.enter_context(_relaying_signals(supervisor.send))
            code, expired = _wait(supervisor, math.inf if timeout is None else timeout, watch)
        except BaseException:
            supervisor.send(signal.SIGKILL)
            raise
        survivors = None if supervisor.finished else frozenset(supervisor.descendants())
        timed_out = expired and code == -signal.SIGKILL
        status = TIMED_OUT if timed_out else code if code >= 0 else 128 - code
        stdout, stderr = [_text(file) for file in output] or ["", ""]
        return Completed(
            status, timed_out, stdout, stderr, supervisor.pid, survivors, supervisor.interrupted
        )


def _input_file(scope: ExitStack) -> int:
    """Our own input if it is a file, which is then left as it was found, for the next run."""
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(0).st_mode):
            scope.callback(os.lseek, 0, os.lseek(0, 0, os.SEEK_CUR), os.SEEK_SET)
            return 0
    return subprocess.DEVNULL


def _wait(supervisor: Supervisor, timeout: float, watch: Watch) -> tuple[int, bool]:
    """The exit code of the first process, and whether time ran out."""
    deadline, expired = time.monotonic() + timeout, False
    while supervisor.code is None:
        if supervisor.listen(min(deadline, time.monotonic() + _GLANCE_S)):
            continue
        if time.monotonic() < deadline:
            watch.meanwhile(supervisor.descendants)
        else:
            watch.at_timeout(supervisor.descendants())
            supervisor.send(signal.SIGKILL)
            deadline, expired = math.inf, True
    deadline = time.monotonic() + _GRACE_S
    while not supervisor.finished and supervisor.listen(deadline):
        pass
    return supervisor.code, expired


@contextmanager
def _relaying_signals(send: Callable[[int], None]) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    relayed = _RELAYED if in_main_thread else ()
    previous = {it: signal.signal(it, lambda number, _: send(number)) for it in relayed}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="backslashreplace")
