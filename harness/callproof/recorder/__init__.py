"""Starts a workload under the tracer and packs what it wrote."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from callproof.recorder.recording import Run, record

__all__ = ["Run", "record"]


def __getattr__(name: str) -> Any:
    # Workloads import `regions` from here, and must not pay for numpy.
    if name not in __all__:
        raise AttributeError(name)
    from callproof.recorder import recording

    return getattr(recording, name)
