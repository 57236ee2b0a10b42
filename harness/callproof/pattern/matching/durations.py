"""How long calls took, as a pattern's `duration` sees it."""

from dataclasses import replace
from decimal import Decimal
from itertools import chain

from callproof.pattern.catalog import DURATION
from callproof.pattern.syntax import Constant, Expected, Pattern, walk
from callproof.trace import UNRECORDED, Call
from callproof.trace.durations import NANOSECONDS


class Duration(int):
    """In nanoseconds. It prints in full, since it may miss its bound by very little."""

    def __str__(self) -> str:
        unit = next((name for name, size in NANOSECONDS.items() if self >= size), "ns")
        return f"{Decimal(int(self)) / NANOSECONDS[unit]}{unit}"


def duration_of(call: Call) -> object:
    """A call that never returned may have taken any time."""
    return UNRECORDED if call.end is None else Duration(call.end - call.start)


def limits_in(value: Expected) -> list[int]:
    return sorted(int(it.number or 0) for it in walk(value) if isinstance(it, Constant))


def time_limits(pattern: Pattern) -> list[int]:
    """Those of the pattern, and of the calls that it must be inside or outside."""
    own = (limits_in(it.value) for it in pattern.args if it.name == DURATION.name)
    return sorted([*next(own, ()), *chain(*map(time_limits, pattern.ancestors))])


def untimed(pattern: Pattern) -> Pattern:
    """It matches whatever the pattern would, if calls took other times."""
    args = tuple(it for it in pattern.args if it.name != DURATION.name)
    inside = pattern.inside and untimed(pattern.inside)
    return replace(pattern, args=args, inside=inside, outside=None)
