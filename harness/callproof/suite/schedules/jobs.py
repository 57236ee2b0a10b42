"""Running and checking an expectation file's workload under each schedule, for one outcome."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from callproof.errors import CallproofError, explained
from callproof.findings import Status, Verdict
from callproof.options import EACH_SCHEDULE
from callproof.regex import Regex
from callproof.suite.outcome import Outcome
from callproof.suite.plan import SCHEDULES, WORKLOAD, Job
from callproof.suite.schedules import comparing
from callproof.suite.schedules.comparing import Agreement, Observation
from callproof.suite.schedules.outcomes import worst
from callproof.suite.trace_folder import TraceFolder
from callproof.trace import Trace


def run_under_each(
    job: Job,
    run: Callable[[Job], Outcome],
    traces: TraceFolder,
    masks: Sequence[Regex],
    trace_path: Path | None,
) -> Outcome:
    """That of the schedule that fared worst, with one more verdict: whether the results agree."""

    def run_again(schedule: str) -> Observation:
        unchecked = replace(job.variant, entries=(), rules=())
        again = replace(job.under(schedule), variant=unchecked, baseline=None, label="again")
        return _result(run(again))

    first, *others = EACH_SCHEDULE
    began = time.monotonic()
    outcomes = {first: run(job.under(first))}
    if not (comparison := _without_comparing(outcomes[first])):
        if job.workload.timeout is None:
            limit = comparing.time_limit(time.monotonic() - began)
            job = replace(job, workload=replace(job.workload, timeout=limit))
        outcomes |= {it: run(job.under(it)) for it in others}
        comparison = _compare(job, outcomes, run_again, masks)
    verdict = replace(comparison.verdict, source=job.workload.source)
    [shown] = worst(
        {name: [it] for name, it in outcomes.items()}, comparison._replace(verdict=verdict)
    )
    for outcome in outcomes.values():
        if outcome.trace_path and outcome.trace_path != shown.trace_path:
            traces.discard(outcome.trace_path)
    if trace_path and shown.trace_path:
        with explained(f"cannot write {trace_path}"):
            shown = replace(shown, trace_path=Path(shutil.move(shown.trace_path, trace_path)))
    return shown


def _without_comparing(first: Outcome) -> Agreement | None:
    last = first.verdicts[-1]
    if not first.trace_path or all(it.status == Status.SKIPPED for it in first.verdicts):
        return Agreement(Verdict(SCHEDULES, last.status, reason=last.reason))
    if not comparing.may_depend_on_schedule(Trace.open(first.trace_path)):
        return Agreement(comparing.NOTHING_SCHEDULED)
    return None


def _compare(
    job: Job,
    outcomes: Mapping[str, Outcome],
    run_again: Callable[[str], Observation],
    masks: Sequence[Regex],
) -> Agreement:
    """A run that is known to fail has been told already."""
    known = (WORKLOAD, Status.KNOWN_FAILURE)
    sound = {
        schedule: outcome
        for schedule, outcome in outcomes.items()
        if all((it.name, it.status) != known for it in outcome.verdicts)
    }
    if len(sound) < 2:
        reason = "the workload is known to fail"
        return Agreement(Verdict(SCHEDULES, Status.SKIPPED, reason=reason))
    try:
        return comparing.compare(
            {schedule: _result(outcome) for schedule, outcome in sound.items()},
            run_again,
            (*masks, *job.workload.masks),
            job.workload.exit,
        )
    except CallproofError as error:
        return Agreement(Verdict(SCHEDULES, Status.UNDECIDED, reason=str(error)))


def _result(outcome: Outcome) -> Observation:
    if not outcome.trace_path:
        raise CallproofError(outcome.verdicts[-1].reason)
    info = Trace.open(outcome.trace_path).info
    return Observation(None if info.timed_out else info.status, outcome.stdout)
