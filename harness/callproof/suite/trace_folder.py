"""Where the traces of a run go, and which of them stay."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from callproof.errors import explained

_REMEDY = "Name a writable folder with --keep."


class TraceFolder:
    """A folder from which `close` removes every trace that it named and was not told to keep."""

    def __init__(self, chosen: Path | None = None) -> None:
        self._temporary = chosen is None
        self._named: set[Path] = set()
        self._kept: set[Path] = set()
        with explained(f"cannot keep traces in {chosen or 'a temporary folder'}", _REMEDY):
            self._path = (
                chosen.absolute() if chosen else Path(tempfile.mkdtemp(prefix="callproof-"))
            )
            self._path.mkdir(parents=True, exist_ok=True)

    def name(self, stem: str) -> Path:
        path = self._path / f"{stem}.cptrace"
        self._named.add(path)
        return path

    def keep(self, path: Path) -> None:
        self._kept.add(path)

    def discard(self, path: Path) -> None:
        if path in self._named and path not in self._kept:
            with suppress(OSError):
                path.unlink()

    def close(self) -> None:
        for path in self._named:
            self.discard(path)
        if self._temporary and not self._kept & self._named:
            shutil.rmtree(self._path, ignore_errors=True)
