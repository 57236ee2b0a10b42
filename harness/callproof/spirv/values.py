"""What is known of a value, for all the work-items that are run together."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Extents = Sequence[int]
"""The length of each axis. An axis counts work-items, or the rounds of a loop."""
PerItem = NDArray[Any]
"""A number for each work-item."""

LOADED, INTERNAL = 1 << 0, 1 << 1
"""Origins: it was read from memory; it points to local memory or to one of the module's globals."""
FIRST_ARGUMENT = 2
"""The bit of the arguments' first word. Behind those of all words come the private variables'."""


@dataclass(slots=True)
class Linear:
    """`base`, plus each axis times its step."""

    base: int
    steps: dict[int, int]

    def bounds(self, counts: Extents) -> tuple[int, int]:
        low = high = self.base
        for axis, step in self.steps.items():
            if step > 0:
                high += step * (counts[axis] - 1)
            else:
                low += step * (counts[axis] - 1)
        return low, high


class Diverged(Exception):
    """The work-items, or the rounds of a loop, cannot be run together.

    It also stands for the value that could not be worked out. Most such values are only stored,
    so it is raised only once one reaches an address or a branch.
    """

    def __init__(
        self,
        steps: dict[int, int],
        agree: Callable[[Extents], bool] | None = None,
        often: bool = True,
        sides: PerItem | None = None,
    ) -> None:
        self.steps, self.agree, self.sides = steps, agree, sides
        self.often = often
        """It would take many cuts along the axes to end it."""

    def agreeing(self, counts: Extents, axis: int) -> int:
        """How much of the axis, from its start, is free of it."""

        def differ(count: int) -> bool:
            return not (self.agree and self.agree([*counts[:axis], count, *counts[axis + 1 :]]))

        return bisect_left(range(1, counts[axis] + 1), True, key=differ)


Numeric: TypeAlias = int | Linear | PerItem | Diverged | None
"""Modulo the width of its type. None depends on data."""


@dataclass(eq=False, slots=True)
class Datum:
    number: Numeric
    origins: int = 0
    """A bit for each argument's word, or private variable, that it may be a pointer from."""


Data: TypeAlias = Datum | list["Data"]
"""A single `Datum` of a composite type stands for each of its parts."""

UNKNOWN, ZERO = Datum(None), Datum(0)


def origins_of(data: Data | Iterable[Data]) -> int:
    if isinstance(data, Datum):
        return data.origins
    origins = 0
    for part in data:
        origins |= origins_of(part)
    return origins


def scalar(data: Data) -> Datum:
    return data if isinstance(data, Datum) else Datum(None, origins_of(data))


def same_number(one: Numeric, other: Numeric) -> bool:
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    return isinstance(one, Diverged) or bool(one == other)


def join(old: Data, new: Data) -> Data:
    """What is known of a value that may be either. It is `old` itself if that says no more."""
    if old is new:
        return old
    if isinstance(old, list) and isinstance(new, list):
        parts = [join(*pair) for pair in zip(old, new, strict=True)]
        return old if all(a is b for a, b in zip(old, parts, strict=True)) else parts
    one, other = scalar(old), scalar(new)
    number = one.number if same_number(one.number, other.number) else None
    origins = one.origins | other.origins
    return one if number is one.number and origins == one.origins else Datum(number, origins)
