"""Comparing a run with stored traces."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.errors import CallproofError, explained
from callproof.findings import Evidence, Finding, Severity, Status, Verdict
from callproof.trace import Trace

if TYPE_CHECKING:
    from callproof.differ import Change, Difference


def compare_with(
    name: str, stored: Sequence[Path], trace: Trace
) -> tuple[Verdict, "Difference | None"]:
    """The verdict `name` on `trace`. What varies among the `stored` runs is noise."""
    from callproof.differ import compare  # slow to import, and most checks compare nothing

    try:
        first, *repeats = map(Trace.open, stored)
    except CallproofError as error:
        return Verdict(name, Status.UNDECIDED, reason=str(error)), None
    if _device_kind(first) != _device_kind(trace):
        then, now = (side.info.stack.labels["device"] for side in (first, trace))
        message = f"{stored[0]} was recorded on another kind of device: {then}, not {now}"
        return failure(name, message), None
    difference = compare(first, trace, repeats=repeats)
    findings = [_finding(name, change, Severity.ERROR) for change in difference.changes]
    findings += [_finding(name, change, Severity.WARNING) for change in difference.noise]
    reasons = difference.unknown or ([f"differs from {stored[0]}"] if difference.changes else [])
    return Verdict(name, difference.status, tuple(findings), "; ".join(reasons)), difference


def failure(name: str, message: str, *details: str) -> Verdict:
    return Verdict(name, Status.FAILED, (Finding(name, Severity.ERROR, message, details=details),))


def store(trace: Path, destination: Path) -> None:
    draft = destination.with_name(f".{destination.name}.{os.getpid()}")
    with explained(f"cannot write {destination}"):
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(trace, draft)
        draft.replace(destination)


def _device_kind(trace: Trace) -> tuple[object, ...]:
    """Another profile or another GPU is the same kind: comparing those is the point."""
    stack = trace.info.stack
    return stack.device.kind, stack.simulated, stack.executes


def _finding(name: str, change: "Change", severity: Severity) -> Finding:
    details = [
        line for edit in change.edits for line in (str(edit), *(f"    {v}" for v in edit.values))
    ]
    notes = {edit.after: edit.kind for edit in change.edits if edit.after is not None}
    evidence = [Evidence(call, note) for call, note in notes.items()]
    if not evidence and change.after is not None:
        evidence = [Evidence(change.after, "calls were removed here")]
    prefix = "noise " if severity == Severity.WARNING else ""
    return Finding(
        name, severity, f"{prefix}{change.heading}:", tuple(evidence), None, tuple(details)
    )
