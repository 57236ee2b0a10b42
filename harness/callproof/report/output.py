"""Files that reports are written to."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from callproof.errors import CallproofError


@contextmanager
def created(path: Path) -> Iterator[TextIO]:
    """A text file, compressed if its name ends in `.gz`, in a folder that is made if need be."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            gzip.open(path, "wt", compresslevel=3, encoding="utf-8")
            if path.suffix == ".gz"
            else path.open("w", encoding="utf-8")
        ) as file:
            yield file
        path.stat()  # writing succeeds even if the folder has been deleted meanwhile
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CallproofError(
            f"cannot write {path}: {error.strerror}", "Name a file in a writable folder with room."
        ) from error
