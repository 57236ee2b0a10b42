"""Decides an entry's own assertions in one stretch."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from callproof.expect.counted_polls import calls_made
from callproof.expect.explaining import MAX_SHOWN, FindingWriter
from callproof.expect.model import Count, Entry, Every, PeakMemory, Ratio, patterns_in
from callproof.expect.peak_memory import PeakMeter
from callproof.expect.program import compile_steps, variables_of
from callproof.expect.scopes import Stretch
from callproof.expect.search import Search
from callproof.findings import Finding
from callproof.pattern import Pattern
from callproof.pattern.matching.bindings import Env, distinct
from callproof.pattern.matching.comparing import match_count, turning_points
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import ResultClass, variables_in
from callproof.trace import UNRECORDED


@dataclass(frozen=True)
class Violation:
    entry: Entry
    assertion: str
    """Its key, or `EMPTY_SCOPE`."""
    explain: Callable[[], Finding]
    """Lazy: it is slow, and another binding may yet hold."""
    forbidden: Pattern | None = None


class Assertions:
    def __init__(self, matcher: Matcher, explainer: FindingWriter, entry: Entry) -> None:
        self._matcher = matcher
        self._explainer = explainer
        self._entry = entry
        self.violation: Violation | None = None
        """Why the first rejected binding failed."""
        self.witnessed = False
        """Whether `every` had a call to check, for the binding last yielded."""
        self.perhaps_witnessed = False
        """Whether a call may have matched `of`, but lacks a value."""
        self.doubt = ""
        """Why the peak of memory is not known."""
        self._meter = entry.peak_memory and PeakMeter(matcher.trace, entry.peak_memory)
        self._wanted = _wanted_after_sequence(entry)
        steps = entry.sequence.steps if entry.sequence else ()
        self._start = compile_steps(steps, self._wanted)
        calls = tuple(call for pattern in patterns_in(steps) for call in pattern.calls)
        self.named = Pattern(calls, result=ResultClass.ANY)
        """Any call of a function that the steps name, for `exact`."""

    def bindings(self, stretch: Stretch, lenient: bool) -> Iterator[Env]:
        """The bindings with which the assertions hold or, if lenient, may hold."""
        self.violation, self.doubt = None, ""
        seen: set[frozenset[tuple[str, Hashable]]] = set()
        for env in self._sequence(stretch, lenient):
            key = frozenset(item for item in env.items() if item[0] in self._wanted)
            if key in seen:
                continue
            seen.add(key)
            if not self._never(stretch, env, lenient):
                continue
            entry = self._entry
            count, ratio, every, peak = entry.count, entry.ratio, entry.every, entry.peak_memory
            if ratio and not self._ratio(ratio, stretch, env, lenient):
                continue
            for counted in self._count(count, stretch, env, lenient) if count else (env,):
                if every and not self._every(every, stretch, counted, lenient):
                    continue
                if not peak or self._peak_memory(peak, stretch, counted, lenient):
                    yield counted

    def _fail(
        self,
        assertion: str,
        explain: Callable[..., Finding],
        *arguments: object,
        forbidden: Pattern | None = None,
    ) -> None:
        if not self.violation:
            explanation = partial(explain, self._entry, *arguments)
            self.violation = Violation(self._entry, assertion, explanation, forbidden)

    def _sequence(self, stretch: Stretch, lenient: bool) -> Iterator[Env]:
        sequence = self._entry.sequence
        if not sequence:
            yield stretch.env
            return
        exact = self._matcher.matching(self.named, {}, stretch.window) if sequence.exact else None
        gap, thread = stretch.gap if lenient else None, None
        if stretch.kind in ("after", "between") and stretch.opener is not None:
            thread = self._matcher.trace.thread.item(stretch.opener)
        search = Search(self._matcher, stretch.window, lenient, exact, gap, thread)
        matched = False
        for state in search.matches(self._start, stretch.env):
            matched = True
            yield state.env
        if not matched:
            self._fail("sequence", self._explainer.sequence, stretch, search)

    def _never(self, stretch: Stretch, env: Env, lenient: bool) -> bool:
        for pattern in self._entry.never:
            if found := next(self._matcher.scan(pattern, env, stretch.window, not lenient), None):
                explain = self._explainer.forbidden
                self._fail("never", explain, stretch, pattern, env, found[0], forbidden=pattern)
                return False
        return True

    def _tally(self, pattern: Pattern, stretch: Stretch, env: Env) -> tuple[int, int, list[int]]:
        """How many of the recorded calls surely match and how many may, and the last few."""
        matcher = self._matcher
        unknowns = matcher.unknowns
        least = 0
        last: list[int] = []
        for ids in matcher.batches(pattern, env, stretch.window):
            least += calls_made(matcher.trace, ids, stretch.window)
            last = (last + ids[-MAX_SHOWN:].tolist())[-MAX_SHOWN:]
        most = least
        if matcher.unknowns > unknowns:
            batches = matcher.batches(pattern, env, stretch.window, lenient=True)
            most = sum(calls_made(matcher.trace, ids, stretch.window) for ids in batches)
        return least, most, last

    def _count(self, count: Count, stretch: Stretch, env: Env, lenient: bool) -> list[Env]:
        matcher, budget = self._matcher, self._matcher.budget
        least, most, last = self._tally(count.of, stretch, env)
        points = turning_points(count.value, env)
        if lenient and (stretch.gap is not None or matcher.blind_spot(count.of)):
            most = max(most, points[-1]) + 1
        if least == most:
            envs = match_count(count.value, least, env, lenient, budget)
        else:
            unknown = {**dict.fromkeys(variables_in(count.value), UNRECORDED), **env}
            possible = {least, most, *(point for point in points if least < point < most)}
            outcomes = [match_count(count.value, n, unknown, lenient, budget) for n in possible]
            holds = any(outcomes) if lenient else all(outcomes)
            envs = distinct(found for outcome in outcomes for found in outcome) if holds else []
        if not envs:
            self._fail("count", self._explainer.count, stretch, env, least, last)
        return envs

    def _ratio(self, ratio: Ratio, stretch: Stretch, env: Env, lenient: bool) -> bool:
        def most(pattern: Pattern, recorded: int) -> float:
            hidden = stretch.gap is not None or self._matcher.blind_spot(pattern)
            return math.inf if lenient and hidden else recorded

        calls, perhaps, last = self._tally(ratio.of, stretch, env)
        units, perhaps_units, _ = self._tally(ratio.per, stretch, env)
        most_calls, most_units = most(ratio.of, perhaps), most(ratio.per, perhaps_units)
        if (calls == units == 0 and lenient) or most_calls == most_units == 0:
            return True
        low = calls / most_units if most_units else math.inf
        high = most_calls / units if units else math.inf if most_calls else 0
        if not (holds := ratio.bounds.admit(low, high, lenient)):
            self._fail("count", self._explainer.ratio, stretch, env, calls, units, last)
        return holds

    def _peak_memory(self, peak: PeakMemory, stretch: Stretch, env: Env, lenient: bool) -> bool:
        assert self._meter
        estimate = self._meter.estimate(stretch)
        if not peak.bounds.admit(estimate.least, estimate.most, lenient):
            self._fail("peak_memory", self._explainer.peak_memory, stretch, env, estimate)
            return False
        if not peak.bounds.admit(estimate.least, estimate.most, lenient=False):
            self.doubt = estimate.doubt
        return True

    def _every(self, every: Every, stretch: Stretch, env: Env, lenient: bool) -> bool:
        matcher = self._matcher
        self.witnessed = False
        if lenient and self._cannot_judge(every):
            return True
        for call, envs in self._suspects(every, stretch.window, env, lenient):
            if not self.witnessed:
                self.witnessed = bool(matcher.match(every.of, call, env))
                self.perhaps_witnessed |= not self.witnessed
            for bound in envs:
                if not matcher.match(every.must, call, bound, lenient):
                    self._fail("every", self._explainer.exception, stretch, bound, call)
                    return False
        return True

    def _cannot_judge(self, every: Every) -> bool:
        """Whether `is` needs calls that were not recorded, while `of` does not."""
        blind, inside = self._matcher.blind_spot, every.must.inside
        return bool((inside and blind(inside)) or (blind(every.must) and not blind(every.of)))

    def _suspects(
        self, every: Every, window: Window, env: Env, lenient: bool
    ) -> Iterator[tuple[int, list[Env]]]:
        """The calls that match `of`, less those that the columns show to match `is`."""
        matcher = self._matcher
        independent = env.keys() >= every.of.variables & every.must.variables
        for index, part in matcher.pages(every.of, window):
            _, picked, exact = index.lookup(env, part)
            if independent and exact and len(picked):
                self.witnessed = True
                proven = np.zeros(len(picked), bool)
                for other, piece in matcher.pages(every.must, part):
                    _, good, surely = other.lookup(env, piece)
                    if surely and len(good):
                        own = slice(*picked.searchsorted([piece.low, piece.high]))
                        nearest = good.take(good.searchsorted(picked[own]), mode="clip")
                        proven[own] = nearest == picked[own]
                picked = picked[~proven]
            yield from matcher.scan_among(index, picked, exact, env, not lenient)


def _wanted_after_sequence(entry: Entry) -> frozenset[str]:
    names: set[str] = set()
    for member in entry.family():
        if member is not entry:
            steps = member.sequence.steps if member.sequence else ()
            names |= variables_of((*member.scope.given, *steps))
            names.update(*(pattern.variables for pattern in member.patterns()))
        if member.count:
            names.update(variables_in(member.count.value), member.count.of.variables)
    every = (entry.every.of, entry.every.must) if entry.every else ()
    ratio = (entry.ratio.of, entry.ratio.per) if entry.ratio else ()
    return frozenset(names.union(*(it.variables for it in (*entry.never, *ratio, *every))))
