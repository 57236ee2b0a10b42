"""Runs a sweep: the clean runs, then one for each injection, in parallel until time is up."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from callproof import progress, report
from callproof.differ import Options
from callproof.errors import CallproofError
from callproof.explore.sweep.aftermath import refusals
from callproof.explore.sweep.causes import known_findings
from callproof.explore.sweep.judging import Clean, TrialJudge
from callproof.explore.sweep.program import SweptProgram
from callproof.explore.sweep.sites import Site, planned, require_results
from callproof.explore.sweep.trials import Sweep, Trial, TrialOutcome, folded
from callproof.options import CompareOptions, RecordOptions, SweepOptions
from callproof.parallel import in_parallel
from callproof.recorder import Run
from callproof.recorder.injection import Injection
from callproof.regex import Regex
from callproof.report.style import counted
from callproof.suite import TraceFolder, workloads
from callproof.trace import Coverage, Trace

_REPEATS = 2
"""Of the clean run, to learn what varies without any failure."""
_PATIENCE_S, _PATIENCE_RUNS = 5, 5
"""Without --timeout, a run gets this much time, and that of so many clean runs."""
_SECOND_CHANCE = 4
_CLEAN, _OUT_OF_TIME = "running without a failure", "time ran out"


def run_sweep(program: SweptProgram, given: Mapping[str, Any], traces: TraceFolder) -> Sweep:
    """`given` has the options of the verb. `traces` is told to keep that of each distinct fault."""
    options = SweepOptions().updated(given)
    require_results(options.result)
    masks = Options.of(CompareOptions().updated({"mask": given.get("mask")})).masks
    program = replace(program, recording=RecordOptions(ur_header=given.get("ur_header")))
    with TemporaryDirectory(prefix="callproof-", ignore_cleanup_errors=True) as scratch:
        sweeper = _Sweeper(program, options, masks, Path(scratch))
        label = f"failing {counted(len({site for site, _ in sweeper.plan}), 'site')}"
        done = in_parallel(sweeper.attempt, range(len(sweeper.plan)), label, options.jobs)
        trials = _keeping_traces([it for pair, _ in done for it in pair], traces)
    doubts = dict.fromkeys(sweeper.doubts, "")
    for trial in trials:
        doubts |= {it: f"with {trial.inject}, " for it in trial.doubts if it not in doubts}
    reasons = [lead + reason for reason, lead in doubts.items()]
    if untried := sum(it.message == _OUT_OF_TIME for it in trials):
        reasons.append(
            f"{options.seconds:g} s were over with {untried:,} of {len(trials):,} failures "
            "untried; raise --seconds, or narrow the sweep with --only"
        )
    elif all(it.outcome is TrialOutcome.NOT_REACHED for it in trials):
        reasons.append("no site was reached again: the program's calls differ from run to run")
    return Sweep(tuple(trials), sweeper.stack, sum(runs for _, runs in done), tuple(reasons))


class _Sweeper:
    def __init__(
        self, program: SweptProgram, options: SweepOptions, masks: Sequence[Regex], scratch: Path
    ) -> None:
        self._program, self._options, self._masks, self._scratch = program, options, masks, scratch
        self._deadline = time.monotonic() + options.seconds
        with progress.task(_CLEAN):
            first, self.doubts = self._run_clean(0)
            trace = Trace.open(scratch / "clean-0")
            self.plan, self.stack = planned(trace, options), trace.info.stack
        runs = [first]
        if time.monotonic() < self._deadline:  # side by side, as the later runs will be
            numbers = range(1, 1 + _REPEATS)
            runs += (it for it, _ in in_parallel(self._run_clean, numbers, _CLEAN, options.jobs))
        self._clean = replace(
            first,
            outputs=[it.outputs[0] for it in runs],
            findings=frozenset().union(*(it.findings for it in runs)),
            refusals=frozenset().union(*(it.refusals for it in runs)),
            seconds=max(it.seconds for it in runs),
        )
        self._limit = options.timeout or _PATIENCE_S + _PATIENCE_RUNS * self._clean.seconds

    def _run_clean(self, number: int) -> tuple[Clean, tuple[str, ...]]:
        """With the reasons why its rules are undecided."""
        program, started = self._program, time.monotonic()
        limit = self._options.timeout or self._options.seconds
        run, trace = program.record(self._scratch / f"clean-{number}", limit)
        seconds = time.monotonic() - started
        if run.status:
            raise _failing(run, trace, limit, again=number > 0)
        mismatch = workloads.wrong_stack(program.request, program.stack, trace)
        if problem := mismatch or next(iter(Coverage.of(trace).losses), None):
            raise CallproofError(f"cannot sweep this program: {problem}")
        findings, doubts = known_findings(trace)
        usual, adapter = frozenset(kind for kind, _ in refusals(trace)), trace.info.stack.adapter
        clean = Clean([run.stdout], self._masks, findings, usual, adapter, len(trace), seconds)
        return clean, doubts

    def attempt(self, number: int) -> tuple[list[Trial], int]:
        """Fails a call of the plan once, then for good. Also tells how many runs that took."""
        site, once = self.plan[number]
        for_good = replace(once, for_good=True)
        first, judge = self._try(site, once, self._scratch / f"{number}")
        if judge and judge.aftermath.was_last_call:
            second, again = first, None
        else:
            second, again = self._try(site, for_good, self._scratch / f"{number}+")
        trials = [self._labelled(first, once), self._labelled(second, for_good)]
        return trials, sum(it is not None for it in (judge, again))

    def _try(self, site: Site, injection: Injection, path: Path) -> tuple[Trial, TrialJudge | None]:
        limits = [self._limit] + ([] if self._options.timeout else [self._limit * _SECOND_CHANCE])
        for limit in limits:
            left = self._deadline - (started := time.monotonic())
            if left > 0:
                run, trace = self._program.record(path, min(limit, left), str(injection))
            if left <= 0 or (run.timed_out and left < limit):
                return Trial(site, TrialOutcome.NOT_REACHED, _OUT_OF_TIME), None
            if not (run.timed_out and self._was_only_slow(trace, started + limit / 2)):
                break
        judge = TrialJudge(self._clean, run, trace)
        if (trial := judge.trial(site)).outcome.is_fault:
            return replace(trial, trace=path), judge
        path.unlink()
        return trial, judge

    def _was_only_slow(self, trace: Trace, halfway: float) -> bool:
        """On a busy machine: it was not as far as the clean run got, and still on its way."""
        moving = not len(trace) or trace.start.item(len(trace) - 1) > halfway * 1e9
        return moving and len(trace) <= self._clean.calls

    def _labelled(self, trial: Trial, injection: Injection) -> Trial:
        timeout = self._limit if trial.outcome is TrialOutcome.HUNG else None
        repeat = self._program.repeating(str(injection), timeout)
        return replace(trial, inject=str(injection), repeat=repeat)


def _failing(run: Run, trace: Trace, limit: float, again: bool) -> CallproofError:
    if run.timed_out:
        return CallproofError(
            f"the program did not end within {limit:g} s, although no call was made to fail",
            "Raise --seconds or --timeout.",
        )
    words = report.printable(f": {run.last_words}") if run.last_words else ""
    return CallproofError(
        f"the program fails without any injection ({report.ending(trace)}){words}",
        "Its first run succeeded. If it cannot run beside itself, give --jobs 1."
        if again
        else "A sweep needs a run that succeeds, to compare the others with.",
    )


def _keeping_traces(trials: list[Trial], traces: TraceFolder) -> list[Trial]:
    kept = {}
    for first, *_ in folded(trials):
        assert first.trace
        path = traces.name(f"{first.outcome}-{first.function}-{os.urandom(3).hex()}")
        kept[id(first)] = shutil.copyfile(first.trace, path)
        traces.keep(path)
    return [replace(it, trace=kept.get(id(it))) for it in trials]
