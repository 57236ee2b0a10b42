"""Several files read as one, so that a long recording need not be copied to be opened."""

import io
from collections.abc import Sequence
from typing import IO, Any


class Spliced(io.RawIOBase):
    """The first so many bytes of each file. It takes them over, unless they are `borrowed`."""

    def __init__(self, parts: Sequence[tuple[IO[bytes], int]], borrowed: bool = False) -> None:
        self._parts, self._at, self._borrowed = parts, 0, borrowed

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, sum(size for _, size in self._parts))[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        at = self._at
        for file, size in self._parts:
            if at < size:
                file.seek(at)
                data = file.read(min(len(buffer), size - at))
                buffer[: len(data)] = data
                self._at += len(data)
                return len(data)
            at -= size
        return 0

    def close(self) -> None:
        for file, _ in () if self._borrowed else self._parts:
            file.close()
        super().close()
