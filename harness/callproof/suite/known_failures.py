"""Which failures a `known_failure` excuses: only proven ones, and only those that it names."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from callproof.expect import KnownFailure
from callproof.findings import EMPTY_SCOPE, Finding, Severity, Status, Verdict
from callproof.suite.conditions import covers, obstacle
from callproof.trace import StackInfo, Trace

Recheck = Callable[[str, Callable[[Finding], bool]], Verdict]
"""Makes the check of this name again, with the findings suppressed that the function accepts."""

OUTDATED = "known_failure"
"""The `key` of a finding that says that a marked failure did not happen."""
_ANOTHER = "this is not the failure that `known_failure` names"


def applying(marks: Sequence[KnownFailure], stack: StackInfo) -> list[KnownFailure]:
    return [mark for mark in marks if obstacle(mark.when, stack) is None]


def excuse(
    verdicts: Sequence[Verdict], marks: Sequence[KnownFailure], trace: Trace, recheck: Recheck
) -> list[Verdict]:
    """`verdicts` under the `marks` that apply, each of which must find its failure among them."""
    if not marks:
        return list(verdicts)
    seen: set[tuple[KnownFailure, str]] = set()

    def expected(finding: Finding) -> bool:
        found = {(mark, name) for mark in marks for name in _names_for(mark, finding)}
        seen.update(found if finding.severity is Severity.ERROR else ())
        return bool(found)

    def judged(verdict: Verdict) -> Verdict:
        if verdict.status != Status.FAILED:
            return verdict
        if _checked_nothing(verdict, trace):
            return verdict.noting("`known_failure` does not excuse a check of nothing")
        if any(mark.is_specific for mark in marks):
            rest = recheck(verdict.name, expected)
            if rest.status != Status.PASSED:
                return rest.noting(_ANOTHER) if rest.status == Status.FAILED else rest
        else:
            seen.update((mark, "") for mark in marks)
        return _excused(verdict, marks)

    results = [judged(verdict) for verdict in verdicts]
    if {it.status for it in results} <= {Status.PASSED, Status.KNOWN_FAILURE}:
        missed = [(m, name) for m in marks for name in _names(m) if (m, name) not in seen]
        if missed:
            first = results[0]
            findings = tuple(_outdated(first.name, *it) for it in missed)
            results[0] = replace(first, status=Status.FAILED, findings=findings, reason="")
    return results


def take_along(verdict: Verdict, marks: Sequence[KnownFailure], trace: Trace) -> Verdict:
    """`verdict`, for a check that fails along with a workload that is known to."""
    if verdict.status != Status.FAILED or _checked_nothing(verdict, trace):
        return verdict
    return verdict if _ANOTHER in verdict.reason else _excused(verdict, marks)


def _checked_nothing(verdict: Verdict, trace: Trace) -> bool:
    return not len(trace) or any(finding.key == EMPTY_SCOPE for finding in verdict.findings)


def _names(mark: KnownFailure) -> Sequence[str]:
    """The empty name stands for any finding."""
    return mark.findings or [""]


def _names_for(mark: KnownFailure, finding: Finding) -> list[str]:
    text = "\n".join((finding.message, *finding.details))
    if finding.key == EMPTY_SCOPE or (mark.message and not mark.message.search(text)):
        return []
    return [name for name in _names(mark) if not name or covers(name, finding.key or finding.check)]


def _excused(verdict: Verdict, marks: Sequence[KnownFailure]) -> Verdict:
    reason = "; ".join(dict.fromkeys(mark.reason for mark in marks))
    return replace(verdict, status=Status.KNOWN_FAILURE, reason=reason)


def _outdated(check: str, mark: KnownFailure, name: str) -> Finding:
    subject = f"`{name}`" if name else "this"
    message = f"{subject} passes, but is marked as a known failure: {mark.reason}"
    remedy = "Remove `known_failure`, or narrow its `when` to the stacks that still fail."
    return Finding(check, Severity.ERROR, message, (), mark.source, (remedy,), OUTDATED)
