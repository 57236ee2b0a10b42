"""One piece of work on each of many items, in a process for each core."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from callproof import progress
from callproof.errors import CallproofError

_MAX_WORKERS = 16
"""A long trace may take a gigabyte, and a login node has hundreds of cores."""

_Input = TypeVar("_Input")
_T = TypeVar("_T")
_work: Callable[[Any], Any]


def in_parallel(
    work: Callable[[_Input], _T], items: Sequence[_Input], label: str, jobs: int | None = None
) -> list[_T]:
    """The results, in the order of `items`, which is also the order in which they are begun."""
    workers = min(len(items), jobs or min(len(os.sched_getaffinity(0)), _MAX_WORKERS))
    # Forked workers need no imports, no pickled `work`, and no guard in the user's main script.
    context = multiprocessing.get_context("fork")
    watched, lifeline = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start, (work, watched, lifeline))
    try:
        futures = [pool.submit(_do, item) for item in items]
        with progress.task(label, len(items)) as task:
            for future in as_completed(futures):
                future.result()
                task.done += 1
        pool.shutdown()
        return [future.result() for future in futures]
    except BrokenProcessPool as error:
        raise CallproofError(
            "one of callproof's own processes was killed, perhaps for lack of memory",
            "Give callproof fewer cores, as with `taskset -c 0,1`.",
        ) from error
    finally:
        lifeline.close()
        watched.close()


def _start(work: Callable[[Any], Any], watched: Connection, lifeline: Connection) -> None:
    global _work
    _work, progress.enabled = work, False
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends these to the parent too
        signal.signal(number, signal.SIG_IGN)
    lifeline.close()
    threading.Thread(target=_end_with, args=(watched,), daemon=True).start()


def _end_with(watched: Connection) -> None:
    """The pipe closes when the parent gives up, or is killed."""
    watched.poll(None)
    os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)
