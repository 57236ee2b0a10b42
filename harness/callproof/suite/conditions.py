"""Deciding `requires` and `known_failure` against what is known of a stack."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from packaging.specifiers import SpecifierSet

from callproof.expect import KnownFailure, Requirements
from callproof.findings import Finding, Severity, Status, Verdict
from callproof.trace import Trace


@dataclass(frozen=True)
class Facts:
    """A stack, as far as it is known. Before a run that is only what was asked for."""

    runtime: str | None = None
    adapter: str | None = None
    device: str | None = None
    driver: str | None = None
    extensions: Sequence[str] | None = None
    executes: bool | None = None

    @classmethod
    def of(cls, trace: Trace) -> "Facts":
        stack, versions = trace.info.stack, trace.info.versions
        return cls(
            runtime=versions.get("runtime"),
            adapter=stack.get("adapter"),
            device=stack.get("device"),
            driver=versions.get("driver"),
            extensions=stack.get("extensions") or None,
            executes=stack.get("executes"),
        )


@dataclass(frozen=True)
class Obstacle:
    """Why a check cannot be made: it is skipped, or undecided."""

    status: Status
    reason: str


def obstacle(requirements: Requirements, facts: Facts) -> Obstacle | None:
    """The first requirement that is not met, else the first that cannot be decided."""
    conditions = list(_conditions(requirements, facts))
    for need, met, actual in conditions:
        if met is False:
            return Obstacle(Status.SKIPPED, f"needs {need}, {actual}")
    for need, met, _ in conditions:
        if met is None:
            return Obstacle(Status.UNDECIDED, f"needs {need}, of which the trace says nothing")
    return None


def excuse(
    verdicts: Sequence[Verdict], known_failures: Sequence[KnownFailure], facts: Facts
) -> list[Verdict]:
    """`verdicts`, of which one at least must fail if a known failure applies to this stack."""
    known = next((k for k in known_failures if obstacle(k.when, facts) is None), None)
    if known is None:
        return list(verdicts)
    if all(verdict.status == Status.PASSED for verdict in verdicts):
        first, *others = verdicts
        message = f"this passes, but is marked as a known failure: {known.reason}"
        remedy = "Remove `known_failure`, or narrow its `when` to the stacks that still fail."
        finding = Finding(first.name, Severity.ERROR, message, (), known.source, (remedy,))
        return [replace(first, status=Status.FAILED, findings=(finding,)), *others]
    return [
        replace(verdict, status=Status.KNOWN_FAILURE, reason=known.reason)
        if verdict.status == Status.FAILED
        else verdict
        for verdict in verdicts
    ]


def covers(general: str, specific: str) -> bool:
    """Whether `specific` is a case of `general`: `soft:bmg` of `soft`, `2026.2.1` of `2026.2`."""
    return specific == general or specific.startswith((f"{general}:", f"{general}."))


def _conditions(needs: Requirements, facts: Facts) -> Iterator[tuple[str, bool | None, str]]:
    """For each condition: what it needs, whether that is so, and what is so instead."""
    for part, names, actual in (
        ("adapter", needs.adapter, facts.adapter),
        ("device", needs.device, facts.device),
    ):
        if names:
            met = None if actual is None else any(covers(name, actual) for name in names)
            yield f"{part} {' or '.join(names)}", met, f"not {actual}"
    for part, ranges, actual in (
        ("runtime", needs.runtime, facts.runtime),
        ("driver", needs.driver, facts.driver),
    ):
        if ranges:
            yield (
                f"{part} {' or '.join(map(str, ranges))}",
                _within(actual, ranges),
                f"not {actual}",
            )
    if needs.executes is not None:
        met = None if facts.executes is None else facts.executes == needs.executes
        does = "executes" if needs.executes else "does not execute"
        yield f"a device that {does} its commands", met, f"unlike {facts.device}"
    for glob in needs.extension:
        yield f"the extension {glob}", _offered(glob, facts), "which the driver does not offer"


def _within(version: str | None, ranges: Sequence[SpecifierSet]) -> bool | None:
    # Drivers add build tags that are no part of a version: "1.15.39122+14", "2026.21.3.0.31_16".
    number = re.match(r"\d+(\.\d+)*", version or "")
    return any(number[0] in allowed for allowed in ranges) if number else None


def _offered(glob: str, facts: Facts) -> bool | None:
    if any(fnmatchcase(name, glob) for name in facts.extensions or ()):
        return True
    if facts.adapter == "opencl" and glob.startswith("ZE"):
        return False
    return None if facts.extensions is None else False
