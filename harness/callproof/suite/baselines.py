"""Comparing a run with stored traces, and storing a baseline with its output."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from callproof.errors import CallproofError, explained
from callproof.findings import Evidence, Finding, Severity, Status, Verdict
from callproof.trace import Trace
from callproof.trace.contents import from_json

if TYPE_CHECKING:
    from callproof.differ import Change, ComparedRun, Difference, Options


class StoredRun(NamedTuple):
    trace: Path
    stdout: str | None = None
    """Release 0.1.0 stored none."""
    host: str | None = None


def compare_with(
    name: str,
    stored: Sequence[StoredRun],
    run: "ComparedRun",
    options: "Options",
    again: Iterable["ComparedRun"],
) -> tuple[Verdict, "Difference | None"]:
    """The verdict `name` on `run`. What varies among the `stored` runs is noise."""
    from callproof.differ import ComparedRun, compare  # slow to import, and most checks need none

    try:
        first, *repeats = (ComparedRun(Trace.open(it.trace), it.stdout, it.host) for it in stored)
    except CallproofError as error:
        return Verdict(name, Status.UNDECIDED, reason=str(error)), None
    path = stored[0].trace
    if _device_kind(first.trace) != _device_kind(run.trace):
        then, now = (side.trace.info.stack.labels["device"] for side in (first, run))
        message = f"{path} was recorded on another kind of device: {then}, not {now}"
        return failure(name, message), None
    difference = compare(first, run, options, repeats, again)
    if first.stdout is None and "output" in options.errors:
        lack = f"no output is stored with {path}, so store that run anew"
        difference = replace(difference, unknown=(*difference.unknown, lack))
    work, set_up = (
        [
            _finding(name, it.as_change(), Severity.ERROR)
            for it in difference.causes
            if it.touches_work == is_work
        ]
        for is_work in (True, False)
    )
    noise = [_finding(name, change, Severity.WARNING) for change in difference.noise]
    findings = (*work, *difference.findings, *set_up, *noise)
    has_failed = difference.status == Status.FAILED
    reasons = difference.unknown or [f"differs from {path}"] * has_failed
    return Verdict(name, difference.status, findings, "; ".join(reasons)), difference


def failure(name: str, message: str, *details: str) -> Verdict:
    return Verdict(name, Status.FAILED, (Finding(name, Severity.ERROR, message, details=details),))


def store(trace: Path, stdout: str, destination: Path) -> None:
    draft = destination.with_name(f".{destination.name}.{os.getpid()}")
    with explained(f"cannot write {destination}"):
        destination.parent.mkdir(parents=True, exist_ok=True)
        beside = {"host": _host_digest(trace), "stdout": stdout.split("\n")}
        draft.write_text(json.dumps(beside, indent=1) + "\n")
        draft.replace(_output_path(destination))
        shutil.copyfile(trace, draft)
        draft.replace(destination)


def load(path: Path) -> StoredRun:
    """A baseline, with what `store` put beside it."""
    try:
        beside = json.loads(_output_path(path).read_bytes())
        stdout = "\n".join(from_json(list[str], beside["stdout"]))
        return StoredRun(
            path, stdout, os.uname().nodename if beside["host"] == _host_digest(path) else None
        )
    except FileNotFoundError:
        return StoredRun(path)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise CallproofError(
            f"cannot read {_output_path(path)}: {cause}",
            "Write it anew with `callproof run --update-baselines`.",
        ) from error


def _output_path(baseline: Path) -> Path:
    return baseline.with_suffix(".output.json")


def _host_digest(trace: Path) -> str:
    """By which this host knows a baseline for its own, without its name being there to read."""
    with trace.open("rb") as file:
        return hashlib.sha256(file.read(1 << 16) + os.fsencode(os.uname().nodename)).hexdigest()[
            :16
        ]


def _device_kind(trace: Trace) -> tuple[object, ...]:
    """Another profile or another GPU is the same kind: comparing those is the point."""
    stack = trace.info.stack
    return stack.device.kind, stack.simulated, stack.executes


def _finding(name: str, change: "Change", severity: Severity) -> Finding:
    details = [change.note] * bool(change.note) + [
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
