"""Telling the user what the system refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from callproof.errors import CallproofError


@contextmanager
def explained(cause: str, remedy: str = "") -> Iterator[None]:
    """Turns an OSError into a CallproofError: "cannot write x: Permission denied"."""
    try:
        yield
    except OSError as error:
        raise CallproofError(f"{cause}: {error.strerror or error}", remedy) from error
