"""Which errors of the rules an injected failure caused."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from callproof import rules
from callproof.api.semantics.results import fatality
from callproof.findings import Finding, Severity, Status, Verdict
from callproof.suite.sites import with_backtraces
from callproof.trace import Call, Trace

_TEARDOWN = {"destroys", "releases", "frees", "unmaps"}


class Checked(NamedTuple):
    errors: tuple[Finding, ...] = ()
    """In the order of the calls to blame."""
    doubts: tuple[str, ...] = ()


def known_findings(trace: Trace) -> tuple[frozenset[Hashable], tuple[str, ...]]:
    """Those of a clean run, and its doubts. Warnings count, since another timing may prove them."""
    known = set()

    def note(finding: Finding) -> bool:
        known.add(_place(trace, finding))
        return True

    doubts = _doubts(rules.check(trace, suppressed=note))
    return frozenset(known), doubts


def caused_by(failures: Sequence[Call], trace: Trace, known: Collection[Hashable]) -> Checked:
    """`failures` are the first injected calls of each process."""
    began = {it.process: trace.outermost(it.id) for it in failures}
    # After a lost device or a failed wait, one can only clean up without seeing the work end.
    stranded = {it.process for it in failures if fatality(it.traced.row, str(it.result))}

    def is_excused(finding: Finding) -> bool:
        blamed = trace[finding.calls[0]]
        earlier = max(finding.calls) < began.get(blamed.process, 0)
        abandoned = (
            blamed.process in stranded
            and rules.RULES[finding.check].from_order
            and not _TEARDOWN.isdisjoint(blamed.function.uses)
        )
        return earlier or abandoned or _place(trace, finding) in known

    verdicts = with_backtraces(rules.check(trace, suppressed=is_excused), trace)
    errors = (it for each in verdicts for it in each.findings if it.severity is Severity.ERROR)
    return Checked(tuple(sorted(errors, key=lambda it: it.calls[0])), _doubts(verdicts))


def _place(trace: Trace, finding: Finding) -> Hashable:
    """Equal for the same finding in another run."""
    blamed = trace[finding.calls[0]]
    return finding.check, blamed.name, blamed.site and blamed.site.place


def _doubts(verdicts: Iterable[Verdict]) -> tuple[str, ...]:
    undecided = (it for it in verdicts if it.status is Status.UNDECIDED)
    return tuple(f"the rules of {it.name} are undecided: {it.reason}" for it in undecided)
