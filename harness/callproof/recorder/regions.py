"""Lets a Python workload mark named regions of its run."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

TEST_PREFIX = "pytest: "
"""With its name, this is the region in which a test of a recorded suite runs."""


@contextmanager
def region(name: str) -> Iterator[None]:
    """Mark the enclosed calls for `region: NAME`. Outside a recording it does nothing."""
    mark, encoded = _marker(), name.encode(errors="backslashreplace")
    mark(encoded, True)
    try:
        yield
    finally:
        mark(encoded, False)


@cache
def _marker() -> Callable[[bytes, bool], object]:
    if hooks := os.environ.get("CALLPROOF_HOOKS"):
        return ctypes.CDLL(hooks).callproof_mark_region
    # Where the environment was cleared, the tracer answers to the bare name.
    with suppress(OSError):
        return ctypes.CDLL("libcallproof_hooks.so").callproof_mark_region
    return lambda name, begins: None
