"""A cache for loops, whose keys repeat soon or never."""

from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class BoundedCache(dict[_Key, _Value]):
    """It starts afresh when it is full, so that a hit costs no more than a dict's."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def keep(self, key: _Key, value: _Value) -> _Value:
        if len(self) >= self._limit:
            self.clear()
        self[key] = value
        return value
