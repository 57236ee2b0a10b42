"""The report of `callproof run` and `callproof check`."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from callproof import progress
from callproof.errors import CallproofError
from callproof.findings import Finding, Severity, Status, Verdict, exit_status
from callproof.report.diagnosis import needs_diagnosis
from callproof.report.html.explanation import explanation
from callproof.report.html.list_diagram import list_diagram
from callproof.report.html.markup import Children, Markup, prose, tag
from callproof.report.html.page import MAX_DETAIL_BYTES, badge, facts, mishaps, table, write_page
from callproof.report.html.stretch import stretch
from callproof.report.run_header import ending, mishap
from callproof.report.style import counted, shortened
from callproof.report.text.excerpt import Extent, excerpt
from callproof.report.text.results import file_labels, merge_rules
from callproof.report.text.rows import CallRow
from callproof.report.text.source_snippet import source_snippet
from callproof.report.text.verdicts import (
    STATUS_STYLES,
    at_fault,
    gravest_first,
    suppressed,
    tally,
    whereabouts,
)
from callproof.trace import Coverage, Trace

if TYPE_CHECKING:
    from callproof.suite import Outcome

_MAX_ROWS = 1500
_MAX_CARDS = 40
_MAX_FINDINGS = 5
_MAX_DETAILS = 30
_MAX_STACKS = 12
_MAX_EXPLAINED = 6
_MAX_REASON = 300
_EXTENT = Extent(evidence=12, before=3, after=2, inside=16)
_RANK = {status: rank for rank, status in enumerate(STATUS_STYLES)}


class _Check(NamedTuple):
    verdict: Verdict
    outcome: "Outcome"
    file: str

    @property
    def variant(self) -> str:
        return str(self.verdict.share or self.verdict.variant or self.outcome.variant)


def write_html(path: Path, outcomes: Sequence["Outcome"]) -> None:
    labels = file_labels(outcomes)
    checks = [_Check(v, o, labels[o.path]) for o in outcomes for v in merge_rules(o.verdicts)]
    checks.sort(key=lambda check: (_RANK[check.verdict.status], not check.verdict.findings))
    report = _Report()
    with progress.task("writing the HTML report"):
        cards = report.cards(checks)
        report.read_the_rest(outcomes)
        content: list[Children] = [
            report.mishaps(),
            mishaps(text for it in outcomes if not it.trace_path for text in it.warnings),
            report.stacks(outcomes),
            report.explanations,
            report.results(checks, cards),
            [tag("h2", "Findings"), *cards.values()] if cards else None,
        ]
    verdicts = [verdict for outcome in outcomes for verdict in outcome.verdicts]
    headline = tally(verdicts, STATUS_STYLES)
    if endings := list(report.endings.values()):
        headline += f"; {_summary(endings)}"
    status = (Status.PASSED, Status.FAILED, Status.UNDECIDED)[exit_status(verdicts)]
    write_page(path, headline, status, content, report.left_out)


class _Report:
    def __init__(self) -> None:
        self.left_out = {"Every call but those around the findings.": None}
        self.endings: dict[str, str] = {}
        """Of the workloads that did not end with status 0: in full, and in short."""
        self.explanations: list[Markup] = []
        self._seen: set[Path] = set()
        self._open = lru_cache(maxsize=2)(self._read)

    def _read(self, path: Path) -> Trace | None:
        is_new = path not in self._seen
        self._seen.add(path)
        try:
            trace = Trace.open(path)
        except CallproofError as error:  # deleted since it was checked: the verdicts still stand
            self.left_out[error.cause] = None
            return None
        if text := mishap(trace):
            self.endings[f"{text} ({path.name})"] = ending(trace)
        for text in Coverage.of(trace).warnings[:_MAX_DETAILS]:
            self.left_out[f"{path.name}: {text}"] = None
        if is_new and needs_diagnosis(trace):
            if len(self.explanations) < _MAX_EXPLAINED:
                self.explanations.append(explanation(trace))
            else:
                self.left_out["What `callproof why` says of the other runs."] = None
        return trace

    def read_the_rest(self, outcomes: Sequence["Outcome"]) -> None:
        """A trace without findings may still have crashed, or have gaps."""
        for outcome in outcomes:
            was_checked = any(it.status != Status.SKIPPED for it in outcome.verdicts)
            if was_checked and outcome.trace_path and outcome.trace_path not in self._seen:
                self._read(outcome.trace_path)

    def mishaps(self) -> list[Markup]:
        texts = list(self.endings)
        if rest := texts[_MAX_STACKS:]:
            texts[_MAX_STACKS:] = [f"... and {counted(len(rest), 'more workload')}"]
        return mishaps(texts)

    def stacks(self, outcomes: Sequence["Outcome"]) -> list[Markup]:
        found = list(dict.fromkeys(facts(it.stack) for it in outcomes if it.stack))
        self._leave_out(len(found) - _MAX_STACKS, "more stack")
        return found[:_MAX_STACKS]

    def results(self, checks: Sequence[_Check], cards: dict[int, Markup]) -> Markup:
        self._leave_out(len(checks) - _MAX_ROWS, "more check")
        rows = (
            _row(check, index, index in cards) for index, check in enumerate(checks[:_MAX_ROWS])
        )
        where = "traces" if any(check.verdict.share for check in checks) else "variant"
        return tag("div.results", table(("", "check", "file", where, "stretches"), rows))

    def cards(self, checks: Sequence[_Check]) -> dict[int, Markup]:
        cards: dict[int, Markup] = {}
        with_findings = [(i, check) for i, check in enumerate(checks) if check.verdict.findings]
        for index, check in with_findings[:_MAX_CARDS]:
            if sum(map(len, cards.values())) < MAX_DETAIL_BYTES:
                cards[index] = self._card(check, index)
        self._leave_out(
            sum(len(c.verdict.findings) for i, c in with_findings if i not in cards), "finding"
        )
        return cards

    def _card(self, check: _Check, index: int) -> Markup:
        verdict, path = check.verdict, check.outcome.trace_path
        trace = self._open(path) if path else None
        findings = gravest_first(verdict.findings)
        self._leave_out(len(findings) - _MAX_FINDINGS, "more finding", f" of {verdict.name}")
        return tag(
            "details.card.scope",
            tag(
                "summary",
                badge(verdict.status),
                tag("b", verdict.name),
                tag("span.faint", check.variant),
            ),
            verdict.reason and tag("p.reason", verdict.reason),
            (_finding(finding, verdict, trace) for finding in findings[:_MAX_FINDINGS]),
            None if trace is None else tag("footer", facts(trace.info.stack)),
            id=f"check-{index}",
            open="" if verdict.status == Status.FAILED else None,
        )

    def _leave_out(self, number: int, noun: str, whose: str = "") -> None:
        if number > 0:
            self.left_out[f"{counted(number, noun)}{whose}, which --json lists."] = None


def _summary(endings: Sequence[str]) -> str:
    if len(endings) == 1:
        return f"workload: {endings[0]}"
    return f"{len(endings):,} workloads did not exit with status 0"


def _row(check: _Check, index: int, has_card: bool) -> Markup:
    verdict = check.verdict
    remark = shortened(verdict.reason, _MAX_REASON)
    if verdict.status == Status.PASSED and verdict.findings:
        remark = counted(len(verdict.findings), "warning")
    remark = "; ".join(filter(None, (remark, suppressed([verdict]))))
    name = tag("a", verdict.name, href=f"#check-{index}") if has_card else verdict.name
    return tag(
        "tr",
        tag("td", badge(verdict.status)),
        tag("td", name, remark and tag("div.faint", remark)),
        tag("td.faint", check.file),
        tag("td.faint", check.variant),
        tag("td.faint", "" if verdict.stretches is None else f"{verdict.stretches:,}"),
    )


def _finding(finding: Finding, verdict: Verdict, trace: Trace | None) -> Markup:
    details = list(finding.details[:_MAX_DETAILS])
    if rest := finding.details[_MAX_DETAILS:]:
        details.append(f"... and {counted(len(rest), 'more line')} that --json lists")
    rule = None if finding.check == verdict.name else tag("small", finding.check)
    account = tag(
        "div.account",
        tag("h4", finding.severity, rule),
        tag("p.message", prose(finding.message)),
        tag("p.faint", at_fault(finding)) if finding.layer else None,
        tag("p", whereabouts(finding.share)) if finding.share else None,
        details and tag("pre.details", (prose(f"{line}\n") for line in details)),
        _source(finding, verdict),
    )
    kind = "error" if finding.severity == Severity.ERROR else "warning"
    if finding.share and finding.evidence:
        trace = Trace.open(finding.share.traces[0])
    if trace is None or not finding.evidence:
        return tag(f"article.{kind}.alone", account)
    rows = excerpt(trace, finding.evidence, _EXTENT)
    calls = [row.call for row in rows if isinstance(row, CallRow)]
    cmdlists = list_diagram(trace, calls, finding.evidence[: _EXTENT.evidence])
    return tag(f"article.{kind}", account, stretch(trace, rows), cmdlists)


def _source(finding: Finding, verdict: Verdict) -> Markup | None:
    source = finding.source or verdict.source
    if source is None:
        return None
    lines = (
        tag("div.here" if number == source.line else "div", tag("i", str(number)), text)
        for number, text in source_snippet(source, verdict.source)
    )
    place = tag("figcaption", f"{Path(source.path).name}:{source.line}", title=source)
    return tag("figure.source", place, lines)
