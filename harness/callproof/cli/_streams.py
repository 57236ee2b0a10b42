"""Standard output and error that may be closed, full, or a pipe that nobody reads."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from callproof.errors import CallproofError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def guard() -> None:
    """From now on a failed write to stdout is explained, and one to stderr is dropped."""
    if sys.stdout is sys.__stdout__:
        sys.stdout = _text(_Output(sys.stdout), sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _text(_StandardFile(sys.stderr), sys.stderr)


def _text(raw: "_StandardFile", like: TextIO | None) -> TextIO:
    by_line = like is None or like.line_buffering or getattr(like, "write_through", False)
    encoding = like.encoding if like else "utf-8"
    return io.TextIOWrapper(
        io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=bool(by_line)
    )


class _StandardFile(io.RawIOBase):
    """After one failure it swallows everything, or Python would fail again when it exits."""

    def __init__(self, original: TextIO | None) -> None:
        self._original = original
        self._failed = False

    def fileno(self) -> int:
        # The number of a stream that was closed from the start may by now be some file's.
        return self._original.fileno() if self._original else -1

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return os.isatty(self.fileno())

    def seekable(self) -> bool:
        return self._original is not None and self._original.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return os.lseek(self.fileno(), offset, whence)

    def write(self, data: "ReadableBuffer") -> int:
        if not self._failed:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                self._failed = True
                self._complain(error)
        return memoryview(data).nbytes

    def _complain(self, error: OSError) -> None:
        """There is nowhere to say that standard error has failed."""


class _Output(_StandardFile):
    def _complain(self, error: OSError) -> None:
        if isinstance(error, BrokenPipeError):
            raise error
        reason = error.strerror if self._original else "it is closed"
        raise CallproofError(
            f"cannot write to standard output: {reason}",
            "Redirect it to a file on a disk with room, or to /dev/null.",
        ) from error
