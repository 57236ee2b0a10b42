"""Deciding `requires` and `when` against what is known of a stack."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from callproof.device_choice import DeviceChoice
from callproof.expect import Requirements
from callproof.findings import Status
from callproof.trace import StackInfo

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet


@dataclass(frozen=True)
class Obstacle:
    """Why a check cannot be made: it is skipped, or undecided."""

    status: Status
    reason: str


def obstacle(requirements: Requirements, stack: StackInfo) -> Obstacle | None:
    """The first requirement that is not met, else the first that cannot be decided."""
    conditions = list(_conditions(requirements, stack))
    for need, met, actual in conditions:
        if met is False:
            return Obstacle(Status.SKIPPED, f"needs {need}, {actual}")
    for need, met, _ in conditions:
        if met is None:
            return Obstacle(Status.UNDECIDED, f"needs {need}, of which the trace says nothing")
    return None


def covers(general: str, specific: str) -> bool:
    """Whether `specific` is a case of `general`: `soft:bmg` of `soft`, `2026.2.1` of `2026.2`."""
    is_its_kind = isinstance(specific, DeviceChoice) and specific.kind == general
    return is_its_kind or f"{specific}.".startswith(f"{general}.")


def _conditions(needs: Requirements, stack: StackInfo) -> Iterator[tuple[str, bool | None, str]]:
    """For each condition: what it needs, whether that is so, and what is so instead."""
    for part, names, actual in (
        ("adapter", needs.adapter, stack.adapter),
        ("device", needs.device, stack.device),
    ):
        if names:
            met = None if actual is None else any(covers(name, actual) for name in names)
            yield f"{part} {' or '.join(names)}", met, f"not {actual}"
    for part, ranges in ("runtime", needs.runtime), ("driver", needs.driver):
        if ranges:
            need, actual = f"{part} {' or '.join(map(str, ranges))}", stack.versions.get(part)
            yield need, _within(actual, ranges), f"not {actual}"
    if needs.executes is not None:
        met = None if stack.executes is None else stack.executes == needs.executes
        does = "executes" if needs.executes else "does not execute"
        yield f"a device that {does} its commands", met, f"unlike {stack.device}"
    for glob in needs.extension:
        yield f"the extension {glob}", _offered(glob, stack), "which the driver does not offer"


def _within(version: str | None, ranges: Sequence["SpecifierSet"]) -> bool | None:
    # Drivers add build tags that are no part of a version: "1.15.39122+14", "2026.21.3.0.31_16".
    number = re.match(r"\d+(\.\d+)*", version or "")
    return any(number[0] in allowed for allowed in ranges) if number else None


def _offered(glob: str, stack: StackInfo) -> bool | None:
    if any(fnmatchcase(name, glob) for name in stack.reported.extensions):
        return True
    if stack.adapter == "opencl" and glob.startswith("ZE"):
        return False
    return False if stack.reported.extensions else None
