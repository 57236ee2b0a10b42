"""Makes warnings fail, as `--error` and `errors:` ask, and skips, as `--fail-on-skip` does."""

from collections.abc import Collection
from dataclasses import replace

from callproof.findings import Finding, Severity, Status, Verdict
from callproof.suite.baselines import failure
from callproof.suite.conditions import covers
from callproof.suite.outcome import Outcome


def promoted(verdict: Verdict, names: Collection[str]) -> Verdict:
    """`names` are rules, families or `all`, which takes in the warnings about entries too."""

    def is_named(finding: Finding) -> bool:
        return any(name == "all" or covers(name, finding.check) for name in names)

    judged = verdict.status in (Status.PASSED, Status.UNDECIDED, Status.FAILED)
    findings = tuple(
        replace(it, severity=Severity.ERROR) if is_named(it) else it for it in verdict.findings
    )
    if not judged or findings == verdict.findings:
        return verdict
    return replace(verdict, status=Status.FAILED, findings=findings, reason="")


def failing_skips(outcome: Outcome) -> Outcome:
    def judged(verdict: Verdict) -> Verdict:
        if verdict.status != Status.SKIPPED:
            return verdict
        failed = failure(verdict.name, f"skipped under --fail-on-skip: {verdict.reason}")
        return replace(failed, variant=verdict.variant, source=verdict.source)

    return replace(outcome, verdicts=tuple(map(judged, outcome.verdicts)))
