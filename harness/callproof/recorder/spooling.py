"""The life of a spool folder: claimed, filled by the tracer, and replaced by the packed trace."""

import errno
import fcntl
import io
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from callproof.errors import CallproofError, explained
from callproof.recorder import workload
from callproof.trace.packing import pack
from callproof.trace.spool import MANIFEST, PLAN, Spool, spool_folder

VARIABLE = "CALLPROOF_SPOOL"
_UNWRITABLE = "Choose a writable folder with free space."


def mark_of(folder: Path) -> str:
    """The entry in the environment of all processes that record into `folder`."""
    return f"{VARIABLE}={folder}"


@contextmanager
def claimed(output: Path) -> Iterator[Path]:
    """The spool lies beside the trace, where `Trace.open` finds it if callproof is killed."""
    folder = spool_folder(output.absolute())
    if output.exists() and not output.is_file():
        raise CallproofError(f"{output} is not a regular file", "Name a file with -o.")
    with explained(f"cannot write {output}", _UNWRITABLE):
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CallproofError(
                f"another recording is writing to {output}",
                "Give each its own name: -o takes %h (host), %p (process) and %r (MPI rank).",
            ) from None
        except OSError:
            pass  # some cluster file systems have no locks
        yield folder
    finally:
        os.close(lock)


def rescue(folder: Path, output: Path) -> list[str]:
    """Empties the folder of what a killed recorder left, and says where that went."""
    if not any(folder.iterdir()):
        return []
    if pids := workload.survivors(mark_of(folder), patience=0):
        raise CallproofError(
            f"an earlier workload is still recording into {folder}",
            f"End it (kill {' '.join(map(str, sorted(pids)))}), or choose another name.",
        )
    kept = output.with_name(f"{output.name}.unfinished")
    try:
        spool = Spool.read(folder)
        with kept.open("wb") as file:
            pack(spool, file)
    except (OSError, ValueError) as error:
        raise CallproofError(
            f"{folder} is in the way: {error}", "Remove it, or choose another name."
        ) from error
    for part in folder.iterdir():
        part.unlink()
    return [f"an earlier recording did not finish; what it had is now {kept}"]


def prepare(folder: Path, plan: bytes, manifest: Mapping[str, Any]) -> None:
    try:
        (folder / PLAN).write_bytes(plan)
        (folder / MANIFEST).write_text(json.dumps(manifest))
    except OSError as error:
        shutil.rmtree(folder)
        raise CallproofError(f"cannot write {folder}: {error.strerror}", _UNWRITABLE) from error


def store(spool: Spool, output: Path) -> list[str]:
    """Replaces the spool by the packed trace, and returns the trace's warnings."""
    draft = spool.folder / "packed"
    remedy = f"What was recorded is in {spool.folder}, which opens like a trace."
    with explained(f"cannot write {output}", remedy):
        if (warnings := _pack_if_it_fits(spool, draft)) is None:
            # The spool itself has filled the disk, and its packed form is far smaller.
            warnings = pack(spool, packed := io.BytesIO())
            for part in spool.folder.glob("*.spool"):
                part.unlink()
            draft.write_bytes(packed.getbuffer())
        draft.replace(output)
    shutil.rmtree(spool.folder, ignore_errors=True)
    return warnings


def _pack_if_it_fits(spool: Spool, path: Path) -> list[str] | None:
    try:
        with path.open("wb") as file:
            return pack(spool, file)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        return None
