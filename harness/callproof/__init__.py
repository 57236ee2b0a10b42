"""Trace and check the Unified Runtime, Level Zero and OpenCL calls of a oneAPI program."""

from importlib import import_module
from typing import TYPE_CHECKING

from callproof.errors import CallproofError

if TYPE_CHECKING:
    from callproof._public import Trace, check, diff, record, sweep
    from callproof.recorder.regions import region

__all__ = ["CallproofError", "Trace", "check", "diff", "record", "region", "sweep"]


def __getattr__(name: str) -> object:
    # Workloads and every start of pytest import this package, so it loads nothing unasked.
    if name not in __all__:
        raise AttributeError(f"module 'callproof' has no attribute {name!r}")
    home = "callproof.recorder.regions" if name == "region" else "callproof._public"
    return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
