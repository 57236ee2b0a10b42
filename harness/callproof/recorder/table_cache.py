"""Compiling a table takes longer than a small workload runs, so tables are kept in the cache."""

import functools
import hashlib
import marshal
import shutil
import zlib
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

from callproof import api
from callproof.errors import CallproofError
from callproof.recorder import answers, tables, timing
from callproof.recorder.tables import ApiTable
from callproof.stack import cache_folder, cached
from callproof.trace import layout, timing_files


def cached_tables(compile_all: Callable[[], list[ApiTable]], source: bytes = b"") -> list[ApiTable]:
    """`source` is whatever the tables depend on, apart from callproof itself."""
    compile_once = functools.cache(compile_all)

    def store(draft: Path) -> None:
        # Uncompressed, for the checksum alone: the tracer trusts every offset in a table.
        packed = zlib.compress(marshal.dumps([astuple(it) for it in compile_once()]), level=0)
        (draft / "tables").write_bytes(packed)

    key = hashlib.sha1(_own_source() + source, usedforsecurity=False).hexdigest()[:16]
    folder = cache_folder() / "plans" / key
    try:
        packed = (cached(folder, store) / "tables").read_bytes()
        return [ApiTable(*it) for it in marshal.loads(zlib.decompress(packed))]
    except (CallproofError, OSError, zlib.error):
        # Neither damage nor a read-only home is a reason not to record.
        shutil.rmtree(folder, ignore_errors=True)
        return compile_once()


@functools.cache
def _own_source() -> bytes:
    model = Path(api.__file__).parent
    sources = [
        *(path for pattern in ("*.py", "*/*.py", "data/*") for path in model.glob(pattern)),
        *(Path(f"{it.__file__}") for it in (answers, tables, timing, layout, timing_files)),
        Path(__file__),
    ]
    contents = b"".join(path.read_bytes() for path in sorted(sources) if path.is_file())
    return hashlib.sha1(contents, usedforsecurity=False).digest()
