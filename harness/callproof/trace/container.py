"""The header, the frames and the index of a `.cptrace` file. See docs/trace-format.md."""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

import zstandard

MAGIC = b"\x89CPTRACE"
VERSION = 2
CUT_OFF = "the file is cut off or damaged"

MAX_INDEX_BYTES = 128 << 20
_ANY_INDEX_BYTES, _INDEX_BYTES_PER_BYTE = 4 << 20, 64
_HEADER = struct.Struct("<8sI")
_FRAME = struct.Struct("<II")
FRAME_HEADER = _FRAME.size
_LEVEL = 1


class DamagedError(ValueError):
    """The bytes are not what a writer would have produced."""


class NewerFormatError(ValueError):
    pass


def frame(data: bytes | memoryview) -> bytes:
    packed = zstandard.compress(data, _LEVEL)
    return _FRAME.pack(len(packed), zlib.crc32(packed)) + packed


def frames(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Still compressed, up to the first that is cut off or damaged. The file has `size` bytes."""
    while len(header := file.read(_FRAME.size)) == _FRAME.size:
        length, checksum = _FRAME.unpack(header)
        if not 0 < length <= size or zlib.crc32(packed := file.read(length)) != checksum:
            return
        yield packed


def expand(packed: bytes, at_most: int) -> bytes:
    try:
        if not 0 <= zstandard.frame_content_size(packed) <= at_most:
            raise DamagedError("a frame is larger than the index says")
        return zstandard.decompress(packed)
    except zstandard.ZstdError as error:
        raise DamagedError(str(error)) from error


def write_index(file: IO[bytes], index: dict[str, Any]) -> None:
    file.write(_HEADER.pack(MAGIC, VERSION))
    file.write(frame(json.dumps(index, separators=(",", ":")).encode()))


def read_version(file: IO[bytes]) -> int:
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise DamagedError("it does not begin like one")
    if (version := int(_HEADER.unpack(header)[1])) > VERSION:
        raise NewerFormatError(version)
    if not version:
        raise DamagedError("it has no format version")
    return version


def read_index(file: IO[bytes], size: int) -> Any:
    if (packed := next(frames(file, size), None)) is None:
        raise DamagedError("its index is cut off or damaged")
    limit = min(_ANY_INDEX_BYTES + _INDEX_BYTES_PER_BYTE * size, MAX_INDEX_BYTES)
    try:
        return json.loads(expand(packed, limit))
    except DamagedError:
        raise DamagedError(f"its index is damaged, or larger than {limit >> 20} MiB") from None
