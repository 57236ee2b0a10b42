"""Progress on standard error, for work that turns out to be slow."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_PATIENCE_S = 2.0
_TERMINAL_INTERVAL_S = 0.25
_LOG_INTERVAL_S = 30.0

enabled = False
"""The command line turns this on; a library stays quiet."""


@dataclass
class Task:
    """Work under way. Raise `done` towards `total`, if the total is known."""

    label: str
    total: int = 0
    done: int = 0

    def line(self, seconds: float) -> str:
        share = f" {100 * self.done // self.total}%" if self.total else ""
        return f"callproof: {self.label}{share} ({seconds:.0f} s)"


@contextmanager
def task(label: str, total: int = 0) -> Iterator[Task]:
    """Report on the enclosed work once it has taken two seconds."""
    work, finished = Task(label, total), threading.Event()
    if not enabled:
        yield work
        return
    reporter = threading.Thread(target=_report, args=(work, finished), daemon=True)
    with suppress(RuntimeError):  # no memory for a thread: the work may still fit
        reporter.start()
    try:
        yield work
    finally:
        finished.set()
        if reporter.is_alive():
            reporter.join()


def _report(work: Task, finished: threading.Event) -> None:
    started = time.monotonic()
    if finished.wait(_PATIENCE_S):
        return
    terminal = sys.stderr.isatty()
    while not finished.is_set():
        line = work.line(time.monotonic() - started)
        print(f"\r\x1b[K{line}" if terminal else f"{line}\n", end="", file=sys.stderr, flush=True)
        finished.wait(_TERMINAL_INTERVAL_S if terminal else _LOG_INTERVAL_S)
    if terminal:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
