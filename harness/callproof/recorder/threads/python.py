"""The Python frames of another process, which py-spy reads without stopping it."""

import json
import os
import subprocess
from collections.abc import Collection
from importlib import metadata
from pathlib import Path
from typing import Any

from callproof.recorder.threads.process_memory import ProcessMemory
from callproof.symbols import Backtrace, python_frame
from callproof.symbols.owners import is_interpreter

_TIME_LIMIT_S = 5
_ATTEMPTS = 2
"""A stack that changes while it is read spoils one."""
_TID_IN_PTHREAD = 0x2D0
_MAX_FRAMES = 256


class _Unreadable(Exception):
    pass


def python_frames(
    source: int | Path, tids: Collection[int], memory: ProcessMemory, notes: list[str]
) -> dict[int, Backtrace]:
    """By thread, of a process or a core file. A failure is added to `notes`."""
    if not any(is_interpreter(it.path) for it in memory.mappings):
        return {}
    try:
        threads = _dump(f"--pid={source}" if isinstance(source, int) else f"--core={source}")
    except _Unreadable as error:
        notes.append(f"py-spy could not read Python's frames: {error}")
        return {}
    found = {}
    for thread in threads:
        # Before 3.11 Python keeps only glibc's own id of a thread, which is an address.
        own = memory.read(thread["thread_id"] + _TID_IN_PTHREAD, 4)
        ids = (int.from_bytes(own, "little"), thread["os_thread_id"])
        if tid := next((it for it in ids if it in tids), None):
            frames = thread["frames"][:_MAX_FRAMES]
            found[tid] = tuple(
                python_frame(it["name"], it["filename"], it["line"]) for it in frames
            )
    return found


def _dump(source: str) -> Any:
    try:
        command = [_program(), "dump", "--nonblocking", "--json", source]
        for _ in range(_ATTEMPTS):
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIME_LIMIT_S
            )
            if not done.returncode:
                return json.loads(done.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired, metadata.PackageNotFoundError) as error:
        raise _Unreadable(error) from error
    reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    raise _Unreadable(reason.removeprefix("Error: "))


def _program() -> str:
    """The environment that callproof is installed in need not be on PATH."""
    files = metadata.files("py-spy") or ()
    return next((os.fspath(it.locate()) for it in files if it.name == "py-spy"), "py-spy")
