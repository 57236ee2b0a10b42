"""A whole suite's verdicts and traces, saved before an update and compared after it."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, repeat, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.errors import CallproofError, explained
from callproof.expect import ExpectationFile
from callproof.findings import Status, Verdict, exit_status
from callproof.suite import baselines
from callproof.suite.checking import COMPLETE
from callproof.suite.outcome import TROUBLE, Outcome
from callproof.suite.plan import WORKLOAD, Job
from callproof.suite.runner import Runner
from callproof.suite.sites import with_backtraces
from callproof.suite.trace_folder import TraceFolder
from callproof.trace import Trace
from callproof.trace.contents import from_json

if TYPE_CHECKING:
    from callproof.differ import Difference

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
    """Of the runs that are fit to compare with."""
    outputs: list[str] = field(default_factory=list)
    """What each of those printed. Release 0.1.0 saved none."""

    @property
    def checked(self) -> list[str]:
        """The file's checks that were not skipped."""
        made = (name for name, each in self.statuses.items() if set(each) != {Status.SKIPPED})
        return [name for name in made if name not in (WORKLOAD, COMPLETE)]

    @property
    def is_comparable(self) -> bool:
        # Release 0.1.0 listed a trace even if the workload failed each time.
        return bool(self.traces) and self.statuses.get(WORKLOAD) != [Status.FAILED] * _RUNS

    def past(self, check: str) -> str:
        """Such as "this passed in the saved run"."""
        passed = set(self.statuses[check]) == {Status.PASSED}
        return f"this {'passed' if passed else 'was checked'} in the saved run"


class Saver:
    """Runs each job three times into a folder, whose saved run changes only with `finish`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records: list[_Record] = []
        self._verdicts: list[Verdict] = []
        with explained(f"cannot save to {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
            present = list(folder.iterdir())
        if any(path.name != _INDEX and path.suffix != ".cptrace" for path in present):
            raise CallproofError(
                f"{folder} holds other files than a saved run", "Give --save a new folder."
            )
        self._earlier: list[_Record] = []
        with suppress(CallproofError):
            self._earlier = _read_index(folder)
        self._tag = f"-{secrets.token_hex(3)}" if self._earlier else ""
        self._traces = TraceFolder(folder)

    def run(self, runner: Runner, job: Job) -> Outcome:
        """The outcome of the first run, or of the first that fared worst."""
        paths = (self._traces.name(f"{job.slug}{self._tag}.{n}") for n in range(1, _RUNS + 1))
        outcomes = [runner.run(job, path) for path in paths]
        statuses: dict[str, list[Status]] = {}
        for outcome in outcomes:
            for verdict in outcome.verdicts:
                statuses.setdefault(verdict.name, []).append(verdict.status)
        sound = {
            it.trace_path.name: it.stdout for it in outcomes if it.trace_path and _is_sound(it)
        }
        place, variant = str(_place(job.path)), job.variant.name
        self._records.append(_Record(place, variant, statuses, list(sound), list(sound.values())))
        shown = max(outcomes, key=lambda it: (exit_status(it.verdicts) == 1, it.needs_attention))
        self._verdicts += shown.verdicts
        if shown.needs_attention and shown.trace_path:
            self._traces.keep(shown.trace_path)
        verdicts = (_noting_noise(verdict, statuses[verdict.name]) for verdict in shown.verdicts)
        return replace(shown, verdicts=tuple(verdicts))

    def finish(self) -> str | None:
        """Make it the folder's saved run, or say why not."""
        if not any(record.traces for record in self._records):
            return f"nothing is saved to {self._folder}, as no workload ran properly"
        if self._earlier and exit_status(self._verdicts):
            return f"this run did not pass, so {self._folder} keeps its earlier saved run"
        index = {"format": _FORMAT, "runs": [asdict(record) for record in self._records]}
        with explained(f"cannot save to {self._folder}"):
            draft = self._traces.name(_INDEX)
            draft.write_text(json.dumps(index, indent=1))
            draft.replace(self._folder / _INDEX)
            kept, old = _trace_names(self._records), _trace_names(self._earlier)
            for path in list(self._folder.absolute().glob("*.cptrace")):
                if path.name in kept:
                    self._traces.keep(path)
                elif path.name in old:
                    path.unlink()
        return None

    def close(self) -> None:
        """Remove the traces that are neither saved nor of a failure."""
        self._traces.close()


class SavedRun:
    """A folder that `Saver` has written."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records = _read_index(folder)

    def compare(self, runner: Runner, job: Job, outcome: Outcome) -> Outcome:
        """`outcome`, with what has changed since the saved run."""
        record = self._find(job)
        differences = dict(outcome.differences)
        if record is None:
            reason = f"{self._folder} holds no run of this file and variant"
            verdicts = [*outcome.verdicts, Verdict(SAME_CALLS, Status.UNDECIDED, reason=reason)]
        else:
            verdicts = [*(_since(record, v) for v in outcome.verdicts), *_lost(record, outcome)]
            if outcome.trace_path and _decided_any(outcome):
                verdict, difference = self._compare_calls(record, runner, job, outcome)
                verdicts.append(verdict)
                differences |= {} if difference is None else {SAME_CALLS: difference}
        labelled = tuple(replace(verdict, variant=job.label) for verdict in verdicts)
        return replace(outcome, verdicts=labelled, differences=differences)

    def left_out(
        self, paths: Sequence[Path], files: Sequence[ExpectationFile], jobs: Sequence[Job]
    ) -> tuple[list[Outcome], int]:
        """Of the saved runs that no job repeats: a failure for each whose file or variant is gone,
        and the number of the others, which `paths` or the options did not choose.
        """
        pairs = [(record, job) for job in jobs if (record := self._find(job))]
        repeated = {id(record) for record, _ in pairs}
        moves = dict(_move(Path(record.file), _place(job.path)) for record, job in pairs)
        variants = {file.path.resolve(): [it.name for it in file.variants()] for file in files}
        gone, others = [], 0
        for record in (it for it in self._records if id(it) not in repeated and it.checked):
            path = _moved(Path(record.file), moves)
            if (names := variants.get(path.resolve())) is not None:
                exists, what = record.variant in names, f"this variant of {path}"
            else:
                is_sought = any(path.is_relative_to(_place(it)) for it in paths)
                exists, what = os.access(path, os.F_OK) and not is_sought, str(path)
            others += exists
            if not exists:
                gone.append(_gone(record, path, what, jobs[0].request.runtime or ""))
        return gone, others

    def _compare_calls(
        self, record: _Record, runner: Runner, job: Job, outcome: Outcome
    ) -> tuple[Verdict, "Difference | None"]:
        if record.is_comparable and outcome.trace_path:
            outputs = chain(record.outputs, repeat(None))
            stored = [baselines.StoredRun(self._folder / it, next(outputs)) for it in record.traces]
            trace = Trace.open(outcome.trace_path)
            verdict, difference = runner.compare(SAME_CALLS, job, stored, trace, outcome.stdout)
            return with_backtraces([verdict], trace)[0], difference
        if not record.checked:
            return Verdict(SAME_CALLS, Status.SKIPPED, reason="the saved run skipped it"), None
        reason = "the saved run's workload did not run properly, so there is nothing to compare"
        return Verdict(SAME_CALLS, Status.UNDECIDED, reason=reason), None

    def _find(self, job: Job) -> _Record | None:
        """The record whose path ends most like the job's, since the suite may have moved."""
        places = _place(job.path), job.path.resolve()  # release 0.1.0 saved the second

        def likeness(record: _Record) -> int:
            return max(_shared_end(Path(record.file), place) for place in places)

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


def _trace_names(records: Sequence[_Record]) -> set[str]:
    return {name for record in records for name in record.traces}


def _place(path: Path) -> Path:
    """Links stay as they are, so that a file is gone once its link is."""
    return Path(os.path.abspath(path))  # noqa: PTH100 (Path's leaves `..` in)


def _shared_end(a: Path, b: Path) -> int:
    pairs = zip(a.parts[::-1], b.parts[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _move(old: Path, new: Path) -> tuple[Path, Path]:
    """The folder that was moved or copied, and where to, if the file `old` is now `new`."""
    up = max(min(_shared_end(old, new), len(old.parents), len(new.parents)) - 1, 0)
    return old.parents[up], new.parents[up]


def _moved(path: Path, moves: Mapping[Path, Path]) -> Path:
    old = next((folder for folder in path.parents if folder in moves), None)
    return moves[old] / path.relative_to(old) if old else path


def _decided_any(outcome: Outcome) -> bool:
    return any(it.status not in (Status.SKIPPED, Status.UNDECIDED) for it in outcome.verdicts)


def _is_sound(outcome: Outcome) -> bool:
    """A run that broke off, or lost calls, would turn all that it lacks into noise."""
    faults = (it for it in outcome.verdicts if it.name in (WORKLOAD, COMPLETE))
    return _decided_any(outcome) and not any(it.status in TROUBLE for it in faults)


def _noting_noise(verdict: Verdict, statuses: Sequence[str]) -> Verdict:
    if len(set(statuses)) == 1 and len(statuses) == _RUNS:
        return verdict
    return verdict.noting(
        f"noise: {verdict.status} in {statuses.count(verdict.status)} of {_RUNS} runs"
    )


def _since(record: _Record, verdict: Verdict) -> Verdict:
    before = record.statuses.get(verdict.name, [])
    if verdict.status == Status.SKIPPED and verdict.name in record.checked:
        message = f"{record.past(verdict.name)}, and is now skipped: {verdict.reason}"
        return replace(baselines.failure(verdict.name, message), source=verdict.source)
    if len(set(before)) > 1:
        return verdict.noting(f"noise: the saved runs gave {', '.join(before)}")
    if before and (before[0] != verdict.status or verdict.status == Status.FAILED):
        return verdict.noting(f"{before[0].replace('_', ' ')} in the saved run")
    return verdict


def _lost(record: _Record, outcome: Outcome) -> Iterator[Verdict]:
    present = {verdict.name for verdict in outcome.verdicts}
    for name in record.checked:
        if name not in present:
            yield baselines.failure(name, f"{record.past(name)}, and is no longer checked")


def _gone(record: _Record, path: Path, what: str, release: str) -> Outcome:
    failures = (
        baselines.failure(name, f"{record.past(name)}, and {what} is gone")
        for name in record.checked
    )
    verdicts = tuple(replace(verdict, variant=record.variant) for verdict in failures)
    return Outcome(path, record.variant, None, verdicts, release=release)
