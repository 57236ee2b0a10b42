"""Recording a command that the user gives, on the user's own streams, and checking it."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from callproof import progress, recorder
from callproof.expect import ExpectationFile, RuleChoice, Workload
from callproof.findings import Source, Status, Verdict
from callproof.options import (
    ALL_SCHEDULES,
    EACH_SCHEDULE,
    CompareOptions,
    RecordOptions,
    Request,
    SuiteOptions,
)
from callproof.recorder import inherited
from callproof.stack import Stack, resolve
from callproof.suite import workloads
from callproof.suite.checking import (
    COMPLETE,
    check_stored,
    choose_errors,
    require_rules_for,
    rule_checks,
)
from callproof.suite.conditions import Obstacle, obstacle
from callproof.suite.outcome import Outcome
from callproof.suite.plan import WORKLOAD, unique_slug
from callproof.suite.sites import with_backtraces
from callproof.suite.trace_folder import TraceFolder
from callproof.trace import Coverage, Trace


@dataclass
class CommandRunner:
    """The command stands in for the files' own workloads, and runs once for all of them."""

    command: Sequence[str]
    files: Sequence[ExpectationFile]
    rules: Sequence[RuleChoice]
    traces: TraceFolder
    options: SuiteOptions
    recording: RecordOptions
    allow_empty: bool = False
    """The rules hold for a program that makes no calls."""

    def __post_init__(self) -> None:
        chosen = [*self.rules, *(choice for file in self.files for choice in file.rules)]
        require_rules_for(choose_errors(self.options.error), chosen)
        self._input_start: int | None = None
        with suppress(OSError):
            self._input_start = os.lseek(0, 0, os.SEEK_CUR)

    def prepare(self, request: Request) -> Stack:
        if request.schedule == ALL_SCHEDULES:
            request = replace(request, schedule=EACH_SCHEDULE[0])
        return resolve(request, inherited.environment(), self.command)

    def record(self, stack: Stack) -> recorder.Run:
        if self._input_start is not None:  # each run reads all of an input that is a file
            os.lseek(0, self._input_start, os.SEEK_SET)
        output = self.traces.name(unique_slug(self.command))
        run = recorder.record(self.command, output, self.recording, stack=stack)
        if run.interrupted:
            raise KeyboardInterrupt
        return run

    def run_under_each(
        self, request: Request, comparing: CompareOptions, label: str = ""
    ) -> tuple[recorder.Run, list[Outcome]]:
        """The run of the schedule that fared worst, with its output captured, and its outcomes."""
        from callproof.differ import Options  # slow to import, and one schedule needs none
        from callproof.suite.schedules import commands, outcomes

        stacks, masks = commands.stacks_for(request, self.prepare), Options.of(comparing).masks
        runs, comparison = commands.record_each(
            self.command, self.recording, stacks, self.traces, masks, replay_input=True
        )
        judged = {it: self.judge(request, stacks[it], run, label) for it, run in runs.items()}
        shown = outcomes.worst(judged, comparison)
        return next(it for it in runs.values() if it.trace_path == shown[-1].trace_path), shown

    def judge(
        self, request: Request, stack: Stack, run: recorder.Run, label: str = ""
    ) -> list[Outcome]:
        """An outcome for each file, and then one for the command and the rules."""
        workload = Workload(Source("", 1), tuple(self.command), timeout=self.recording.timeout)
        workloads.require_fair_chance(workload, run)
        trace = Trace.open(run.trace_path)
        blocked = None
        if mismatch := workloads.wrong_stack(request, stack, trace):
            blocked = Obstacle(Status.UNDECIDED, mismatch)
        elif reason := workloads.asked_to_skip(workload, run):
            blocked = Obstacle(Status.SKIPPED, reason)
        with progress.task("checking the trace"):
            *by_file, own = self._verdicts(trace, run.trace_path, blocked)

        ran = workloads.judge_run(workload, run, trace)
        if ran.status == Status.FAILED and not workloads.asked_to_skip(workload, run):
            findings = tuple(replace(it, source=None) for it in ran.findings)
            own[:0] = with_backtraces([Verdict(WORKLOAD, ran.status, findings)], trace)
            by_file = [list(map(workloads.unless_unreached, it)) for it in by_file]
        if trace.info.hosts > 1:
            reason = "processes on other hosts left their calls in traces of their own"
            own.append(Verdict(COMPLETE, Status.UNDECIDED, reason=reason))

        def outcome(path: Path, verdicts: Sequence[Verdict], warnings: Sequence[str]) -> Outcome:
            labelled = tuple(replace(it, variant=label) for it in verdicts)
            used, release = trace.info.stack, request.runtime or ""
            return Outcome(path, label, run.trace_path, labelled, used, release, warnings=warnings)

        outcomes = [
            outcome(file.path, verdicts, _unused_keys(file))
            for file, verdicts in zip(self.files, by_file, strict=True)
        ]
        warnings = list(dict.fromkeys([*Coverage.of(trace).warnings, *run.warnings]))
        last = outcome(Path(shlex.quote(self.command[0])), own, warnings)
        return [*outcomes, replace(last, dump=trace.thread_dump)]

    def _verdicts(self, trace: Trace, path: Path, blocked: Obstacle | None) -> list[list[Verdict]]:
        """Those of each file, and then those of the command's own rules."""
        stack = trace.info.stack
        obstacles = [blocked or obstacle(it.variants()[0].requires, stack) for it in self.files]
        verdicts = [
            _unchecked([it.name for it in file.entries], file.rules, reason) if reason else []
            for file, reason in zip(self.files, obstacles, strict=True)
        ]
        if blocked:
            return [*verdicts, _unchecked([], self.rules, blocked)]
        due = [index for index, reason in enumerate(obstacles) if not reason]
        files, options = [self.files[index] for index in due], self.options
        checked = [*self.rules, *(choice for file in files for choice in file.rules)]
        if not files and not checked:
            return [*verdicts, []]
        outcomes = check_stored(trace, path, files, self.rules, options.error, options.mutate)
        own: list[Verdict] = []
        excused = rule_checks(checked) if self.allow_empty and _is_idle(trace) else []
        for outcome, found in zip(outcomes, [*(verdicts[it] for it in due), own], strict=False):
            found += (_passed_idle(it) if it.name in excused else it for it in outcome.verdicts)
        return [*verdicts, own]


def _is_idle(trace: Trace) -> bool:
    return not len(trace) and not Coverage.of(trace).losses


def _passed_idle(verdict: Verdict) -> Verdict:
    if verdict.status != Status.UNDECIDED or verdict.stretches is not None:
        return verdict
    return replace(verdict, status=Status.PASSED, reason="the command made no calls")


def _unchecked(entries: list[str], rules: Sequence[RuleChoice], why: Obstacle) -> list[Verdict]:
    return [Verdict(name, why.status, reason=why.reason) for name in entries + rule_checks(rules)]


def _unused_keys(file: ExpectationFile) -> list[str]:
    first = file.variants()[0]
    given = {
        "workload": first.workload,
        "matrix": first.name,
        "baseline": first.baseline,
        "known_failure": first.known_failures,
    }
    unused = ", ".join(f"`{key}`" for key, value in given.items() if value)
    return [f"not used, because a command is given: {unused}"] if unused else []
