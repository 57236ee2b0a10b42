"""`why` asks the recorder of a running workload for its threads. The system lets a parent look."""

import os
import time
from contextlib import suppress
from pathlib import Path

from callproof.recorder import spooling
from callproof.recorder.threads.watch import ANSWER, QUESTIONS, dump_of
from callproof.trace.spool import Spool, spool_folder
from callproof.trace.thread_dump import ThreadDump

_PATIENCE_S = 60


def live_dump(path: Path) -> ThreadDump | None:
    """None unless a workload is recording into this trace or spool."""
    try:
        spool = Spool.read(spool_folder(path) if spool_folder(path).is_dir() else path)
        has_recorder = spooling.is_claimed(spool.folder)
    except (OSError, ValueError, LookupError):
        return None  # opening the trace will say what is wrong
    if has_recorder:
        dump = _ask(spool)
    else:  # its recorder was killed
        dump = dump_of(pids) if (pids := list(map(int, spooling.writers(spool.files)))) else None
    return dump.anonymous() if dump and spool.manifest["anonymous"] else dump


def _ask(spool: Spool) -> ThreadDump | None:
    question = spool.files / QUESTIONS / os.urandom(8).hex()
    answer, deadline = question.with_suffix(ANSWER), time.monotonic() + _PATIENCE_S
    try:
        question.parent.mkdir(exist_ok=True)
        question.touch()
        while question.exists() and spooling.is_claimed(spool.folder):
            if time.monotonic() > deadline:
                return ThreadDump(notes=("the recorder did not answer when asked for backtraces",))
            time.sleep(0.05)
        return ThreadDump.decode(answer.read_bytes())
    except FileNotFoundError:
        return None  # the run has ended meanwhile
    except OSError as error:
        cause = f"cannot ask the recorder for backtraces: {error.strerror}"
        return ThreadDump(notes=(f"{cause}. Ask as the user who records.",))
    finally:
        for it in (question, answer):
            with suppress(OSError):
                it.unlink()
