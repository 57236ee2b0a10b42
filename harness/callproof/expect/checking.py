"""Checks an entry against a trace.

An entry fails only where no calls or values that the trace lacks could make it hold, and passes
only where none could make it fail. Anything else is undecided.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial

from callproof.expect.assertions import Assertions, Violation
from callproof.expect.counted_polls import why_unsure
from callproof.expect.explaining import FindingWriter
from callproof.expect.model import Entry, obstacles_in, patterns_in
from callproof.expect.remainder import assertion_count, remainder
from callproof.expect.scopes import Cutter, Stretch, whole_processes
from callproof.expect.vectorized import VectorizedCheck
from callproof.findings import EMPTY_SCOPE, Finding, Severity, Status, Verdict
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.budget import OutOfBudget
from callproof.pattern.matching.matcher import Matcher
from callproof.trace import Coverage, Ints, Trace

MAX_FINDINGS = 3


def check_entry(
    entry: Entry, trace: Trace, suppressed: Callable[[Finding], bool] | None = None
) -> Verdict:
    """Its `requires` and `known_failure` are left to the caller."""
    if entry.undefined:
        names = ", ".join(f"${name}" for name in entry.undefined)
        reason = f"the matrix gives {names} several values; use `callproof run`"
        return Verdict(entry.name, Status.UNDECIDED, reason=reason, source=entry.source)
    judge = Judge(entry, Matcher(trace), suppressed=suppressed)
    verdict = judge.verdict()
    if judge.silenced and verdict.status == Status.PASSED:
        rest = remainder(entry, judge.silenced)
        if assertion_count(rest) < assertion_count(entry):
            return check_entry(rest, trace, suppressed)
    return verdict


@dataclass
class Tally:
    """What checking one entry, and those nested in it, has shown."""

    stretches: int = 0
    violations: list[Violation] = field(default_factory=list)
    doubt: str = ""
    opened: set[Entry] = field(default_factory=set)
    """The entries whose scope matched."""
    witnessed: set[Entry] = field(default_factory=set)
    """Those whose `every` had a call to check."""

    def add(self, other: "Tally") -> None:
        self.violations += other.violations
        self.doubt = self.doubt or other.doubt
        self.opened |= other.opened
        self.witnessed |= other.witnessed


class Judge:
    def __init__(
        self,
        entry: Entry,
        matcher: Matcher,
        observe: Callable[[Entry, Stretch, Env], None] | None = None,
        suppressed: Callable[[Finding], bool] | None = None,
    ) -> None:
        """`observe` is shown every stretch in which an entry holds, with its bindings."""
        self._entry = entry
        self._observe = observe
        self._suppressed = suppressed
        self.silenced: list[Violation] = []
        self._matcher = matcher
        self._explainer = FindingWriter(matcher.trace, entry.name)
        self._assertions = {
            member: Assertions(self._matcher, self._explainer, member) for member in entry.family()
        }
        self._cutters = {member: Cutter(self._matcher, member.scope) for member in entry.family()}
        self.tally = Tally()

    def examine(self) -> None:
        try:
            for process in whole_processes(self._matcher):
                self._check(self._entry, process, self.tally, MAX_FINDINGS)
        except OutOfBudget:
            self.tally.doubt = (
                f"the search went past its budget of {self._matcher.budget.total:,} steps; "
                "narrow the scope, or use fewer variables"
            )

    def verdict(self) -> Verdict:
        self.examine()
        entry, tally = self._entry, self.tally
        violations = tally.violations[:MAX_FINDINGS]
        if not (violations or tally.doubt or self.silenced or self._matcher.trace.gaps):
            violations = self._emptiness(entry)
        if unsure := self._unsure(Status.FAILED if violations else Status.PASSED):
            violations, tally.doubt = [], unsure
        findings = tuple(map(self._explain, violations))
        empty = "" if len(self._matcher.trace) else "the workload made no calls at all"
        doubt = "" if findings else self._blind_spot(entry) or tally.doubt or empty
        status = Status.FAILED if findings else Status.UNDECIDED if doubt else Status.PASSED
        findings += entry.warnings
        return Verdict(entry.name, status, findings, doubt, "", tally.stretches, entry.source)

    def _unsure(self, status: Status) -> str:
        try:
            return why_unsure(self._entry, self._matcher, status)
        except OutOfBudget:
            return self.tally.doubt or "it takes too long to tell whether counted polls matter"

    def _explain(self, violation: Violation) -> Finding:
        try:
            finding = violation.explain()
        except OutOfBudget:
            message = f"this `{violation.assertion}` does not hold; it takes too long to say more"
            finding = Finding(self._entry.name, Severity.ERROR, message, (), violation.entry.source)
        return replace(finding, key=violation.assertion)

    def _silences(self, violation: Violation) -> bool:
        if not self._suppressed or not self._suppressed(self._explain(violation)):
            return False
        self.silenced.append(violation)
        return True

    def _blind_spot(self, entry: Entry) -> str:
        for pattern in (pattern for member in entry.family() for pattern in member.patterns()):
            if reason := self._matcher.blind_spot(pattern):
                return reason
        return next(iter(Coverage.of(self._matcher.trace).gap_reasons), "")

    def _emptiness(self, entry: Entry) -> list[Violation]:
        """The scopes, and the `every`s, that had nothing to check."""
        scope, blind = entry.scope, self._matcher.blind_spot
        if entry not in self.tally.opened:
            patterns = [*patterns_in(scope.given), *obstacles_in(scope.given)]
            patterns += filter(None, (scope.opener, scope.closer))
            if scope.optional or any(map(blind, patterns)) or self._all_hidden():
                return []
            return [Violation(entry, EMPTY_SCOPE, partial(self._explainer.nowhere, entry))]
        if any(map(blind, entry.patterns())):
            return []
        if entry.ratio and self._explainer.is_absent(per := entry.ratio.per):
            return [Violation(entry, EMPTY_SCOPE, partial(self._explainer.no_witness, entry, per))]
        if entry.every and entry not in self.tally.witnessed:
            if self._assertions[entry].perhaps_witnessed:
                self.tally.doubt = self._unknown()
                return []
            explain = partial(self._explainer.no_witness, entry, entry.every.of)
            return [Violation(entry, EMPTY_SCOPE, explain)]
        return [violation for nested in entry.nested for violation in self._emptiness(nested)]

    def _all_hidden(self) -> bool:
        return not len(self._matcher.trace) and bool(self._blind_spot(self._entry))

    def _check(self, entry: Entry, outer: Stretch, tally: Tally, enough: int) -> None:
        def sift(within: Stretch, openers: Ints) -> Ints:
            vectorized = VectorizedCheck(
                self._matcher, entry, self._assertions[entry].named, within
            )
            rest = openers if self._observe else vectorized.unproven(openers)
            tally.stretches += len(openers) - len(rest)
            tally.opened |= {entry} if len(rest) < len(openers) else set()
            tally.witnessed |= {entry} if vectorized.witnessed else set()
            return rest

        def doubt() -> None:
            tally.doubt = tally.doubt or self._unknown()

        stretches = self._cutters[entry].stretches(outer, sift, doubt)
        while len(tally.violations) < enough and (stretch := next(stretches, None)):
            self._matcher.budget.spend()
            tally.stretches += 1
            tally.opened.add(entry)
            found = self._check_stretch(entry, stretch)
            if entry is self._entry:
                found.violations = [it for it in found.violations if not self._silences(it)]
            tally.add(found)

    def _check_stretch(self, entry: Entry, stretch: Stretch) -> Tally:
        if stretch.unclosed:
            explain = partial(self._explainer.unclosed, entry, stretch)
            return Tally(violations=[Violation(entry, "between", explain)])
        assertions, inner = self._assertions[entry], _Nested(self, entry, stretch)
        held = None
        for env in assertions.bindings(stretch, lenient=False):
            tally = inner.check(env)
            if not tally.violations and not tally.doubt:
                if self._observe:
                    self._observe(entry, stretch, env)
                held = held or Tally()
                held.add(tally)
                held.witnessed |= {entry} if assertions.witnessed else set()
                # Another binding could only add to the evidence that nothing is empty.
                if self._has_evidence(entry, held):
                    break
        if held:
            return held
        first = None
        for env in assertions.bindings(stretch, lenient=True):
            tally = inner.check(env)
            if not tally.violations:
                return Tally(doubt=tally.doubt or assertions.doubt or self._unknown())
            first = first or tally
        if first:
            return first
        assert assertions.violation
        return Tally(violations=[assertions.violation])

    def check_nested(self, entry: Entry, stretch: Stretch) -> Tally:
        tally = Tally()
        for nested in entry.nested:
            if not tally.violations:
                self._check(nested, stretch, tally, enough=1)
        return tally

    def _has_evidence(self, entry: Entry, held: Tally) -> bool:
        return all(
            (member is entry or member in held.opened or member in self.tally.opened)
            and (not member.every or member in held.witnessed or member in self.tally.witnessed)
            for member in entry.family()
        )

    def _unknown(self) -> str:
        call = self._matcher.call(self._matcher.last_unknown)
        return (
            f"the trace lacks a value of {call.name} (call {call.id}), what it names, or a caller"
        )


class _Nested:
    """An entry's nested entries in one stretch, checked once for each binding."""

    def __init__(self, judge: Judge, entry: Entry, stretch: Stretch) -> None:
        self._judge, self._entry, self._stretch = judge, entry, stretch
        self._checked: dict[frozenset[tuple[str, Hashable]], Tally] = {}

    def check(self, env: Env) -> Tally:
        if not self._entry.nested:
            return Tally()
        key = frozenset(env.items())
        if key not in self._checked:
            within = replace(self._stretch, env=env, nested=True)
            self._checked[key] = self._judge.check_nested(self._entry, within)
        return self._checked[key]
