"""The warnings of a comparison, about costs and output, and what it must say that it left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from callproof.differ.costs import judged_costs
from callproof.differ.costs.amounts import is_fully_shown
from callproof.differ.difference import Difference, Trend
from callproof.differ.options import Options
from callproof.differ.output import changed_lines, spelled_changes
from callproof.differ.signatures import Signatures
from callproof.differ.waits import RootWaits
from callproof.findings import Finding, Severity
from callproof.objects import Level
from callproof.options import SCHEDULE_VARIABLE
from callproof.trace import Trace


@dataclass(frozen=True)
class ComparedRun:
    """A trace, and what is known of its run besides."""

    trace: Trace
    stdout: str | None = None
    host: str | None = None
    """For an anonymous trace."""


def with_costs(
    difference: Difference,
    before: ComparedRun,
    after: ComparedRun,
    saved: Sequence[RootWaits],
    runs: Iterator[RootWaits],
    options: Options,
    signatures: Signatures,
) -> Difference:
    """`saved` begins with the run `before`, and `runs` with `after`."""
    traces = before.trace, after.trace
    if any(it.gaps or not len(it) for it in traces):
        return difference
    elsewhere = _why_times_differ(before, after)
    costs, measured = judged_costs(saved, runs, options, signatures.kernel_names, not elsewhere)
    notes = [f"times are shown and not judged: {elsewhere}"] if elsewhere else []
    if measured > 1:
        notes.append(f"B was run {measured} times, and its costs are the least of those")
    if len(saved) == 1 and any(it.trend is Trend.NOISE and it.after > it.before for it in costs):
        notes.append("one run of A cannot show its noise, so much is allowed for; see `run --save`")
    unknown: list[str] = []
    if not any(is_fully_shown(traces[0], it) and is_fully_shown(traces[1], it) for it in Level):
        lack = "memory is not compared: a trace lacks calls that allocate or free"
        (unknown if options.fails_on("cost.memory") else notes).append(lack)
    findings = [_finding(it.check, str(it), options) for it in costs if it.trend is Trend.GREW]
    accepted = (options.accepted.of_cost(it) for it in costs if it.trend is Trend.ACCEPTED)
    return replace(
        difference,
        costs=tuple(costs),
        findings=tuple(findings),
        accepted=tuple(
            dict.fromkeys((*difference.accepted, *(it for each in accepted for it in each)))
        ),
        notes=tuple(notes),
        unknown=(*difference.unknown, *unknown),
    )


def with_output(
    difference: Difference, saved: Sequence[ComparedRun], new: ComparedRun, options: Options
) -> Difference:
    printed = [it.stdout for it in saved if it.stdout is not None]
    if new.stdout is None or not printed:
        if new.stdout is None and not options.fails_on("output"):
            return difference
        note = "output is not compared: a trace does not hold it, and none is stored beside it"
        return replace(difference, notes=(*difference.notes, note))
    changed, varying = changed_lines(printed, new.stdout, options.masks)
    reviewed = [(it, options.accepted.of_line(it)) for it in changed]
    lines = tuple(line for line, accepted in reviewed if not accepted)
    texts = spelled_changes(lines)
    findings = (
        [replace(_finding("output", texts[0], options), details=tuple(texts[1:]))] if lines else []
    )
    notes = [
        f"lines of output that vary among the saved runs, and so count only in part: {varying:,}"
    ]
    return replace(
        difference,
        output=lines,
        findings=(*findings, *difference.findings),
        accepted=tuple(
            dict.fromkeys((*difference.accepted, *(it for _, each in reviewed for it in each)))
        ),
        notes=(*difference.notes, *notes[:varying]),
    )


def _finding(check: str, message: str, options: Options) -> Finding:
    return Finding(check, Severity.ERROR if options.fails_on(check) else Severity.WARNING, message)


def _why_times_differ(before: ComparedRun, after: ComparedRun) -> str:
    hosts = {it.host or it.trace.info.host for it in (before, after)}
    a, b = before.trace.info, after.trace.info
    if None in hosts or len(hosts) > 1:
        return "a run's host is not known" if None in hosts else "the runs are of different hosts"
    names = {it.stack.reported.device_name for it in (a, b)} - {None}
    if len(names) > 1 or _device(before.trace) != _device(after.trace):
        return "the runs are of different devices"
    if a.environment.get(SCHEDULE_VARIABLE, "eager") != b.environment.get(
        SCHEDULE_VARIABLE, "eager"
    ):
        return "the software device had different schedules"
    return ""


def _device(trace: Trace) -> str:
    """A profile's file may have moved."""
    return trace.info.stack.device_used.rpartition("/")[2]
