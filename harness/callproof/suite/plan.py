"""From expectation files and the user's options to the runs that they call for."""

import hashlib
import re
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from callproof.device_choice import DeviceChoice
from callproof.errors import CallproofError
from callproof.expect import ExpectationFile, Variant, Workload
from callproof.options import ALL_SCHEDULES, Request
from callproof.suite.checking import rule_checks
from callproof.suite.conditions import covers
from callproof.suite.files import stem
from callproof.yamlfile import is_yaml

WORKLOAD = "workload"
BASELINE = "baseline"
SCHEDULES = "schedules"


@dataclass(frozen=True, eq=False)
class Job:
    """One variant of one file on one stack: a single run of its workload."""

    path: Path
    variant: Variant
    workload: Workload
    request: Request
    label: str
    """The variant's name, with the release if the file runs on several."""
    baseline: Path | None = None
    excluded: str = ""
    """Why the user's options leave no row of the matrix to run."""

    @property
    def checks(self) -> list[str]:
        """The names of its verdicts, in order. Faults of the run itself come before them."""
        names = [entry.name for entry in self.variant.entries] + rule_checks(self.variant.rules)
        names = [*names, BASELINE] if self.baseline else names or [WORKLOAD]
        return [*names, SCHEDULES] if self.request.schedule == ALL_SCHEDULES else names

    def under(self, schedule: str) -> "Job":
        return replace(self, request=replace(self.request, schedule=schedule))

    @property
    def slug(self) -> str:
        """A file name that no other job has."""
        identity = repr((str(self.path.absolute()), self.variant.name, self.request))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:6]
        return f"{slugify(f'{stem(self.path)}-{self.label}')}-{digest}"


def slugify(text: str) -> str:
    return re.sub(r"[^\w.=]+", "-", text, flags=re.ASCII).strip("-.")[:100]


def unique_slug(command: Sequence[str]) -> str:
    """Tests that run side by side may share a folder of traces, and a program too."""
    return f"{slugify(Path(command[0]).name)}-{uuid.uuid4().hex[:8]}"


def plan(file: ExpectationFile, requests: Sequence[Request]) -> list[Job]:
    """A job for each request and each row of the matrix that the request does not rule out."""
    jobs: dict[tuple[str, Request], Job] = {}
    for request in requests:
        rows = [_job(file, variant, request, len(requests) > 1) for variant in file.variants()]
        for job in [job for job in rows if not job.excluded] or rows:
            jobs.setdefault((job.variant.name, job.request), job)
    return list(jobs.values())


def _job(file: ExpectationFile, variant: Variant, request: Request, name_release: bool) -> Job:
    if variant.workload is None:
        raise CallproofError(
            f"{file.path} has no `workload` to run",
            f"Add one, give a command after `--`, or use `callproof check TRACE {file.path}`.",
        )
    chosen, conflicts = {}, []
    for axis, row in variant.stack.items():
        option = getattr(request, axis)
        if row == "auto" or (option and (row == ALL_SCHEDULES or covers(row, option))):
            continue
        if option in (None, "auto", ALL_SCHEDULES) or covers(option, row):
            chosen[axis] = _beside(file.path, row)
        else:
            conflicts.append(f"is for {axis} {row}, not {option}")
    release = request.runtime if name_release else None
    return Job(
        path=file.path,
        variant=variant,
        workload=variant.workload,
        request=request.updated(chosen),
        label=",".join(filter(None, (release, variant.name))),
        baseline=_baseline(file, variant),
        excluded=conflicts[0] if conflicts else "",
    )


def _beside(path: Path, value: str) -> str:
    """A runtime's prefix or a profile's file is relative to the file that names it."""
    if isinstance(value, DeviceChoice) and value.detail:
        return f"{value.kind}:{_beside(path, value.detail)}"
    is_path = "/" in value or is_yaml(value)
    return str(path.parent.absolute() / value) if is_path and value[0] != "~" else value


def _baseline(file: ExpectationFile, variant: Variant) -> Path | None:
    """Variants that name the same baseline each get their own: `x.level_zero_v2.cptrace`."""
    path = variant.baseline
    if path is None or Counter(other.baseline for other in file.variants())[path] == 1:
        return path
    return path.with_name(f"{path.stem}.{slugify(variant.name)}{path.suffix}")
