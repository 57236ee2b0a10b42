"""Running a job: its requirements, its workload, then its checks."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from callproof import progress, recorder
from callproof.errors import CallproofError
from callproof.findings import Status, Verdict
from callproof.options import (
    ALL_SCHEDULES,
    EACH_SCHEDULE,
    CompareOptions,
    RecordOptions,
    SuiteOptions,
)
from callproof.stack import Stack, UnsupportedStack, for_worker, resolve
from callproof.suite import baselines, workloads
from callproof.suite.baselines import StoredRun
from callproof.suite.building import Builder
from callproof.suite.checking import check_complete, check_entries, check_rules, choose_errors
from callproof.suite.conditions import Obstacle, obstacle
from callproof.suite.known_failures import applying, excuse, take_along
from callproof.suite.outcome import Outcome
from callproof.suite.plan import BASELINE, WORKLOAD, Job
from callproof.suite.sites import with_backtraces
from callproof.suite.trace_folder import TraceFolder
from callproof.trace import Coverage, StackInfo, Trace
from callproof.trace.metadata import StackPart, unreached

if TYPE_CHECKING:
    from callproof.differ import Difference, Options

_MOST_RERUNS = 4


@dataclass
class Runner:
    traces: TraceFolder
    options: SuiteOptions
    recording: RecordOptions
    worker: int | None = None
    """This process's number among parallel ones, which decides its GPU."""
    comparing: CompareOptions = field(default_factory=CompareOptions)
    _prepared: dict[Job, Stack | Obstacle] = field(default_factory=dict, init=False)
    _builder: Builder = field(default_factory=Builder, init=False)

    def __post_init__(self) -> None:
        choose_errors(self.options.error)
        if self.comparing != CompareOptions():
            _ = self.comparison_options  # a mistake in them is told before any workload runs

    @cached_property
    def comparison_options(self) -> "Options":
        from callproof.differ import Options

        return Options.of(self.comparing, self.options.error)

    def close(self) -> None:
        self._builder.close()

    def prepare(self, job: Job) -> Stack | Obstacle:
        """The job's stack, or why it is skipped. Raises if the machine cannot provide it."""
        if job not in self._prepared:
            self._prepared[job] = self._resolve(job)
        return self._prepared[job]

    def run(self, job: Job, trace_path: Path | None = None) -> Outcome:
        stack = self.prepare(job)
        if isinstance(stack, Obstacle):
            return _outcome(job, _unchecked(job, stack))
        if job.request.schedule == ALL_SCHEDULES:
            from callproof.suite.schedules.jobs import run_under_each  # it loads the differ

            masks = self.comparison_options.masks
            return run_under_each(job, self.run, self.traces, masks, trace_path)
        trace_path = trace_path or self.traces.name(job.slug)
        try:
            run = self._record(job, stack, trace_path)
            workloads.require_fair_chance(job.workload, run)
            trace = Trace.open(trace_path)
        except CallproofError as error:
            return _outcome(job, _unchecked(job, Obstacle(Status.UNDECIDED, str(error))))
        verdicts, differences = self._judge(job, stack, run, trace)
        return replace(
            _outcome(job, with_backtraces(verdicts, trace)),
            trace_path=trace_path,
            stack=trace.info.stack,
            differences=differences,
            stdout=run.stdout,
            warnings=Coverage.of(trace).warnings,
            dump=trace.thread_dump,
        )

    def compare(
        self, name: str, job: Job, stored: Sequence[StoredRun], trace: Trace, stdout: str
    ) -> tuple[Verdict, "Difference | None"]:
        """The verdict `name` on a run of the job, which runs again if a cost seems to grow."""
        from callproof.differ import ComparedRun

        given = self.comparison_options
        errors, masks = (*given.errors, *job.variant.errors), (*given.masks, *job.workload.masks)
        options = replace(given, errors=errors, masks=masks)
        with closing(self._traces_again(job)) as traces:
            again = map(ComparedRun, traces)
            return baselines.compare_with(name, stored, ComparedRun(trace, stdout), options, again)

    def _traces_again(self, job: Job) -> Generator[Trace, None, None]:
        if isinstance(stack := self.prepare(job), Obstacle):
            return
        with ExitStack() as cleanup, suppress(CallproofError):
            for number in range(1, _MOST_RERUNS + 1):
                path = self.traces.name(f"{job.slug}.again{number}")
                cleanup.callback(self.traces.discard, path)
                with progress.task(f"measuring {job.path.name} again ({number})"):
                    self._record(job, stack, path)
                yield Trace.open(path)

    def _check_baseline(
        self, job: Job, path: Path, trace: Trace, stdout: str
    ) -> tuple[Verdict, "Difference | None"]:
        if not path.exists():
            remedy = "Record it with `callproof run --update-baselines`."
            return baselines.failure(BASELINE, f"the baseline {path} does not exist", remedy), None
        try:
            stored = baselines.load(path)
        except CallproofError as error:
            return Verdict(BASELINE, Status.UNDECIDED, reason=str(error)), None
        return self.compare(BASELINE, job, [stored], trace, stdout)

    def _resolve(self, job: Job) -> Stack | Obstacle:
        if job.excluded:
            return Obstacle(Status.SKIPPED, job.excluded)
        if job.request.schedule == ALL_SCHEDULES:
            if self.options.update_baselines:
                raise CallproofError(
                    "--update-baselines stores the trace of one schedule", "Name one, not `all`."
                )
            job = job.under(EACH_SCHEDULE[0])
        environment = workloads.environment_with(job.workload.env)
        try:
            stack = resolve(job.request, environment, _command(job))
        except UnsupportedStack as error:
            return Obstacle(Status.SKIPPED, error.cause)
        # Without --runtime, only the trace can tell which one the workload finds.
        runtime = StackPart(stack.runtime, "") if job.request.runtime else None
        executes = False if stack.device.kind == "intel-sim" else None
        known = StackInfo(stack.device, executes=executes, adapter=stack.adapter, runtime=runtime)
        blocked = obstacle(job.variant.requires, known)
        if blocked and blocked.status == Status.SKIPPED:
            return blocked
        return for_worker(stack, self.worker)

    def _record(self, job: Job, stack: Stack, output: Path) -> recorder.Run:
        workload, folder = job.workload, job.path.parent.absolute()
        command = _command(job)
        if workload.program:
            program = self._builder.build(workload.program, workload.flags, folder, stack)
            command = [str(program), *workload.args]
        return recorder.record(
            command,
            output,
            self.recording,
            stack=stack,
            cwd=folder,
            timeout=workload.timeout or workloads.DEFAULT_TIMEOUT_S,
            capture=True,
            inject=workload.inject,
            anonymous=bool(self.options.update_baselines and job.baseline),
        )

    def _judge(
        self, job: Job, stack: Stack, run: recorder.Run, trace: Trace
    ) -> tuple[list[Verdict], dict[str, "Difference"]]:
        variant, ran_on = job.variant, trace.info.stack
        ran_on = replace(ran_on, adapter=ran_on.adapter or stack.adapter)
        if "runtime" not in ran_on.versions:
            ran_on = replace(ran_on, runtime=StackPart(stack.runtime, ""))
        mismatch = workloads.wrong_stack(job.request, stack, trace)
        blocked = Obstacle(Status.UNDECIDED, mismatch) if mismatch else None
        if not blocked and (reason := workloads.asked_to_skip(job.workload, run)):
            blocked = Obstacle(Status.SKIPPED, reason)
        blocked = blocked or obstacle(variant.requires, ran_on)
        if blocked and blocked.status == Status.SKIPPED:
            return _unchecked(job, blocked), {}
        if not blocked and run.unreached:
            blocked = Obstacle(Status.UNDECIDED, unreached(run.unreached[0]))

        ran, incomplete = workloads.judge_run(job.workload, run, trace), check_complete(trace)
        if blocked:
            failed = ran.status == Status.FAILED and job.checks != [WORKLOAD]
            return [ran] * failed + incomplete + _unchecked(job, blocked), {}
        marks = applying(variant.known_failures, ran_on)
        [workload] = excuse(
            [ran],
            marks,
            trace,
            lambda _, expected: workloads.judge_run(job.workload, run, trace, expected),
        )
        errors = (*self.options.error, *variant.errors)
        verdicts = [
            *check_entries(variant.entries, trace, ran_on, errors, self.options.mutate),
            *check_rules(variant.rules, variant.suppress, trace, ran_on, errors),
        ]
        is_known = workload.status == Status.KNOWN_FAILURE
        if is_known and not all(mark.is_specific for mark in marks):
            verdicts = [take_along(verdict, marks, trace) for verdict in verdicts]
        elif ran.status == Status.FAILED and not is_known:
            verdicts = list(map(workloads.unless_unreached, verdicts))
        difference = None
        if job.baseline:
            updating = self.options.update_baselines
            if updating:
                verdict = _update_baseline(job.baseline, ran, run, trace)
            else:
                verdict, difference = self._check_baseline(job, job.baseline, trace, run.stdout)
            # A baseline is of a run that succeeded, and has no mark of its own.
            follows = is_known and (updating or difference is not None)
            verdicts.append(take_along(verdict, marks, trace) if follows else verdict)
        if workload.status != Status.PASSED or not verdicts:
            verdicts.insert(0, workload)
        return incomplete + verdicts, {} if difference is None else {BASELINE: difference}


def _command(job: Job) -> list[str]:
    """The workload's `run`, with a program beside the file made absolute."""
    command = workloads.with_own_python(job.workload.run)
    if command and "/" in command[0]:
        command[0] = str(job.path.parent.absolute() / command[0])
    return command


def _update_baseline(path: Path, ran: Verdict, run: recorder.Run, trace: Trace) -> Verdict:
    if ran.status != Status.PASSED:
        return baselines.failure(BASELINE, f"{path} is not rewritten from a workload that failed")
    if check_complete(trace) or not len(trace):
        reason = f"{path} is not rewritten from a trace that is incomplete or empty"
        return Verdict(BASELINE, Status.UNDECIDED, reason=reason)
    baselines.store(run.trace_path, run.stdout, path)
    return Verdict(BASELINE, Status.PASSED, reason=f"wrote {path}")


def _unchecked(job: Job, blocked: Obstacle) -> list[Verdict]:
    sources = {entry.name: entry.source for entry in job.variant.entries}
    return [
        Verdict(name, blocked.status, (), blocked.reason, source=sources.get(name))
        for name in job.checks
    ]


def _outcome(job: Job, verdicts: Sequence[Verdict]) -> Outcome:
    labelled = tuple(
        replace(verdict, variant=job.label, source=verdict.source or job.workload.source)
        for verdict in verdicts
    )
    return Outcome(job.path, job.label, None, labelled, release=job.request.runtime or "")
