"""A whole suite's verdicts and traces, saved before an update and compared after it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from pathlib import Path

from callproof.errors import CallproofError, explained
from callproof.findings import Status, Verdict
from callproof.suite import baselines
from callproof.suite.outcome import Outcome
from callproof.suite.plan import WORKLOAD, Job
from callproof.suite.runner import Runner
from callproof.trace import Trace
from callproof.trace.contents import from_json

SAME_CALLS = "same calls as the saved run"
_INDEX = "results.json"
_FORMAT = 1
_RUNS = 3


@dataclass(frozen=True)
class _Record:
    """What the runs of one job gave."""

    file: str
    variant: str
    statuses: dict[str, list[Status]]
    """For each check, its status in each run."""
    traces: list[str]

    def always_passed(self, check: str) -> bool:
        return set(self.statuses.get(check, ())) == {Status.PASSED}


class Saver:
    """Runs each job three times into a folder, which is valid only once `finish` has run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records: list[_Record] = []
        with explained(f"cannot save to {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
            if any(path.name != _INDEX and path.suffix != ".cptrace" for path in folder.iterdir()):
                raise CallproofError(
                    f"{folder} holds other files than a saved run", "Give --save a new folder."
                )
            (folder / _INDEX).unlink(missing_ok=True)

    def run(self, runner: Runner, job: Job) -> Outcome:
        """The outcome of the first run, or of the first in which something failed."""
        paths = (self._folder / f"{job.slug}.{n}.cptrace" for n in range(1, _RUNS + 1))
        outcomes = [runner.run(job, path) for path in paths]
        statuses: dict[str, list[Status]] = {}
        for outcome in outcomes:
            for verdict in outcome.verdicts:
                statuses.setdefault(verdict.name, []).append(verdict.status)
        # A run that broke off would turn all that it left undone into noise.
        sound = [outcome for outcome in outcomes if not _workload_failed(outcome)] or outcomes[:1]
        traces = [outcome.trace_path.name for outcome in sound if outcome.trace_path]
        self._records.append(_Record(str(job.path.resolve()), job.variant.name, statuses, traces))
        shown = max(outcomes, key=lambda o: any(v.status == Status.FAILED for v in o.verdicts))
        verdicts = (_noting_noise(verdict, statuses[verdict.name]) for verdict in shown.verdicts)
        return replace(shown, verdicts=tuple(verdicts))

    def finish(self) -> None:
        index = {"format": _FORMAT, "runs": [asdict(record) for record in self._records]}
        with explained(f"cannot save to {self._folder}"):
            (self._folder / _INDEX).write_text(json.dumps(index, indent=1))


class SavedRun:
    """A folder that `Saver` has written."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records = _read_index(folder)

    def compare(self, job: Job, outcome: Outcome) -> Outcome:
        """`outcome`, with what has changed since the saved run."""
        record = self._find(job)
        differences = dict(outcome.differences)
        if record is None:
            reason = f"{self._folder} holds no run of this file and variant"
            verdicts = [*outcome.verdicts, Verdict(SAME_CALLS, Status.UNDECIDED, reason=reason)]
        else:
            verdicts = [*(_since(record, v) for v in outcome.verdicts), *_lost(record, outcome)]
            ran = {v.status for v in outcome.verdicts} - {Status.SKIPPED, Status.UNDECIDED}
            if ran and outcome.trace_path and record.traces:
                stored = [self._folder / name for name in record.traces]
                trace = Trace.open(outcome.trace_path)
                verdict, difference = baselines.compare_with(SAME_CALLS, stored, trace)
                verdicts.append(verdict)
                differences |= {SAME_CALLS: difference} if difference else {}
        labelled = tuple(replace(verdict, variant=job.label) for verdict in verdicts)
        return replace(outcome, verdicts=labelled, differences=differences)

    def left_out(self, jobs: Sequence[Job]) -> int:
        """How many of the saved runs none of `jobs` repeats."""
        repeated = {id(record) for job in jobs if (record := self._find(job))}
        return len(self._records) - len(repeated)

    def _find(self, job: Job) -> _Record | None:
        """The record whose path ends most like the job's, since the suite may have moved."""
        parts = job.path.resolve().parts[::-1]

        def likeness(record: _Record) -> int:
            pairs = zip(Path(record.file).parts[::-1], parts, strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

        best = max(map(likeness, self._records), default=0)
        found = [r for r in self._records if likeness(r) == best and r.variant == job.variant.name]
        return found[0] if best and len(found) == 1 else None


def _read_index(folder: Path) -> list[_Record]:
    try:
        index = json.loads((folder / _INDEX).read_text())
        if index["format"] != _FORMAT:
            raise CallproofError(f"{folder} was saved by a newer callproof", "Upgrade callproof.")
        return [from_json(_Record, run) for run in index["runs"]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise CallproofError(
            f"cannot read {folder / _INDEX}: {cause}",
            "Give --against a folder that `callproof run --save` has finished writing.",
        ) from error


def _workload_failed(outcome: Outcome) -> bool:
    return any(v.name == WORKLOAD and v.status == Status.FAILED for v in outcome.verdicts)


def _noting_noise(verdict: Verdict, statuses: Sequence[str]) -> Verdict:
    if len(set(statuses)) == 1 and len(statuses) == _RUNS:
        return verdict
    return verdict.noting(
        f"noise: {verdict.status} in {statuses.count(verdict.status)} of {_RUNS} runs"
    )


def _since(record: _Record, verdict: Verdict) -> Verdict:
    before = record.statuses.get(verdict.name, [])
    if record.always_passed(verdict.name) and verdict.status == Status.SKIPPED:
        message = f"this passed in the saved run, and is now skipped: {verdict.reason}"
        return replace(baselines.failure(verdict.name, message), source=verdict.source)
    if len(set(before)) > 1:
        return verdict.noting(f"noise: the saved runs gave {', '.join(before)}")
    if before and (before[0] != verdict.status or verdict.status == Status.FAILED):
        return verdict.noting(f"{before[0].replace('_', ' ')} in the saved run")
    return verdict


def _lost(record: _Record, outcome: Outcome) -> Iterator[Verdict]:
    present = {verdict.name for verdict in outcome.verdicts} | {WORKLOAD}
    for name in record.statuses:
        if name not in present and record.always_passed(name):
            yield baselines.failure(name, "this passed in the saved run, and is no longer checked")
