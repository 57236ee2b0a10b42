"""Reads the bounds on a time, a size or a ratio."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from callproof.pattern.syntax import AllOf, Constant, Expected, Limit, spell
from callproof.trace.durations import NANOSECONDS
from callproof.yamlfile.document import Node, Scalar, Table
from callproof.yamlfile.reader import Reader, number_in, trap_in

_LARGEST = (1 << 63) - 1


class BoundedQuantity(NamedTuple):
    name: str
    example: str
    units: Mapping[str, int]
    """In lower case. The empty one is for a plain number."""
    is_whole: bool = True
    may_be_exact: bool = True


TIME = BoundedQuantity(
    "a time",
    "250us, 2.5ms or 1s",
    NANOSECONDS | dict.fromkeys(("\u00b5s", "\u03bcs"), NANOSECONDS["us"]),
    may_be_exact=False,
)
SIZE = BoundedQuantity(
    "a size",
    "4096, 64KiB or 1.5GiB",
    dict.fromkeys(("", "b", "bytes"), 1)
    | {it + end: 1024 ** (n + 1) for n, it in enumerate("kmgt") for end in ("", "b", "ib")},
)
RATIO = BoundedQuantity("a ratio", "2 or 0.1", {"": 1}, is_whole=False)


@dataclass(frozen=True)
class Bounds:
    low: float
    high: float
    """Both are included."""
    value: Expected
    """The same, as it was written."""

    def admit(self, least: float, most: float, lenient: bool) -> bool:
        """Whether all amounts between these are within the bounds or, if lenient, any."""
        if lenient:
            return self.low <= most and least <= self.high
        return self.low <= least and most <= self.high

    def __str__(self) -> str:
        return spell(self.value)


def read_bounds(reader: Reader, node: Node, measure: BoundedQuantity, what: str) -> Bounds:
    """`{min: A, max: B}`, either of them, or one exact amount."""
    diagnostics, example = reader.diagnostics, measure.example.partition(" or ")[2]
    if isinstance(node, Scalar) and measure.may_be_exact:
        exact = _amount(reader, node, measure)
        return Bounds(exact.number or 0, exact.number or 0, exact)
    if not isinstance(node, Table) or not node.keys:
        diagnostics.add(node.source, f"{what} takes bounds", f"write {{max: {example}}}")
        return Bounds(0, math.inf, AllOf(()))
    before = diagnostics.count
    given = reader.table(node, ("min", "max"), what).values
    limits = {key: _amount(reader, it, measure) for key, it in given.items()}
    low = (limits["min"].number or 0) if "min" in limits else 0
    high = (limits["max"].number or 0) if "max" in limits else math.inf
    if diagnostics.count == before and low > high:
        diagnostics.add(node.source, "`min` is above `max`", "swap them")
    elif diagnostics.count == before and (low, high) == (0, math.inf):
        diagnostics.add(node.source, f"{what} is always at least 0", "raise `min`, or add `max`")
    parts = tuple(Limit(it, upper=key == "max") for key, it in limits.items())
    return Bounds(low, high, parts[0] if len(parts) == 1 else AllOf(parts))


def _amount(reader: Reader, node: Node, measure: BoundedQuantity) -> Constant:
    before = reader.diagnostics.count
    text = reader.word(node)
    if reader.diagnostics.count > before:
        return Constant(text)
    digits, unit = text, ""
    if number_in(text) is None and (split := re.fullmatch(r"(.*?[0-9.])\s*([^\W\d_]+)", text)):
        digits, unit = split[1], split[2].lower()
    number, remedy = number_in(digits), f"write it as {measure.example}"
    if number is None or (unit and unit not in measure.units):
        problem, remedy = f"`{text}` is not {measure.name}", trap_in(digits) or remedy
    elif number and unit not in measure.units:
        problem = f"`{text}` has no unit"
    elif not 0 <= (amount := Decimal(str(number)) * measure.units.get(unit, 1)) <= _LARGEST:
        problem = f"`{text}` is out of the range of {measure.name}"
    else:
        return Constant(text, round(amount) if measure.is_whole else float(amount))
    reader.diagnostics.add(node.source, problem, remedy)
    return Constant(text)
