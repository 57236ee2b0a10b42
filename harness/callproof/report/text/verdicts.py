"""Verdicts for a terminal and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from callproof.findings import (
    Evidence,
    Finding,
    Severity,
    Share,
    Source,
    Status,
    Verdict,
    exit_status,
)
from callproof.report.run_header import stack_json, warning_lines
from callproof.report.style import Look, Span, Style, counted, paint
from callproof.report.text.backtrace import backtraces_json, origin_lines
from callproof.report.text.excerpt import Extent, excerpt
from callproof.report.text.rows import RowLayout
from callproof.report.text.source_snippet import source_snippet
from callproof.trace import StackInfo, Trace

STATUS_STYLES: dict[Status, Style] = {
    Status.FAILED: "bad",
    Status.UNDECIDED: "warn",
    Status.KNOWN_FAILURE: "warn",
    Status.PASSED: "good",
    Status.SKIPPED: "faint",
}
"""From the status that most needs attention to the one that least does."""

_MAX_FINDINGS = 5
_MAX_WARNINGS = 10
_EXTENT = Extent(evidence=8, before=1, after=1, inside=8)


def status_word(status: Status) -> str:
    return status.replace("_", " ")


def verdict_line(verdict: Verdict, color: bool = False) -> str:
    spans = [
        Span(status_word(verdict.status).upper(), STATUS_STYLES[verdict.status]),
        Span(f" {verdict.name}"),
    ]
    if verdict.variant:
        spans.append(Span(f" [{verdict.variant}]", "faint"))
    if verdict.share:
        spans.append(Span(f" {verdict.share}"))
    if verdict.stretches is not None:
        spans.append(Span(f" ({counted(verdict.stretches, 'stretch', 'stretches')})", "faint"))
    if verdict.suppressed:
        spans.append(Span(f" ({suppressed([verdict])})", "warn"))
    first, *more = verdict.reason.split("\n")
    if first:
        spans.append(Span(f": {first}"))
    return "\n".join([paint(spans, color), *(paint([Span(f"  {line}")]) for line in more)])


def render_verdict(
    verdict: Verdict, trace: Trace | None, color: bool = False, backtraces: bool = False
) -> str:
    """The verdict's line, then each finding with its line of YAML and its stretch of the trace."""
    lines = [verdict_line(verdict, color)]
    if not verdict.findings:
        return lines[0]
    if verdict.status == Status.PASSED:
        shown = verdict.findings[:_MAX_WARNINGS]
        warnings = [line for it in shown for line in (_warning(it), *_origins(it, backtraces))]
        warnings += left_out(len(verdict.findings) - _MAX_WARNINGS, "finding")
        return "\n".join(lines + [paint(line, color) for line in warnings])
    look = Look(color, backtraces=backtraces)
    layout = None if trace is None else RowLayout(trace, look)
    findings = gravest_first(verdict.findings)
    for finding in findings[:_MAX_FINDINGS]:
        lines += ["", *(paint(line, color) for line in _account(finding, verdict))]
        if finding.share and finding.evidence:
            own = Trace.open(finding.share.traces[0])
            lines += _stretch(finding, own, RowLayout(own, look))
        elif trace is not None and layout and finding.evidence:
            lines += _stretch(finding, trace, layout)
    lines += (paint(line, color) for line in left_out(len(findings) - _MAX_FINDINGS, "finding"))
    if trace is not None:
        lines += ["", paint([Span(str(trace.info.stack), "faint")], color)]
        lines += (paint(line, color) for line in warning_lines(trace))
    return "\n".join(lines)


def brief_verdict(verdict: Verdict, color: bool = False) -> str:
    """The verdict's line, and the warnings about its expectation."""
    warnings = (paint(_warning(it), color) for it in verdict.findings if it.is_about_the_file)
    return "\n".join([verdict_line(verdict, color), *warnings])


def _stretch(finding: Finding, trace: Trace, layout: RowLayout) -> Iterator[str]:
    yield ""
    for row in excerpt(trace, finding.evidence, _EXTENT):
        yield from layout.lines(row)


def whereabouts(share: Share) -> str:
    """Which traces have a finding, and which of them is shown."""
    return f"{share}{', as in' if share.traces[1:] else ':'} {share.traces[0]}"


def at_fault(finding: Finding) -> str:
    return f"at fault: {finding.layer.label}" if finding.layer else ""


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != Severity.ERROR)


def tally(verdicts: Sequence[Verdict], order: Iterable[Status]) -> str:
    """Such as "2 passed, 1 failed, 3 findings suppressed"."""
    counts = Counter(verdict.status for verdict in verdicts)
    parts = [f"{counts[status]:,} {status_word(status)}" for status in order if status in counts]
    parts += ["nothing was checked"] if counts.keys() <= {Status.SKIPPED} else []
    return ", ".join(filter(None, (*parts, suppressed(verdicts))))


def suppressed(verdicts: Iterable[Verdict]) -> str:
    """Such as "2 findings suppressed"; empty if there is none."""
    number = sum(verdict.suppressed for verdict in verdicts)
    return f"{counted(number, 'finding')} suppressed" if number else ""


def left_out(number: int, noun: str, indent: str = "") -> list[list[Span]]:
    text = f"{indent}... and {counted(number, f'more {noun}')} that --json lists"
    return [[Span(text, "faint")]] if number > 0 else []


def _warning(finding: Finding) -> list[Span]:
    """A check that passed has no need of an excerpt for each of its warnings."""
    facts = f"call {finding.calls[0]}" if finding.calls else "", at_fault(finding)
    place = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
    place += f" {whereabouts(finding.share)}" if finding.share else ""
    if finding.is_about_the_file:
        return [Span(f"W   {finding.source}: warning: {finding.message}", "warn")]
    return [Span(f"W   {finding.check}: {finding.message}", "warn"), Span(place, "faint")]


def _origins(finding: Finding, whole: bool) -> Iterator[list[Span]]:
    """Without an excerpt: each place once, under the first call that was made there."""
    firsts: dict[str, Evidence] = {}
    for item, site in zip(finding.evidence, finding.sites, strict=True):
        firsts.setdefault(site.place if site else "", item)
    for item in list(firsts.values())[: _EXTENT.evidence]:
        lead = f"call {item.call} " if firsts.keys() - {"", next(iter(firsts))} else ""
        for line in origin_lines(item.backtrace, whole):
            yield [Span(f"      {lead}", "faint"), *line]
            lead = " " * len(lead)


def _account(finding: Finding, verdict: Verdict) -> Iterator[list[Span]]:
    if source := finding.source or verdict.source:
        yield [Span(f"{source}:", "strong")]
        for number, text in source_snippet(source, verdict.source):
            yield [Span(">   ", "bad") if number == source.line else Span("    "), Span(text)]
    is_error = finding.severity == Severity.ERROR
    style: Style = "bad" if is_error else "warn"
    margin = Span("E   " if is_error else "W   ", style)
    rule = "" if finding.check == verdict.name else f"{finding.check}: "
    for line in (rule + finding.message).split("\n"):
        yield [margin, Span(line, style)]
    for detail in (*finding.details, *filter(None, [at_fault(finding)])):
        for line in detail.split("\n"):
            yield [margin, Span(f"  {line}")]
    if finding.share:
        yield [margin, Span(whereabouts(finding.share), "strong")]


def verdicts_json(
    verdicts: Iterable[Verdict], stacks: Iterable[StackInfo] = (), warnings: Iterable[str] = ()
) -> dict[str, object]:
    """The object that `check --json` and `run --json` print."""
    verdicts = list(verdicts)
    return {
        "passed": exit_status(verdicts) == 0,
        "suppressed": sum(verdict.suppressed for verdict in verdicts),
        "checks": [
            {
                "name": verdict.name,
                "variant": verdict.variant,
                "status": verdict.status.value,
                "reason": verdict.reason,
                "stretches": verdict.stretches,
                "suppressed": verdict.suppressed,
                "source": _place(verdict.source),
                **share_json(verdict.share),
            }
            for verdict in verdicts
        ],
        "findings": [finding_json(it, verdict) for verdict in verdicts for it in verdict.findings],
        "stacks": list({str(stack): stack_json(stack) for stack in stacks}.values()),
        "warnings": list(dict.fromkeys(warnings)),
    }


def finding_json(finding: Finding, verdict: Verdict | None = None) -> dict[str, object]:
    return {
        "check": finding.check,
        "variant": verdict.variant if verdict else "",
        "severity": finding.severity.value,
        "layer": finding.layer and finding.layer.value,
        "message": finding.message,
        "details": list(finding.details),
        "calls": [int(call) for call in finding.calls],
        **backtraces_json(finding.backtraces),
        "source": _place(finding.source or (verdict.source if verdict else None)),
        **share_json(finding.share),
    }


def share_json(share: Share | None) -> dict[str, object]:
    if share is None:
        return {}
    return {"share": share.text, "ranks": share.ranks, "traces": list(map(str, share.traces))}


def _place(source: Source | None) -> str | None:
    return str(source) if source else None
