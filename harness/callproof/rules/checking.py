"""Runs the families over a trace, and weighs what they find against what the trace lacks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from callproof import progress
from callproof.errors import CallproofError
from callproof.findings import Evidence, Finding, Severity, Status, Verdict
from callproof.order import Order, collector_paused
from callproof.rules import capture, command_lists, events, lifetimes, memory, results, waits
from callproof.rules.rule import Breach, Family, Rule, Undecided
from callproof.trace import Coverage, Omission, Trace

_FAMILIES = {
    module.FAMILY.name: module.FAMILY
    for module in (events, waits, command_lists, capture, lifetimes, memory, results)
}
FAMILIES: tuple[str, ...] = tuple(_FAMILIES)
RULES: dict[str, Rule] = {rule.id: rule for family in _FAMILIES.values() for rule in family.rules}

_REPEATS_SHOWN = 3
_REASONS_SHOWN = 3


def check(
    trace: Trace,
    families: Iterable[str] = FAMILIES,
    suppressed: Callable[[Finding], bool] | None = None,
) -> list[Verdict]:
    """One verdict for each family, or for each single rule that is named by its id."""
    names = list(dict.fromkeys(families))
    for name in names:
        if name not in _FAMILIES and name not in RULES:
            raise CallproofError(
                f"there is no rule {name!r}", f"Choose from {', '.join(FAMILIES)}."
            )
    verdicts = []
    with progress.task("checking rules", len(names)) as task, collector_paused():
        for name in names:
            verdicts.append(_verdict(trace, name, suppressed or (lambda finding: False)))
            task.done += 1
    return verdicts


def _verdict(trace: Trace, name: str, suppressed: Callable[[Finding], bool]) -> Verdict:
    family: Family = _FAMILIES[name.partition(".")[0]]
    rules = (RULES[name],) if name in RULES else family.rules
    reasons = {} if len(trace) else {"the trace holds no calls": None}
    coverage = Coverage.of(trace)
    reasons |= dict.fromkeys(coverage.gap_reasons)
    folded, silenced = _Folded(), 0
    for order in Order.of(trace):
        blind = {rule: coverage.lacks(order.process, rule.needs) for rule in rules}
        required = reduce(or_, (rule.needs | rule.inspects for rule in rules))
        reasons |= {it.reason: None for it in coverage.lacks(order.process, required)}
        for found in family.find(order):
            if isinstance(found, Undecided):
                if any(rule in blind for rule in found.rules):
                    reasons[found.reason] = None
            elif found.rule in blind and _visible(order, found, blind[found.rule]):
                if suppressed(found.finding):
                    silenced += 1
                elif not (doubt := _doubt(order, found)):
                    folded.add(order, found.finding)
                elif len(reasons) < _REASONS_SHOWN:
                    finding = found.finding
                    reasons[f"{finding.message} (#{finding.calls[0]}), but {doubt}"] = None
    findings = tuple(folded.findings())
    if any(finding.severity is Severity.ERROR for finding in findings):
        status, reason = Status.FAILED, ""
    elif reasons:
        status, reason = Status.UNDECIDED, "; ".join(list(reasons)[:_REASONS_SHOWN])
    else:
        status, reason = Status.PASSED, family.caveat(trace)
    return Verdict(name, status, findings, reason, suppressed=silenced)


def _visible(order: Order, breach: Breach, missing: list[Omission]) -> bool:
    """A finding stands in an incomplete trace, unless it may only be due to what is missing."""
    trace, calls = order.trace, breach.finding.calls
    latest = order.start[max(calls)]
    if any(gap.start <= latest for gap in trace.gaps_of(order.process)):
        return False
    blind = {it.api for it in missing if it.since <= latest}
    apis = {trace.functions[trace.function[call]].api.name for call in calls}
    # The order of UR's work rests on the driver calls, whichever of them the finding names.
    return not (apis & blind or (blind and breach.rule.from_order and "ur" in apis))


def _doubt(order: Order, breach: Breach) -> str:
    if breach.doubt or not breach.rule.from_order or not order.device.doubts:
        return breach.doubt
    doubt = min(order.device.doubts, key=lambda doubt: doubt.call)
    if doubt.call > max(breach.finding.calls):
        return ""
    return f"#{doubt.call} may have ordered them: {doubt.reason}"


class _Folded:
    """Findings of one rule count as one if calls of the same functions show them."""

    def __init__(self) -> None:
        self._groups: dict[tuple[object, ...], tuple[Finding, list[int]]] = {}

    def add(self, order: Order, finding: Finding) -> None:
        calls = finding.calls[:2]
        owner = int(order.owner[calls[0]])
        callers = [owner] if owner >= 0 and finding.severity is Severity.ERROR else []
        key = (finding.check, *(order.function(call).name for call in calls + callers))
        if key in self._groups:
            self._groups[key][1].append(calls[0])
        else:
            self._groups[key] = (finding, [])

    def findings(self) -> Iterator[Finding]:
        groups = self._groups.values()
        for finding, repeats in sorted(groups, key=lambda g: (g[0].severity, g[0].calls[0])):
            fresh = [call for call in dict.fromkeys(repeats) if call not in finding.calls]
            again = tuple(Evidence(call, "the same again") for call in fresh[:_REPEATS_SHOWN])
            message = finding.message + f" (and {len(repeats)} more like it)" * bool(repeats)
            yield replace(finding, message=message, evidence=finding.evidence + again)
