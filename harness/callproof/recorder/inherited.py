"""What this process was started with, and a workload is to get, though Python has changed it."""

import os
import signal
from contextlib import suppress
from pathlib import Path

_IGNORED = "CALLPROOF_IGNORED_SIGNALS"
"""Set by tracer/launcher.c."""
_IGNORED_BY_PYTHON = 1 << (signal.SIGPIPE - 1) | 1 << (signal.SIGXFSZ - 1)
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")


def environment() -> dict[str, str]:
    """Without the LC_CTYPE that Python gives itself in the C locale (PEP 538)."""
    variables = dict(os.environ)
    variables.pop(_IGNORED, None)
    if variables.get("LC_CTYPE") in _COERCED_LOCALES:
        with suppress(OSError):
            entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
            del variables["LC_CTYPE"]
            for name, _, value in (it.partition("=") for it in entries):
                if name == "LC_CTYPE":
                    variables[name] = value
    return variables


def ignored_signals() -> int:
    """Of the signals that Python always ignores, those that were so before, as a mask."""
    if (told := os.environ.get(_IGNORED, "")).isdecimal():
        return int(told) & _IGNORED_BY_PYTHON
    # `python -m callproof` and pytest have no launcher, but a shell passes on what it ignores.
    parent = Path(f"/proc/{os.getppid()}")
    with suppress(OSError, IndexError):
        if (parent / "exe").readlink().name in _SHELLS:
            mask = (parent / "status").read_bytes().partition(b"\nSigIgn:")[2].split()[0]
            return int(mask, 16) & _IGNORED_BY_PYTHON
    return 0


def descriptors() -> list[int]:
    """Those beyond the standard streams that stay open across exec."""
    found = []
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(OSError):  # the one that listed them is closed by now
            if int(entry.name) > 2 and os.get_inheritable(int(entry.name)):
                found.append(int(entry.name))
    return found
