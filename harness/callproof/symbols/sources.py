"""The line of source that a frame is at, as long as the file still has that line."""

import re
import zlib
from functools import lru_cache
from pathlib import Path

from callproof.symbols.frames import Frame, Owner

_MAX_BYTES = 8 << 20
_SOURCE = re.compile(r"/.*\.(?:[ch](?:c|h|pp|xx)?|cu|i[np][lp]|py|f(?:90)?|rs)", re.IGNORECASE)
"""Without a checksum only these are read, or a stranger's trace could put any file in a report."""


def with_checksum(frame: Frame) -> Frame:
    """To be stored: later the file may have been edited."""
    text = b"" if frame.owner == Owner.PLATFORM else _line(frame.file, frame.line)
    return frame._replace(checksum=zlib.crc32(text))


def source_line(frame: Frame) -> str:
    """Empty unless it is at hand. With a checksum, it is also sought below the current folder."""
    parts = frame.file.split("/")
    below_here = ("/".join(parts[at:]) for at in range(1, len(parts)) if frame.checksum)
    for file in (frame.file, *below_here):
        text = _line(file, frame.line)
        if zlib.crc32(text) == frame.checksum or (not frame.checksum and _SOURCE.fullmatch(file)):
            return text.decode(errors="replace")
    return ""


def _line(file: str, number: int) -> bytes:
    try:
        path = Path(file).absolute()
        if (
            number < 1
            or not path.is_file()
            or not 0 < (status := path.stat()).st_size <= _MAX_BYTES
        ):
            return b""
        lines = _lines(path, status.st_mtime_ns, status.st_size)
    except (OSError, ValueError):
        return b""
    return lines[number - 1].strip() if number <= len(lines) else b""


@lru_cache(64)
def _lines(path: Path, *version: int) -> list[bytes]:
    return path.read_bytes().splitlines()
