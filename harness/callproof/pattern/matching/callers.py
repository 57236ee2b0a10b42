"""The names by which a pattern's `caller` knows the frames of a backtrace."""

import re
from collections.abc import Iterator
from functools import cache

from callproof.pattern.syntax import Constant, Expected, Matches, walk
from callproof.symbols import NOT_RECORDED, Backtrace, Frame, Owner
from callproof.trace import UNRECORDED

_SCOPE = re.compile(r"::|\.")


class CallerNames:
    """For one value. It keeps only the names that the value asks about."""

    def __init__(self, value: Expected) -> None:
        self._texts = {it.text for it in walk(value) if isinstance(it, Constant)}
        self._regexes = [it.regex for it in walk(value) if isinstance(it, Matches)]
        asked = (*self._texts, *(it.pattern for it in self._regexes))
        self._asks_for_folders = any("/" in it for it in asked)
        self._of_frame = cache(self._find)

    def of(self, backtrace: Backtrace) -> list[object]:
        """With UNRECORDED if it may have further names."""
        return list(
            {name: None for it in backtrace or [NOT_RECORDED] for name in self._of_frame(it)}
        )

    def _find(self, frame: Frame) -> list[object]:
        if frame == NOT_RECORDED:
            return [UNRECORDED]
        names: list[object] = [
            name
            for name in _names(frame)
            if name in self._texts or any(it.search(name) for it in self._regexes)
        ]
        # Without debug information, a frame hides its file and the functions inlined into it.
        anonymous = self._asks_for_folders and "/" not in frame.file
        vague = frame.owner == Owner.USER and (not frame.line or anonymous)
        return [*names, UNRECORDED] if vague else names


def _names(frame: Frame) -> Iterator[str]:
    """`a::f` is also `f`; `/src/a.c` is also `src/a.c`, `a.c` and `a.c:12`; `a.so.1` is `a.so`."""
    yield from _tails(frame.function, _SCOPE)
    for file in _tails(frame.file, "/"):
        yield from (file, f"{file}:{frame.line}")
    for module in _tails(frame.module, "/"):
        yield from (module, re.sub(r"(?<=\.so)\.[\d.]+$", "", module))


def _tails(text: str, separator: str | re.Pattern[str]) -> Iterator[str]:
    return (text[at:] for at in (0, *(it.end() for it in re.finditer(separator, text))) if text)
