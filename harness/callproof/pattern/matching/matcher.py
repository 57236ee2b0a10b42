"""Finds the calls of a trace that match a pattern."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from callproof.errors import CallproofError
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.blind_spots import missing_callers
from callproof.pattern.matching.budget import OutOfBudget
from callproof.pattern.matching.calls import CallMatcher, Overrides
from callproof.pattern.matching.candidates import find_candidates
from callproof.pattern.matching.index import Index
from callproof.pattern.matching.paging import Pager
from callproof.pattern.matching.timeline import Timeline, Window
from callproof.pattern.syntax import Pattern, ResultClass
from callproof.trace import Ints, Trace, joined


class Matcher(CallMatcher):
    """Matches patterns in one trace, with one budget and a cached index for each pattern."""

    def __init__(self, trace: Trace, overrides: Overrides | None = None) -> None:
        super().__init__(trace, overrides)
        self.timeline = Timeline(trace)
        # By identity, since hashing a pattern walks it. `signatures` keeps each one alive.
        self._pagers: dict[int, Pager] = {}

    def index(self, pattern: Pattern, window: Window) -> Index:
        """For all of a window at once. Where it may be long, prefer `pages`."""
        return self._pager(pattern).covering(window)

    def pages(self, pattern: Pattern, window: Window) -> Iterator[tuple[Index, Window]]:
        return self._pager(pattern).pages(window)

    def _pager(self, pattern: Pattern) -> Pager:
        if id(pattern) not in self._pagers:
            self._pagers[id(pattern)] = Pager(self, pattern)
        return self._pagers[id(pattern)]

    def scan(
        self, pattern: Pattern, env: Env, window: Window, lenient: bool = False
    ) -> Iterator[tuple[int, list[Env]]]:
        """Each call that matches, in order, with its variable bindings."""
        for index, part in self.pages(pattern, window):
            _, ids, exact = index.lookup(env, part)
            yield from self.scan_among(index, ids, exact, env, lenient)

    def scan_among(
        self, index: Index, ids: Ints, exact: bool, env: Env, lenient: bool
    ) -> Iterator[tuple[int, list[Env]]]:
        """`ids` and `exact` come from the index."""
        pattern = index.pattern
        settled = exact and env.keys() >= pattern.variables
        for call in map(int, ids):
            self.budget.spend()
            if envs := [env] if settled else self.match(pattern, call, env, lenient):
                yield call, envs
            else:
                index.misses += 1

    def batches(
        self, pattern: Pattern, env: Env, window: Window, lenient: bool = False
    ) -> Iterator[Ints]:
        """The ids of the calls that match, a page at a time."""
        for index, part in self.pages(pattern, window):
            _, ids, exact = index.lookup(env, part)
            if not exact:
                found = self.scan_among(index, ids, exact, env, lenient)
                ids = np.array([call for call, _ in found], np.int64)
            yield ids

    def matching(self, pattern: Pattern, env: Env, window: Window, lenient: bool = False) -> Ints:
        batches = list(self.batches(pattern, env, window, lenient))
        return batches[0] if len(batches) == 1 else joined(batches)


def select(
    trace: Trace, pattern: Pattern, within: range | None = None, *, any_result: bool = False
) -> Ints:
    """The ids of the calls that surely match.

    With `any_result`, a pattern that names no result matches failed and unfinished calls too.
    """
    if reason := missing_callers(trace, pattern):
        raise CallproofError(reason, "Record it again, without --no-backtraces.")
    if any_result and pattern.result is ResultClass.SUCCESS:
        pattern = replace(pattern, result=ResultClass.ANY)
    calls = CallMatcher(trace)
    try:
        found = find_candidates(calls, pattern, within)
        if found.exact:
            return found.ids
        return np.array([c for c in found.ids.tolist() if calls.match(pattern, c, {})], np.int64)
    except OutOfBudget:
        raise _too_costly(pattern) from None


def matches(trace: Trace, pattern: Pattern, call: int) -> bool:
    """Whether one call surely matches."""
    try:
        return bool(CallMatcher(trace).match(pattern, call, {}))
    except OutOfBudget:
        raise _too_costly(pattern) from None


def _too_costly(pattern: Pattern) -> CallproofError:
    return CallproofError(f"{pattern} takes too long to match", "use fewer variables in its lists")
