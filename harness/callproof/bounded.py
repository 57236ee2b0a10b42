"""A cache for loops, whose keys repeat soon or never."""

from typing import TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class BoundedCache(dict[_K, _V]):
    """It starts afresh when it is full, so that a hit costs no more than a dict's."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def keep(self, key: _K, value: _V) -> _V:
        if len(self) >= self._limit:
            self.clear()
        self[key] = value
        return value
