"""The traced end of a `Series`: runs each script that it is sent in a fork of itself.

It has loaded the kit and started no driver, so a fork is as good as a new process.
"""

import ctypes
import json
import os
import select
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from callproof.api.kit import ur

_GLANCE_S = 0.05
_IDLE_GLANCES = 6
"""A script has hung if for so long all its threads sleep and it uses no processor time."""
_MOST_GLANCES = 1200
"""For one that wakes now and then, and uses next to none."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    ur.bind_all()
    for line in sys.stdin:
        request = json.loads(line)
        busy_limit = request.pop("busy_limit")
        if not (pid := os.fork()):
            _run(**request)
        hung = _has_hung(pid, busy_limit)
        if hung:
            os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        print(json.dumps({"code": code, "hung": hung}), flush=True)


def _run(script: str, output: str, environment: dict[str, str]) -> NoReturn:
    os.environ.update(environment)
    with Path(output).open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    status, names = 0, {"__name__": "__main__", "__file__": script}
    try:
        exec(compile(Path(script).read_bytes(), script, "exec"), names)
    except BaseException:
        status = 1
        traceback.print_exc()
    sys.stdout.flush()
    ctypes.CDLL(None).exit(status)  # the libraries' destructors run, and Python's slow ones do not
    raise AssertionError


def _has_hung(pid: int, busy_limit: float) -> bool:
    """By what it does and not by the clock, which a busy machine would stretch."""
    descriptor, idle, last = os.pidfd_open(pid), 0, 0.0
    try:
        for _ in range(_MOST_GLANCES):
            if select.select([descriptor], [], [], _GLANCE_S)[0]:
                return False
            used, asleep = _activity(pid)
            idle, last = idle + 1 if asleep and used == last else 0, used
            if idle >= _IDLE_GLANCES or used > busy_limit:
                break
        return True
    finally:
        os.close(descriptor)


def _activity(pid: int) -> tuple[float, bool]:
    """The processor time so far, and whether all threads sleep."""

    def fields(folder: Path) -> list[bytes]:
        return (folder / "stat").read_bytes().rpartition(b")")[2].split()

    process = Path(f"/proc/{pid}")
    with suppress(OSError, IndexError):
        ticks = sum(map(int, fields(process)[11:13]))
        asleep = all(fields(it)[0] == b"S" for it in (process / "task").iterdir())
        return ticks / os.sysconf("SC_CLK_TCK"), asleep
    return 0.0, False  # a thread has just ended


if __name__ == "__main__":
    main()
