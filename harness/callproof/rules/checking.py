"""Runs the families over a trace, and weighs what they find against what the trace lacks."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial, reduce
from operator import or_

from callproof import progress
from callproof.api.semantics import Aspect
from callproof.errors import CallproofError
from callproof.findings import Evidence, Finding, Severity, Status, Verdict
from callproof.objects import Objects
from callproof.order import Order, behind
from callproof.rules import (
    capture,
    command_lists,
    events,
    lifetimes,
    memory,
    ownership,
    results,
    waits,
)
from callproof.rules.folding import Folded, origin
from callproof.rules.rule import Breach, Family, Rule, Undecided
from callproof.trace import Coverage, Omission, Trace

_FAMILIES = {
    module.FAMILY.name: module.FAMILY
    for module in (events, waits, command_lists, capture, lifetimes, memory, ownership, results)
}
FAMILIES: tuple[str, ...] = tuple(_FAMILIES)
RULES: dict[str, Rule] = {rule.id: rule for family in _FAMILIES.values() for rule in family.rules}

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
    judges = [_Referee(trace, name, suppressed or (lambda finding: False)) for name in names]
    rules = (rule for judge in judges for rule in judge.family.rules)
    aspects = reduce(or_, (rule.needs | rule.inspects for rule in rules), Aspect.NONE)
    active = {trace.threads[it].process for it in trace.active_threads}
    with progress.task("checking rules", len(trace)) as task:
        if aspects & Aspect.LIFETIMES:
            Objects.of(trace).read_ahead()
        for process in range(len(trace.processes)):
            order = Order(trace, process, aspects, keeps_waits=False)
            hearings = [judge.hearing(order) for judge in judges]
            for _ in order.pauses() if process in active else ():
                for hear in hearings:
                    hear()
                task.done += len(order.calls)
            if order.device.assumptions:
                order = Order(trace, process, aspects, strict=True, keeps_waits=False)
                hearings = [it.second_hearing(order) for it in judges if it.rests_on_order]
                for _ in order.pauses() if hearings else ():
                    for hear in hearings:
                        hear()
    return [judge.verdict() for judge in judges]


class _Referee:
    """Of a family, or of one rule."""

    def __init__(self, trace: Trace, name: str, suppressed: Callable[[Finding], bool]) -> None:
        self.family: Family = _FAMILIES[name.partition(".")[0]]
        self._trace, self._name, self._suppressed = trace, name, suppressed
        self._rules = (RULES[name],) if name in RULES else self.family.rules
        self._reasons = {} if len(trace) else {"the trace holds no calls": None}
        self._reasons |= dict.fromkeys(Coverage.of(trace).gap_reasons)
        self._folded, self._silenced = Folded(), 0
        self._blamed: set[tuple[Rule, Hashable]] = set()
        self.rests_on_order = any(rule.from_order for rule in self._rules)

    def hearing(self, order: Order) -> Callable[[], None]:
        """What to call at each pause of this order."""
        lacks = partial(Coverage.of(self._trace).lacks, order.process)
        blind = {rule: lacks(rule.needs) for rule in self._rules}
        required = reduce(or_, (rule.needs | rule.inspects for rule in self._rules))
        self._reasons |= {it.reason: None for it in lacks(required)}
        find = self.family.finder(order)

        def hear() -> None:
            for found in find():
                if isinstance(found, Undecided):
                    if any(rule in blind for rule in found.rules):
                        self._leave_undecided(found.reason)
                elif found.rule in blind and _visible(order, found, blind[found.rule]):
                    self._weigh(order, found)
            if order.finished:
                self._folded.close(order)

        return hear

    def second_hearing(self, order: Order) -> Callable[[], None]:
        """Of the strict order. What is found only there is a warning."""
        lacks = partial(Coverage.of(self._trace).lacks, order.process)
        blind = {rule: lacks(rule.needs) for rule in self._rules if rule.from_order}
        find = self.family.finder(order)

        def is_news(breach: Breach) -> bool:
            known = (breach.rule, origin(order, breach.finding.calls[0])) in self._blamed
            excused = known or self._suppressed(breach.finding) or _doubt(order, breach)
            return not excused and _visible(order, breach, blind[breach.rule])

        def hear() -> None:
            breaches = [it for it in find() if isinstance(it, Breach) and it.rule in blind]
            for breach in filter(is_news, breaches if order.device.assumptions else ()):
                self._folded.add(order, _unless_assumed(order, breach))
            if order.finished:
                self._folded.close(order)

        return hear

    def _weigh(self, order: Order, breach: Breach) -> None:
        finding = breach.finding
        if self._suppressed(finding):
            self._silenced += 1
        elif finding.severity is breach.rule.severity and (doubt := _doubt(order, breach)):
            self._leave_undecided(f"{finding.message} (#{finding.calls[0]}), but {doubt}")
        else:
            self._folded.add(order, breach)
            self._blamed.add((breach.rule, origin(order, finding.calls[0])))

    def _leave_undecided(self, reason: str) -> None:
        if len(self._reasons) < _REASONS_SHOWN:
            self._reasons[reason] = None

    def verdict(self) -> Verdict:
        findings = tuple(self._folded.findings())
        if any(finding.severity is Severity.ERROR for finding in findings):
            status, reason = Status.FAILED, ""
        elif self._reasons:
            status, reason = Status.UNDECIDED, "; ".join(list(self._reasons)[:_REASONS_SHOWN])
        else:
            status, reason = Status.PASSED, self.family.caveat(self._trace)
        return Verdict(self._name, status, findings, reason, suppressed=self._silenced)


def _unless_assumed(order: Order, breach: Breach) -> Breach:
    finding, assumed = breach.finding, behind(order.device, breach.fates.values())
    cause = Evidence(assumed.call, "only seems to order them")
    finding = replace(
        finding,
        severity=Severity.WARNING,
        message=f"{finding.message}: #{assumed.call} {assumed.reason}",
        evidence=finding.evidence + (cause,) * (assumed.call not in finding.calls),
    )
    return replace(breach, finding=finding)


def _visible(order: Order, breach: Breach, missing: list[Omission]) -> bool:
    """A finding stands in an incomplete trace, unless it may only be due to what is missing."""
    trace, calls = order.trace, breach.finding.calls
    if not (missing or trace.gaps):
        return True
    latest = order.start(max(calls))
    if any(gap.start <= latest for gap in trace.gaps_of(order.process)):
        return False
    blind = {it.api for it in missing if it.since <= latest}
    apis = {trace.functions[trace.function[call]].api.name for call in calls}
    # The order of UR's work rests on the driver calls, whichever of them the finding names.
    return not (apis & blind or (blind and breach.rule.from_order and "ur" in apis))


def _doubt(order: Order, breach: Breach) -> str:
    doubt = order.device.doubt
    if breach.doubt or not (breach.rule.from_order and doubt):
        return breach.doubt
    if doubt.call > max(breach.finding.calls):
        return ""
    return f"#{doubt.call} may have ordered them: {doubt.reason}"
