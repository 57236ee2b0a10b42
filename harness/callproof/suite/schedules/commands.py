"""Recording a command under each schedule."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from callproof import progress, recorder
from callproof.errors import CallproofError, explained
from callproof.findings import Verdict
from callproof.options import EACH_SCHEDULE, RecordOptions, Request
from callproof.recorder import outputs
from callproof.recorder.launchers import rank_in
from callproof.regex import Regex
from callproof.stack import Stack
from callproof.suite.plan import slugify, unique_slug
from callproof.suite.schedules import comparing
from callproof.suite.schedules.comparing import Agreement, Observation
from callproof.suite.trace_folder import TraceFolder
from callproof.trace import Trace


def stacks_for(request: Request, resolve: Callable[[Request], Stack]) -> dict[str, Stack]:
    """By schedule."""
    stacks = {it: resolve(replace(request, schedule=it)) for it in EACH_SCHEDULE}
    if (rank := rank_in(stacks[EACH_SCHEDULE[0]].environment)) and rank.size != 1:
        raise CallproofError(
            "--schedule all starts the command many times, which one rank of a job cannot do",
            "Put the launcher after `--`, or give each rank one schedule.",
        )
    return stacks


def record_each(
    command: Sequence[str],
    options: RecordOptions,
    stacks: Mapping[str, Stack],
    traces: TraceFolder,
    masks: Sequence[Regex] = (),
    **how: Any,
) -> tuple[dict[str, recorder.Run], Agreement]:
    """A run for each schedule, with its output captured. `how` is for `recorder.record`."""
    stem = unique_slug(command)

    def record(schedule: str, name: str) -> recorder.Run:
        path, stack = traces.name(f"{stem}-{slugify(name)}"), stacks[schedule]
        with progress.task(f"running under {schedule}"):
            run = recorder.record(command, path, options, stack=stack, capture=True, **how)
        if run.interrupted:
            raise KeyboardInterrupt
        return run

    first, *others = stacks
    began = time.monotonic()
    runs = {first: record(first, first)}
    if options.timeout is None:
        options = replace(options, timeout=comparing.time_limit(time.monotonic() - began))
    if not comparing.may_depend_on_schedule(Trace.open(runs[first].trace_path)):
        return runs, Agreement(comparing.NOTHING_SCHEDULED)
    runs |= {it: record(it, it) for it in others}
    results = {schedule: _result(run) for schedule, run in runs.items()}
    return runs, comparing.compare(results, lambda it: _result(record(it, "again")), masks)


def record_one_of_each(
    command: Sequence[str],
    output: Path,
    options: RecordOptions,
    stacks: Mapping[str, Stack],
    **how: Any,
) -> tuple[recorder.Run, Verdict]:
    """`output` gets the trace of the first schedule that is blamed, or else that of eager."""
    with outputs.superseding(output), ExitStack() as cleanup:
        with explained(f"cannot write {output}", outputs.UNWRITABLE):
            output.parent.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(prefix=f"{output.name}.", dir=output.parent)
        traces = TraceFolder(Path(cleanup.enter_context(scratch)))
        runs, (verdict, culprit) = record_each(command, options, stacks, traces, **how)
        shown = runs[culprit or EACH_SCHEDULE[0]]
        with explained(f"cannot write {output}", outputs.UNWRITABLE):
            shown.trace_path.replace(output)
    return replace(shown, trace_path=output), verdict


def _result(run: recorder.Run) -> Observation:
    return Observation(None if run.timed_out else run.status, run.stdout)
