"""The life of a spool folder: claimed, filled by the tracer, and replaced by the packed trace."""

import errno
import fcntl
import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from callproof.errors import CallproofError, explained
from callproof.recorder.outputs import UNWRITABLE, require_replaceable
from callproof.trace.journal import BLOCKS
from callproof.trace.packing import pack
from callproof.trace.roster import ROSTER, blank_roster
from callproof.trace.spool import LAYOUT, MANIFEST, PLAN, Spool, spool_folder

VARIABLE = "CALLPROOF_SPOOL"
_DRAFT = "packed"
_OWN_NAME = re.compile(rf"{MANIFEST}|{PLAN}|{_DRAFT}|run-[0-9a-f]{{16}}|\d+\.(spool|notes)")


@contextmanager
def claimed(output: Path) -> Iterator[Path]:
    """The spool lies beside the trace, where `Trace.open` finds it if callproof is killed."""
    with explained(f"cannot write {output}", UNWRITABLE):
        folder = spool_folder(output.absolute())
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


def is_claimed(folder: Path) -> bool:
    """Whether its recorder lives. Without locks, that has to be assumed."""
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    finally:
        os.close(lock)
    return False


def is_in_use(files: Path) -> bool:
    """Whether a process records into this folder, on whichever host and whoever started it."""
    try:
        with (files / PLAN).open("r+b") as plan:
            fcntl.flock(plan, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def writers(files: Path) -> list[str]:
    """The processes of this host that record into the folder."""
    plan, pids = os.fsencode(files.resolve() / PLAN) + b"\n", []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if plan in (process / "maps").read_bytes():
                pids.append(process.name)
    return sorted(pids, key=int)


def rescue(folder: Path, output: Path) -> list[str]:
    """Empties the folder of what a killed recorder left, and says where that went."""
    names = [part.name for part in folder.iterdir()]
    if not names:
        return []
    if foreign := [name for name in names if not _OWN_NAME.fullmatch(name)]:
        raise CallproofError(
            f"{folder} is in the way: {min(foreign)} in it is no part of a recording",
            "Move it, or choose another name.",
        )
    try:
        spool = Spool.read(folder)
        spools = [spool, *spool.of_other_hosts()]
    except (FileNotFoundError, ValueError):
        _empty(folder)  # the kill came before the workload started, or after the trace was written
        return []
    if (pids := writers(spool.files)) or any(is_in_use(it.files) for it in spools):
        how = f" (kill {' '.join(pids)})" if pids else ""
        raise CallproofError(
            f"an earlier workload is still recording into {folder}",
            f"End it{how}, or choose another name.",
        )
    kept = [it.with_name(f"{it.name}.unfinished") for it in trace_paths(spools, output)]
    for it, path in zip(spools, kept, strict=True):
        store(it, path)
    _empty(folder)
    return [f"an earlier recording did not finish; what it had is now {path}" for path in kept]


def prepare(folder: Path, plan: bytes, manifest: Mapping[str, Any], spares_disk: bool) -> Path:
    """Returns the folder for the tracer. A process left from another run cannot know its name."""
    files = folder / f"run-{os.urandom(8).hex()}"
    try:
        files.mkdir()
        (files / PLAN).write_bytes(plan)
        (files / ROSTER).write_bytes(blank_roster(spares_disk))
        (files / MANIFEST).write_text(
            json.dumps({**manifest, "layout": LAYOUT, "files": files.name})
        )
        (files / MANIFEST).replace(folder / MANIFEST)
    except OSError as error:
        remove(folder)
        raise CallproofError(f"cannot write {folder}: {error.strerror}", UNWRITABLE) from error
    return files


def trace_paths(spools: list[Spool], output: Path) -> list[Path]:
    """`app.cptrace` for the first, which is this host's, and `app.HOST.cptrace` for the others."""
    paths = [output]
    for number, spool in enumerate(spools[1:], 1):
        host = spool.roster.host.replace("/", "_")
        path = output.with_name(f"{output.stem}.{host}{output.suffix}")
        paths.append(path.with_stem(f"{path.stem}-{number}") if path in paths else path)
    return paths


def store(spool: Spool, output: Path) -> list[str]:
    """Writes the packed trace, and returns its warnings."""
    require_replaceable(output)
    draft = spool.folder / _DRAFT
    remedy = f"What was recorded is in {spool.folder}, which opens like a trace."
    with explained(f"cannot write {output}", remedy):
        if (warnings := _pack_if_it_fits(spool, draft)) is None:
            # The spool itself has filled the disk, and its packed form is far smaller.
            packed, warnings = pack(spool, io.BytesIO())
            with packed:
                data = packed.read()
            large = (it for name in ("*.chunk", "*.spare", BLOCKS) for it in spool.files.glob(name))
            for part in (*large, *spool.code):
                part.unlink(missing_ok=True)
            draft.write_bytes(data)
        draft.replace(output)
    return warnings


def _pack_if_it_fits(spool: Spool, path: Path) -> list[str] | None:
    try:
        with path.open("wb") as file, tempfile.TemporaryFile(dir=spool.folder) as body:
            packed, warnings = pack(spool, body)
            with packed:
                shutil.copyfileobj(packed, file)
        return warnings
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        return None


def remove(folder: Path) -> None:
    with suppress(OSError):
        _empty(folder)
        folder.rmdir()


def _empty(folder: Path) -> None:
    """The manifest goes first: without it, what a kill leaves is not taken for a recording."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for part in folder.iterdir():
        if part.is_dir():
            shutil.rmtree(part, ignore_errors=True)
        else:
            part.unlink()
