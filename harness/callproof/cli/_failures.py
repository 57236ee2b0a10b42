"""Failures that the machine causes, whichever line of callproof they happen to strike."""

import errno
import mmap
import os
from collections.abc import Iterator

from callproof.errors import CallproofError

_HEADROOM = 120 << 20
"""What numpy and the rest take to load, with a margin."""
_REMEDIES = {
    errno.ENOSPC: "Make room on that disk.",
    errno.EDQUOT: "Make room within your quota.",
    errno.EMFILE: "Raise `ulimit -n`.",
    errno.ENOENT: "Check that nothing removes it while callproof runs.",
}


def require_headroom() -> None:
    """numpy's OpenBLAS, short of memory as it loads, exits with the status of a violation."""
    if not _has_headroom():
        raise MemoryError


def explanation(error: Exception) -> CallproofError | None:
    """The cause and the remedy; None if callproof itself is at fault."""
    causes = list(_causes(error))
    # Libraries tell of a failed allocation in many ways: ImportError, SystemError and more.
    is_foreseen = isinstance(error, CallproofError | OSError)
    if any(map(_is_lack_of_memory, causes)) or not (is_foreseen or _has_headroom()):
        return CallproofError(
            "there is not enough memory",
            "Raise `ulimit -v` or the job's limit. For a large trace, record less with --only.",
        )
    if any(map(_is_in_deleted_folder, causes)):
        return CallproofError("the current folder has been deleted", "`cd` to one that exists.")
    if isinstance(error, OSError):
        subject = f"cannot use {error.filename}: " if error.filename else ""
        remedy = _REMEDIES.get(error.errno or 0, "Check the path, its permissions and its disk.")
        return CallproofError(f"{subject}{error.strerror or error}", remedy)
    return error if isinstance(error, CallproofError) else None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _has_headroom() -> bool:
    try:
        mmap.mmap(-1, _HEADROOM, mmap.MAP_PRIVATE).close()
    except (OSError, MemoryError):
        return False
    return True


def _is_lack_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    is_zstd = type(error).__name__ == "ZstdError"  # importing it takes memory
    return isinstance(error, MemoryError) or (is_zstd and "not enough memory" in str(error))


def _is_in_deleted_folder(error: BaseException) -> bool:
    if not isinstance(error, FileNotFoundError) or str(error.filename).startswith("/"):
        return False
    try:
        os.getcwd()  # noqa: PTH109 (pathlib is slow to import)
    except FileNotFoundError:
        return True
    return False
