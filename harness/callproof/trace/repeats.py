"""Polls that were counted instead of stored: each is like a stored call, and came after it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from callproof.api.codec import typed
from callproof.trace.container import DamagedError
from callproof.trace.metadata import NEVER


class PollRun(NamedTuple):
    """A poll was made `times` more, and the last of these returned at `until`."""

    call: int
    times: int
    until: int
    size: int
    """How many calls each time made: the poll, and those inside it."""


def read_repeats(rows: Sequence[Any], calls: int) -> Iterator[PollRun]:
    """Those of the first so many calls: a file that is cut off lacks the others."""
    for row in rows:
        repeat = PollRun._make(typed(it, int) for it in row)
        if not 0 <= min(repeat) <= max(repeat) < NEVER:
            raise DamagedError("a count of polls is impossible")
        if repeat.call < calls:
            yield repeat
