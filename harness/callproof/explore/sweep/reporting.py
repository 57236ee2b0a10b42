"""A sweep for a terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

from callproof.explore.sweep.trials import Sweep, Trial, TrialOutcome
from callproof.report.run_header import stack_json
from callproof.report.style import Span, counted, paint
from callproof.report.text.backtrace import origin_lines, site_json
from callproof.report.text.verdicts import finding_json, left_out
from callproof.symbols import user_frame

_MAX_FINDINGS, _MAX_SITES = 3, 5


def render(sweep: Sweep, color: bool = False, backtraces: bool = False) -> str:
    """Each distinct fault with the command that repeats it, then the totals."""
    lines = [line for group in sweep.faults for line in (*_fault(group, backtraces), [])]
    lines += ([Span("UNDECIDED", "warn"), Span(f" {it}")] for it in sweep.doubts)
    counts = Counter(it.outcome for it in sweep.sites)
    sites = counted(len({it.site for it in sweep.sites}), "site")
    tally = ", ".join(f"{counts[it]:,} {it}" for it in TrialOutcome if counts[it])
    effort = f"{counted(len(sweep.sites), 'injection')} in {counted(sweep.runs, 'run')}"
    lines += [[Span(str(sweep.stack), "faint")], [Span(f"{sites}, {effort}: {tally}")]]
    return "\n".join(paint(line, color) for line in lines)


def _fault(group: Sequence[Trial], backtraces: bool) -> Iterator[list[Span]]:
    first = group[0]
    lasting = " for good" if first.inject.endswith("+") else ""
    yield [Span(first.outcome.upper(), "bad"), Span(f" when {first.site} fails{lasting}", "strong")]
    yield from ([Span("      "), *it] for it in origin_lines(first.site.backtrace, backtraces))
    margin = Span("  E   ", "bad")
    yield [margin, Span(first.message, "bad")]
    yield from ([margin, Span(f"  {it}")] for it in first.details)
    for finding in first.findings[:_MAX_FINDINGS]:
        yield [margin, Span(f"  {finding.check}: {finding.message} (call {finding.calls[0]})")]
    yield from left_out(len(first.findings) - _MAX_FINDINGS, "finding", " " * 8)
    if first.layer:
        yield [margin, Span(f"  at fault: {first.layer.label}")]
    others = Counter(
        str(site) for site in dict.fromkeys(it.site for it in group) if site != first.site
    )
    for text, count in others.most_common(_MAX_SITES):
        yield [Span(f"  likewise: {text}{f' ({count} sites)' * (count > 1)}", "faint")]
    yield from left_out(len(others) - _MAX_SITES, "function", "  ")
    yield [Span(f"  trace: {first.trace}", "faint")]
    yield [Span("  repeat: ", "faint"), Span(first.repeat)]


def sweep_json(sweep: Sweep) -> dict[str, object]:
    faults = {id(it): number for number, group in enumerate(sweep.faults, 1) for it in group}
    return {
        "passed": sweep.passed,
        "undecided": list(sweep.doubts),
        "runs": sweep.runs,
        "stacks": [stack_json(sweep.stack)],
        "sites": [
            {
                "function": it.function,
                "inside": it.inside,
                "inject": it.inject,
                "outcome": it.outcome,
                "findings": list(map(finding_json, it.findings)),
                "message": it.message,
                "details": it.details,
                "layer": it.layer,
                "fault": faults.get(id(it)),
                "repeat": it.repeat,
                "trace": it.trace and str(it.trace),
                "site": site_json(user_frame(it.site.backtrace)),
                "backtrace": [frame.as_json() for frame in it.site.backtrace],
            }
            for it in sweep.sites
        ],
    }
