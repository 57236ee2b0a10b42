"""Gives findings the backtraces of their calls, which they need once the trace is gone."""

from collections.abc import Iterable
from dataclasses import replace

from callproof.findings import Finding, Verdict
from callproof.trace import Trace


def with_backtraces(verdicts: Iterable[Verdict], trace: Trace) -> list[Verdict]:
    def located(finding: Finding) -> Finding:
        evidence = (replace(it, backtrace=trace[it.call].backtrace) for it in finding.evidence)
        return replace(finding, evidence=tuple(evidence))

    return [replace(it, findings=tuple(map(located, it.findings))) for it in verdicts]
