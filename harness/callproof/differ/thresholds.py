"""By how much a cost must grow to count."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from callproof.differ.difference import Unit
from callproof.errors import CallproofError
from callproof.options import parse_size
from callproof.trace.durations import NANOSECONDS

_NUMBER = r"(\d{1,18}(?:\.\d{1,18})?) ?"
_UNITS: dict[str, Unit] = {"cost.time": "ns", "cost.memory": "bytes", "cost.calls": "count"}


class Threshold(NamedTuple):
    """A growth must exceed both."""

    share: float
    floor: float
    is_default: bool = True
    """Of `floor`."""


DEFAULT_THRESHOLDS = {
    "cost.time": Threshold(0.15, 10e6),
    "cost.memory": Threshold(0.15, 1 << 20),
    "cost.calls": Threshold(0.15, 100),
}


def amount_in(text: str, unit: Unit) -> float | None:
    """Such as `20ms`, `64M` or `1000`. None if it is no amount of this unit."""
    if unit == "ns":
        time = re.fullmatch(_NUMBER + "([num]?s)", text)
        return float(time[1]) * NANOSECONDS[time[2]] if time else None
    if unit == "bytes":
        return parse_size(text) if re.fullmatch(_NUMBER + "[KMGT]?(i?B)?", text, re.I) else None
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else None


def thresholds_from(texts: Iterable[str]) -> dict[str, Threshold]:
    """Each is such as `time=30%`, `memory=64M`, or `30%` for all kinds."""
    found = DEFAULT_THRESHOLDS.copy()
    for text in texts:
        kind, _, value = text.rpartition("=")
        check = f"cost.{kind.removeprefix('cost.')}"
        share = re.fullmatch(_NUMBER + "%", value)
        if share and (not kind or check in found):
            for name in [check] if kind else list(found):
                found[name] = found[name]._replace(share=float(share[1]) / 100)
        elif check in found and (floor := amount_in(value, _UNITS[check])) is not None:
            found[check] = found[check]._replace(floor=floor, is_default=False)
        else:
            raise CallproofError(
                f"{text!r} is not a threshold",
                "Give one such as 30%, time=30%, time=50ms, memory=64M or calls=1000.",
            )
    return found
