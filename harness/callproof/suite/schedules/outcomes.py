"""From the checks of a run under each schedule to one report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from callproof.findings import Finding, Status, Verdict
from callproof.suite.known_failures import OUTDATED
from callproof.suite.outcome import TROUBLE, Outcome
from callproof.suite.schedules.comparing import Agreement


def worst(runs: Mapping[str, Sequence[Outcome]], comparison: Agreement) -> list[Outcome]:
    """Those of the run that fared worst, since call ids belong to one trace, and the comparison."""
    outdated = set.intersection(*map(_outdated_marks, runs.values()))
    verdicts = {
        schedule: [[_judged(it, outdated) for it in outcome.verdicts] for outcome in outcomes]
        for schedule, outcomes in runs.items()
    }

    def badness(schedule: str) -> list[bool]:
        statuses = {it.status for each in verdicts[schedule] for it in each}
        lesser = (it in statuses for it in (Status.UNDECIDED, Status.KNOWN_FAILURE))
        return [Status.FAILED in statuses, schedule == comparison.culprit, *lesser]

    shown = max(runs, key=badness)
    note = f"under --schedule {shown}" * (len(runs) > 1)
    *others, last = (
        replace(
            outcome, verdicts=tuple(it.noting(note) if it.status in TROUBLE else it for it in own)
        )
        for outcome, own in zip(runs[shown], verdicts[shown], strict=True)
    )
    compared = replace(comparison.verdict, variant=last.variant)
    return [*others, replace(last, verdicts=(*last.verdicts, compared))]


def _outdated_marks(outcomes: Sequence[Outcome]) -> set[Finding]:
    verdicts = (verdict for outcome in outcomes for verdict in outcome.verdicts)
    return {it for verdict in verdicts for it in verdict.findings if it.key == OUTDATED}


def _judged(verdict: Verdict, outdated: set[Finding]) -> Verdict:
    """A `known_failure` is outdated only if no schedule shows the failure."""
    rest = tuple(it for it in verdict.findings if it.key != OUTDATED or it in outdated)
    if rest == verdict.findings:
        return verdict
    return replace(verdict, status=verdict.status if rest else Status.PASSED, findings=rest)
