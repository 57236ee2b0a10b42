"""Turns a violation into a finding: what was asked, what matched, and what came closest."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from callproof.expect.counted_polls import calls_made
from callproof.expect.model import Entry, patterns_in
from callproof.expect.peak_memory import Estimate
from callproof.expect.program import Take
from callproof.expect.scopes import Stretch, whole_processes
from callproof.expect.search import Search, State
from callproof.findings import Evidence, Finding, Severity, Source
from callproof.objects import Level
from callproof.objects.usage import spelled_bytes
from callproof.pattern import Pattern
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.budget import OutOfBudget
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.matching.mismatch import MismatchFinder
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import ResultClass, spell
from callproof.trace import Trace

MAX_SHOWN = 5

_MAX_COMPARED = 200


@dataclass
class _Draft:
    """A finding's parts. The first piece of evidence is the call to blame."""

    message: str
    source: Source | None
    details: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)


class FindingWriter:
    def __init__(self, trace: Trace, check: str) -> None:
        self._trace = trace
        self._check = check
        # Its own, so that explaining has a separate budget.
        self._matcher = Matcher(trace)
        self._mismatches = MismatchFinder(self._matcher)

    def forbidden(
        self, entry: Entry, stretch: Stretch, pattern: Pattern, env: Env, call: int
    ) -> Finding:
        return self._finish(self._never(call, pattern.source), entry, stretch, env)

    def exception(self, entry: Entry, stretch: Stretch, env: Env, call: int) -> Finding:
        assert entry.every
        must = entry.every.must
        draft = _Draft(f"{self._caused(call)} does not match {must}", must.source)
        draft.details += self._mismatches.differences(must, call, env)
        draft.evidence.append(Evidence(call, "does not match"))
        return self._finish(draft, entry, stretch, env)

    def count(
        self, entry: Entry, stretch: Stretch, env: Env, total: int, last: list[int]
    ) -> Finding:
        assert entry.count
        of = entry.count.of
        message = f"{_matching(total)} {of}, expected {spell(entry.count.value)}"
        return self._counted(
            _Draft(message, entry.count.source), entry, of, stretch, env, total, last
        )

    def ratio(
        self, entry: Entry, stretch: Stretch, env: Env, total: int, units: int, last: list[int]
    ) -> Finding:
        assert entry.ratio
        ratio = entry.ratio
        each = f", which is {total / units:.4g} for each" if units else ""
        message = (
            f"{_matching(total)} {ratio.of} and {_matching(units)} {ratio.per}{each};"
            f" expected {ratio.bounds}"
        )
        return self._counted(
            _Draft(message, ratio.source), entry, ratio.of, stretch, env, total, last
        )

    def peak_memory(self, entry: Entry, stretch: Stretch, env: Env, found: Estimate) -> Finding:
        assert entry.peak_memory
        peak = entry.peak_memory
        whose = "UR's" if peak.level is Level.UR else "the driver's"
        memory = " ".join(filter(None, (whose, " and ".join(peak.kinds), "memory")))
        exactly = f" ({found.least:,} bytes)" * (found.least >= 1024)
        amount = "at least " * (found.most > found.least) + spelled_bytes(found.least) + exactly
        draft = _Draft(f"{memory} peaks at {amount}, expected {peak.bounds}", peak.source)
        if found.call is not None:
            earlier = found.call < stretch.window.low
            note = "the last allocation before the stretch" if earlier else "reaches the peak"
            draft.evidence.append(Evidence(found.call, note))
        return self._finish(draft, entry, stretch, env)

    def _counted(
        self,
        draft: _Draft,
        entry: Entry,
        of: Pattern,
        stretch: Stretch,
        env: Env,
        total: int,
        last: list[int],
    ) -> Finding:
        for at, call in reversed(list(enumerate(last))):
            number = total + 1 - calls_made(self._trace, np.array(last[at:]), stretch.window)
            draft.evidence.append(Evidence(call, f"{number} of {total}"))
        self._nearest_miss(draft, of, env, stretch.window, quiet=total > 0)
        return self._finish(draft, entry, stretch, env)

    def unclosed(self, entry: Entry, stretch: Stretch) -> Finding:
        closer = entry.scope.closer
        assert closer
        assert stretch.opener is not None
        message = f"{self._caused(stretch.opener)} is not followed by {closer}"
        draft = _Draft(message, closer.source)
        draft.evidence.append(Evidence(stretch.opener, "opens a stretch that never closes"))
        self._nearest_miss(draft, closer, stretch.env, stretch.window, since=stretch.opener)
        return self._finish(draft, entry, None, stretch.env)

    def sequence(self, entry: Entry, stretch: Stretch, search: Search) -> Finding:
        assert entry.sequence
        state = search.stuck
        if state is None:
            message = "no number of rounds satisfies this sequence"
            return self._finish(_Draft(message, entry.sequence.source), entry, stretch, {})
        draft = self._dead_end(entry.sequence.source, state, search)
        taken, matched = state.taken(), []
        for step in taken[-MAX_SHOWN:]:
            line = f"line {step.pattern.source.line}" if step.pattern.source else "a step"
            matched.append(f"matched {line}: {self._named(step.call)}")
            draft.evidence.append(Evidence(step.call, f"matched {line}"))
        if len(taken) > MAX_SHOWN:
            matched.insert(0, f"matched {len(taken) - MAX_SHOWN} calls, and then")
        draft.details[:0] = matched
        return self._finish(draft, entry, stretch, state.env)

    def nowhere(self, entry: Entry) -> Finding:
        scope = entry.scope
        draft = _Draft("this scope matches nowhere, so nothing was checked", scope.source)
        if not len(self._trace):
            draft.details.append("the workload made no calls at all")
            return self._finish(draft, entry, None, {})
        if scope.kind == "region" and all(r.name != scope.region for r in self._trace.regions):
            marked = sorted({region.name for region in self._trace.regions})[:_MAX_COMPARED]
            draft.details.append(f"regions that the workload marked: {', '.join(marked) or 'none'}")
        else:
            patterns = [
                *filter(None, [scope.opener]),
                *(s for s in scope.given if isinstance(s, Pattern)),
            ]
            absent = next(filter(self.is_absent, patterns), None)
            if absent:
                self._missing_everywhere(draft, absent)
            elif any(patterns_in(scope.given)):
                draft.details.append("`given` does not hold at the opening of any stretch")
            else:
                draft.details.append("no stretch of the enclosing entry has it, with its bindings")
        draft.details.append("write `optional: true` if it need not occur")
        return self._finish(draft, entry, None, {})

    def no_witness(self, entry: Entry, of: Pattern) -> Finding:
        draft = _Draft(f"no call in any stretch matches {of}, so nothing was checked", of.source)
        if self.is_absent(of):
            self._missing_everywhere(draft, of)
        return self._finish(draft, entry, None, {})

    def _never(self, call: int, source: Source | None) -> _Draft:
        message = f"{self._caused(call)} must never come here"
        return _Draft(message, source, evidence=[Evidence(call, "forbidden")])

    def _dead_end(self, source: Source, state: State, search: Search) -> _Draft:
        step = state.operation.pattern if isinstance(state.operation, Take) else None
        if draft := self._not_next(state, search):
            return draft
        rest = search.window._replace(low=state.position.own)
        following = self._first(step, state.env, rest) if step else None
        if state.fences and (step is None or following is not None):
            draft = self._never(*state.fences[0])
            if following is not None:
                draft.details.append(f"the next step is only met by {self._named(following)}")
            return draft
        if (extra := search.next_required(state)) is not None:
            problem = f"is not the next step, {step}" if step else "is left over"
            message = f"the sequence is exact, and {self._caused(extra)} {problem}"
            draft = _Draft(message, step.source if step else source)
            draft.evidence.append(Evidence(extra, "not in the sequence"))
            draft.details += self._mismatches.differences(step, extra, state.env) if step else []
            return draft
        assert step
        when = " after the steps before it" if state.trail else ""
        draft = _Draft(f"no call matches {step}{when}", step.source)
        taken = {trail.call for trail in state.taken()}
        early = self._first(step, state.env, search.window._replace(high=rest.low), taken)
        if following is not None:
            draft.details.append(f"{self._named(following)} matches, but overlaps the step before")
            draft.evidence.append(Evidence(following, "overlaps the step before"))
        elif early is not None:
            draft.details.append(f"{self._named(early)} matches, but comes too early")
            draft.evidence.append(Evidence(early, "too early"))
        since = state.trail.call if state.trail else None
        self._nearest_miss(draft, step, state.env, rest, bool(draft.evidence), since)
        return draft

    def _not_next(self, state: State, search: Search) -> _Draft | None:
        take = state.operation
        if not isinstance(take, Take) or not take.among:
            return None
        step, call = take.pattern, search.very_next(state, take.among)
        if call is None:
            return _Draft(f"the next call should match {step}, but there is none", step.source)
        if not (differences := self._mismatches.differences(step, call, state.env)):
            return None
        message = f"the next call, {self._named(call)}, does not match {step}"
        named = self._trace.function.item(call) in self._matcher.signatures(step)
        return _Draft(message, step.source, differences * named, [Evidence(call, "comes next")])

    def _nearest_miss(
        self,
        draft: _Draft,
        pattern: Pattern,
        env: Env,
        window: Window,
        quiet: bool = False,
        since: int | None = None,
    ) -> None:
        batches = self._matcher.batches(Pattern(pattern.calls, result=ResultClass.ANY), {}, window)
        named = list(map(int, islice(chain.from_iterable(batches), _MAX_COMPARED)))
        misses: list[tuple[int, list[str]]] = []
        with suppress(OutOfBudget):
            for call in named:
                if differences := self._mismatches.differences(pattern, call, env):
                    misses.append((call, differences))
        if misses:
            call, differences = min(misses, key=lambda miss: len(miss[1]))
            draft.details.append(f"nearest miss: {self._named(call)}")
            draft.details += [f"  {difference}" for difference in differences]
            draft.evidence.append(Evidence(call, f"nearest miss: {differences[0]}"))
        elif not quiet and not named:
            where = "in the stretch" if since is None else f"after {self._named(since)}"
            draft.details.append(f"there is no {' or '.join(pattern.calls)} {where}")

    def _missing_everywhere(self, draft: _Draft, pattern: Pattern) -> None:
        draft.details.append(f"no call in the trace matches {pattern}")
        for process in whole_processes(self._matcher):
            if not draft.evidence:
                self._nearest_miss(draft, pattern, {}, process.window, quiet=True)

    def is_absent(self, pattern: Pattern) -> bool:
        with suppress(OutOfBudget):
            for process in whole_processes(self._matcher):
                if next(self._matcher.scan(pattern, {}, process.window, lenient=True), None):
                    return False
            return True
        return False

    def _first(
        self, pattern: Pattern, env: Env, window: Window, besides: set[int] | None = None
    ) -> int | None:
        with suppress(OutOfBudget):
            found = (call for call, _ in self._matcher.scan(pattern, env, window))
            return next((call for call in found if call not in (besides or ())), None)
        return None

    def _finish(self, draft: _Draft, entry: Entry, stretch: Stretch | None, env: Env) -> Finding:
        evidence = draft.evidence
        setting: list[str] = []
        if stretch:
            setting += filter(None, [self._place(stretch)])
            edges = ((stretch.opener, "opens the stretch"), (stretch.closer, "closes the stretch"))
            evidence += [Evidence(call, note) for call, note in edges if call is not None]
        if evidence:
            cause = self._trace.outermost(evidence[0].call)
            if all(item.call != cause for item in evidence):
                evidence.insert(1, Evidence(cause, "the enclosing call"))
            if bound := self._mismatches.bindings(env, env, evidence[0].call):
                setting.append(f"with {bound}")
        source = draft.source or entry.source
        return Finding(
            self._check,
            Severity.ERROR,
            draft.message,
            tuple(evidence),
            source,
            (*setting, *draft.details),
        )

    def _place(self, stretch: Stretch) -> str:
        if stretch.opener is None:
            return stretch.place and f"in {stretch.place}"
        if stretch.closer is not None:
            return f"between {self._named(stretch.opener)} and {self._named(stretch.closer)}"
        relation = "after" if stretch.kind == "between" else stretch.kind
        return f"{relation} {self._named(stretch.opener)}"

    def _named(self, call: int) -> str:
        return f"{self._matcher.call(call).name} (call {call})"

    def _caused(self, call: int) -> str:
        cause = self._trace.outermost(call)
        return self._named(call) + (f", made by {self._named(cause)}," if cause != call else "")


def _matching(count: int) -> str:
    return f"{count} calls match" if count != 1 else "1 call matches"
