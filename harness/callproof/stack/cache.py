"""The per-user cache. A folder in it is either absent or complete."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from callproof import progress
from callproof.errors import explained


def cache_folder(environ: Mapping[str, str] = os.environ) -> Path:
    """`$CALLPROOF_CACHE`, else `callproof` in the XDG cache. It may not exist yet."""
    if chosen := environ.get("CALLPROOF_CACHE"):
        return Path(chosen).absolute()
    home = environ.get("HOME") or Path.home()
    return Path(environ.get("XDG_CACHE_HOME") or Path(home, ".cache"), "callproof").absolute()


def cached(folder: Path, build: Callable[[Path], object]) -> Path:
    """`folder`, which `build` first fills under another name if it is absent."""
    if not folder.is_dir():
        with workshop(folder.parent, folder.name) as scratch:
            if not folder.is_dir():
                draft = scratch / "draft"
                draft.mkdir()
                build(draft)
                put_in_place(draft, folder)
    return folder


def put_in_place(draft: Path, folder: Path) -> Path:
    """Where there are no locks, another process may have been faster. Its folder is as good."""
    try:
        return draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return folder


@contextmanager
def workshop(parent: Path, name: str) -> Iterator[Path]:
    """The lock on `name`, and a scratch folder whose contents can be renamed into `parent`."""
    remedy = "Set CALLPROOF_CACHE to a writable folder with 2 GB free."
    bench = parent / ".work" / name
    with explained(f"cannot write {name} to the cache at {parent}", remedy):
        bench.mkdir(parents=True, exist_ok=True)
        with (bench / "lock").open("w") as lock:
            # Some cluster file systems have no locks. There, no scratch is known to be abandoned.
            with suppress(OSError):
                with progress.task(f"waiting for another process to finish with {name}"):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                for abandoned in bench.glob("scratch*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
            # A fresh name, because the children of a killed installer may still be writing.
            scratch = Path(tempfile.mkdtemp(prefix="scratch", dir=bench))
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
