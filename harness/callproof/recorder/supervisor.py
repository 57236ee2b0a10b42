"""The recorder's end of tracer/supervisor.c, which starts a workload and adopts its orphans."""

import os
import select
import signal
import socket
import struct
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from callproof._native import installed
from callproof.errors import CallproofError, explained
from callproof.recorder import inherited

_STARTED, _FAILED, _ENDED, _INTERRUPTED = range(4)
_REPORT = struct.Struct("<ii")
_RELEASE = 0
_LONGEST_POLL_S = 3600.0


class Supervisor:
    """With `output` for its two streams, the workload ends if this process does."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        cwd: str | os.PathLike[str] | None,
        output: Sequence[IO[bytes]],
        stdin: int | None,
    ) -> None:
        self.pid: int | None = None
        self.code: int | None = None
        """Of the workload's first process, once it has ended. Negative for a signal."""
        self.finished = False
        """No descendant is left."""
        self.interrupted = False
        """The whole process group got SIGINT, and the workload did not handle it."""
        self._cannot_start = f"cannot start {command[0]}"
        if cwd is not None and not Path(cwd).is_dir():
            raise CallproofError(f"{self._cannot_start} in {cwd}: there is no such folder")
        with explained(self._cannot_start):
            self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            settings = (theirs.fileno(), int(bool(output)), inherited.ignored_signals())
            with theirs:
                self._process = subprocess.Popen(
                    [installed("lib/supervisor"), *map(str, settings), *command],
                    env={f"_{name}": value for name, value in environment.items()},
                    cwd=cwd,
                    stdin=stdin,
                    stdout=output[0] if output else None,
                    stderr=output[1] if output else None,
                    # An MPI launcher talks to its ranks through inherited descriptors.
                    pass_fds=[theirs.fileno(), *(() if output else inherited.descriptors())],
                )

    def listen(self, deadline: float) -> bool:
        """Waits for one piece of news, and says whether it came before the deadline."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        while not poller.poll(1000 * min(max(deadline - time.monotonic(), 0), _LONGEST_POLL_S)):
            if time.monotonic() >= deadline:
                return False
        with suppress(ConnectionResetError):  # it left a request unread; its reports still follow
            self._take(self._socket.recv(_REPORT.size))
        return True

    def _take(self, report: bytes) -> None:
        if not report:
            self.finished = True
            if self._process.wait() or self.code is None:
                raise LostError
            return
        kind, value = _REPORT.unpack(report)
        if kind == _STARTED:
            self.pid = value
        elif kind == _FAILED:
            raise CallproofError(
                f"{self._cannot_start}: {os.strerror(value)}",
                "Check its spelling, that it is executable, and PATH.",
            )
        elif kind == _ENDED:
            self.code = os.waitstatus_to_exitcode(value)
            self.interrupted &= self.code == -signal.SIGINT
        elif kind == _INTERRUPTED:
            self.interrupted = True

    def send(self, number: int) -> None:
        """SIGKILL goes to all descendants, any other signal to the first process."""
        with suppress(OSError):
            self._socket.send(bytes([number]), socket.MSG_NOSIGNAL)

    def descendants(self) -> set[int]:
        children = defaultdict(list)
        for stat in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):
                parent = (stat / "stat").read_bytes().rpartition(b")")[2].split()[1]
                children[int(parent)].append(int(stat.name))
        found = children.pop(self._process.pid, [])
        for pid in found:
            found += children.pop(pid, [])
        return set(found)

    def close(self, patience: float) -> None:
        """Lets go of the descendants that are left, unless they are being killed."""
        self.send(_RELEASE)
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)


class LostError(Exception):
    """The supervisor was killed, and with it went all knowledge of the workload's processes."""
