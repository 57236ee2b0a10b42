"""The vectorized shortcut: proves an entry for many stretches at once, with numpy.

It tries only the earliest choice of calls, and leaves what that does not prove to search.py.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice, pairwise, permutations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.expect.model import AnyOrder, Count, Entry, Every, Never, Next, OneOf, SequenceStep
from callproof.expect.scopes import Stretch
from callproof.pattern import Pattern
from callproof.pattern.matching import paging
from callproof.pattern.matching.comparing import match_count
from callproof.pattern.matching.index import Index
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import variables_in
from callproof.trace import Bools, Ints

MIN_STRETCHES = 32
"""Fewer are faster one by one."""

_BATCH = 1 << 17
_MAX_PATHS = 8
_MAX_ORDERS = 6

_Steps = tuple[SequenceStep, ...]


class _Unsuited(Exception):
    """The columns alone do not decide the entry."""


class VectorizedCheck:
    def __init__(self, matcher: Matcher, entry: Entry, named: Pattern, outer: Stretch) -> None:
        self._matcher = matcher
        self._entry = entry
        self._named = named
        self._outer = outer
        self.witnessed = False

    def unproven(self, openers: Ints) -> Ints:
        entry = self._entry
        may_lack_closer = entry.scope.closer and self._outer.gap is not None
        one_by_one = entry.nested or entry.ratio or entry.peak_memory
        if len(openers) < MIN_STRETCHES or one_by_one or may_lack_closer:
            return openers
        if self._has_nothing_to_forbid(openers):
            return openers[:0]
        for path in islice(_paths(entry.sequence.steps if entry.sequence else ()), _MAX_PATHS):
            for steps in islice(_orders(path), _MAX_ORDERS):
                if not len(openers):
                    return openers
                batches = np.split(openers, range(_BATCH, len(openers), _BATCH))
                openers = np.concatenate([self._rest(batch, steps) for batch in batches])
        return openers

    def _has_nothing_to_forbid(self, openers: Ints) -> bool:
        """The usual `never` in each `inside`, which needs no stretch's own end."""
        entry, matcher, env = self._entry, self._matcher, self._outer.env
        if entry.scope.kind != "inside" or entry.sequence or entry.count or entry.every:
            return False
        assert entry.scope.opener
        window = _spanning(openers, self._outer.window)
        if not matcher.index(entry.scope.opener, window).lookup(env, window)[2]:
            return False
        last_return = int(matcher.trace.end[openers].max())
        window = window._replace(high=matcher.timeline.first_from(last_return))
        return window.high - window.low <= 2 * paging.PAGE_CALLS and not any(
            len(matcher.index(it, window).lookup(env, window)[1]) for it in entry.never
        )

    def _rest(self, openers: Ints, path: _Steps) -> Ints:
        try:
            return openers[~self._prove(openers, path)]
        except _Unsuited:
            return openers

    def _prove(self, openers: Ints, path: _Steps) -> Bools:
        entry = self._entry
        batch = _Batch(self._matcher, entry, self._outer, openers)
        if entry.sequence:
            self._sequence(batch, path, entry.sequence.exact)
        for pattern in entry.never:
            batch.forbid(pattern, batch.low, batch.high)
        if entry.count:
            self._count(batch, entry.count)
        if entry.every:
            self._every(batch, entry.every)
        return batch.proven

    def _sequence(self, batch: "_Batch", steps: _Steps, exact: bool) -> None:
        low = batch.low
        groups: list[list[Ints]] = []
        forbidden: list[tuple[Pattern, Bound]] = []
        for step in steps:
            if isinstance(step, Never):
                forbidden += [(pattern, dict(batch.bound)) for pattern in step.patterns]
                continue
            group: list[Ints] = []
            for member in step.steps if isinstance(step, AnyOrder) else (step,):
                if isinstance(member, Pattern):
                    group.append(batch.take(member, low, besides=group))
                elif isinstance(step, Next):
                    group.append(batch.take_next(step, low, low - 1 if groups else batch.leaders))
                else:
                    raise _Unsuited
            for pattern, bound in forbidden:
                batch.forbid(pattern, low, reduce(np.minimum, group), bound)
            low, forbidden = reduce(np.maximum, group) + 1, []
            groups.append(group)
        for pattern, bound in forbidden:
            batch.forbid(pattern, low, batch.high, bound)
        if batch.threads is None and batch.window.thread is None:
            threads, returns = self._matcher.trace.thread, self._matcher.timeline.returns
            for earlier, later in pairwise(groups):
                for a, b in product(earlier, later):
                    batch.proven &= (threads[a] == threads[b]) | (returns(a) <= b)
        if exact:
            batch.proven &= batch.count(self._named) == sum(map(len, groups))

    def _count(self, batch: "_Batch", count: Count) -> None:
        env = self._outer.env
        if not env.keys() >= set(variables_in(count.value)):
            raise _Unsuited
        counts = batch.count(count.of)
        accepted = np.zeros(counts.max() + 1, bool)
        for n in np.flatnonzero(np.bincount(counts)).tolist():
            accepted[n] = bool(match_count(count.value, n, env, False, self._matcher.budget))
        batch.proven &= accepted[counts]
        repeated, _ = self._matcher.trace.repeated  # these stand for more calls than one
        batch.proven &= repeated.searchsorted(batch.low) == repeated.searchsorted(batch.high)

    def _every(self, batch: "_Batch", every: Every) -> None:
        unknown = every.of.variables - self._outer.env.keys()
        if unknown & (batch.bound.keys() | every.must.variables):
            raise _Unsuited
        picked = batch.count(every.of)
        among = self._matcher.matching(every.of, self._outer.env, batch.window)
        batch.proven &= batch.count(every.must, among) == picked
        self.witnessed |= bool(picked[batch.proven].any())


def _spanning(ids: Ints, window: Window) -> Window:
    return window._replace(low=ids.item(0), high=ids.item(-1) + 1)


def _paths(steps: _Steps) -> Iterator[_Steps]:
    """The steps with each `one_of` replaced by one of its options."""
    pending = [steps]
    while pending:
        path = pending.pop()
        for place, step in enumerate(path):
            if options := _options(step):
                pending += [path[:place] + o + path[place + 1 :] for o in reversed(options)]
                break
        else:
            yield path


def _options(step: SequenceStep) -> Sequence[_Steps]:
    """What may stand for a step, with one `one_of` less; nothing if it has none to resolve."""
    if isinstance(step, OneOf):
        return step.options
    members = step.steps if isinstance(step, AnyOrder) else ()
    for place, member in enumerate(members):
        if isinstance(member, OneOf):
            before, after = members[:place], members[place + 1 :]
            return [(AnyOrder(before + it + after),) for it in member.options if len(it) == 1]
    return ()


def _orders(steps: _Steps) -> Iterator[_Steps]:
    """The steps, with the members of each `any_order` choosing their calls in various orders.

    In `[A or B, A]` the first member may take the only A, and in `[A, A or B]` it cannot.
    """

    def orders(step: SequenceStep) -> list[SequenceStep]:
        if not isinstance(step, AnyOrder):
            return [step]
        others = islice(permutations(step.steps), 1, _MAX_ORDERS)
        return list(map(AnyOrder, dict.fromkeys([step.steps, step.steps[::-1], *others])))

    return product(*map(orders, steps))


Bound = dict[str, tuple[str, NDArray[Any]]]
"""For each variable, its type and its value in each stretch."""


class _Batch:
    """Many stretches, each a row of these arrays."""

    def __init__(self, matcher: Matcher, entry: Entry, outer: Stretch, openers: Ints) -> None:
        scope, window, timeline = entry.scope, outer.window, matcher.timeline
        assert scope.opener
        self._matcher, self._env = matcher, outer.env
        self.proven = np.ones(len(openers), bool)
        self.bound: Bound = {}
        self.threads = None
        self.leaders = None if scope.kind == "before" else openers
        """The calls on whose threads a `next` that is the first step looks."""
        self.window: Window = window
        self.low, self.high = (np.full(len(openers), end) for end in (window.low, window.high))
        if scope.kind == "inside":
            self.low, self.high = openers + 1, np.minimum(timeline.nested_ends(openers), self.high)
            self.threads = matcher.trace.thread[openers] if window.thread is None else None
        elif scope.kind == "before":
            self.high = openers
        else:
            self.low = np.minimum(timeline.returns(openers), self.high)
        spanned = _spanning(openers, window)
        index = matcher.index(scope.opener, spanned)
        if not index.lookup(self._env, spanned)[2]:
            raise _Unsuited
        if index.candidates.columns:
            self._bind(index, index.candidates.ids.searchsorted(openers))
        self._fit(window)
        if scope.kind in ("inside", "between"):
            self._drop_longest(scope.closer, spanned.high + paging.PAGE_CALLS // 8)
        if scope.closer:
            self.high = np.maximum(self.take(scope.closer, self.low), self.low)
            self._fit(window)

    def take(self, pattern: Pattern, low: Ints, besides: Sequence[Ints] = ()) -> Ints:
        """The first call that matches in each stretch. One without any is no longer proven."""
        rows, first, last = self._join(pattern, low, self.high, self.bound, exactly=True)
        if not len(rows):
            raise _Unsuited
        index = self._matcher.index(pattern, self.window)
        ids = index.candidates.ids[rows]
        for _ in besides:
            calls = ids.take(first, mode="clip")
            if not (taken := reduce(np.logical_or, (calls == it for it in besides))).any():
                break
            first = first + taken
        self.proven &= first < last
        self._bind(index, rows.take(first, mode="clip"))
        return ids.take(first, mode="clip")

    def take_next(self, step: Next, low: Ints, previous: Ints | None) -> Ints:
        """A stretch in which another thread's call comes first is no longer proven."""
        calls, threads = self.take(step.pattern, low), self._matcher.trace.thread
        is_first = calls == self.take(step.among, low)
        self.proven &= is_first & (previous is None or threads[calls] == threads[previous])
        return calls

    def forbid(self, pattern: Pattern, low: Ints, high: Ints, bound: Bound | None = None) -> None:
        _, first, last = self._join(pattern, low, high, self.bound if bound is None else bound)
        self.proven &= first >= last

    def count(self, pattern: Pattern, among: Ints | None = None) -> Ints:
        _, first, last = self._join(pattern, self.low, self.high, self.bound, True, among)
        counts: Ints = np.maximum(last - first, 0)
        return counts

    def _drop_longest(self, closer: Pattern | None, horizon: int) -> None:
        """Gives up on the stretches that go past `horizon` if they are few, to stay in a page."""
        if self.window.high <= horizon:
            return
        window, beyond = self.window, self.high > horizon
        low, high = np.minimum(self.low, horizon), np.minimum(self.high, horizon)
        if closer:
            self.window = window._replace(high=horizon)
            _, first, last = self._join(closer, low, high, self.bound, exactly=True)
            self.window, beyond = window, first >= last
        if np.count_nonzero(beyond) < MIN_STRETCHES:
            self.proven &= ~beyond
            self.low, self.high = low, high
            self._fit(window)

    def _fit(self, window: Window) -> None:
        self.window = window._replace(low=int(self.low.min()), high=int(self.high.max()))

    def _bind(self, index: Index, rows: Ints) -> None:
        for name, column in index.candidates.columns.items():
            if name not in self.bound and name not in self._env:
                self.bound[name] = column.domain, index.identities(name)[rows]

    def _join(
        self,
        pattern: Pattern,
        low: Ints,
        high: Ints,
        bound: Bound,
        exactly: bool = False,
        among: Ints | None = None,
    ) -> tuple[Ints, Ints, Ints]:
        """The candidates' rows, sorted by stretch, and each stretch's slice of them."""
        index, trace = self._matcher.index(pattern, self.window), self._matcher.trace
        rows, ids, exact = index.lookup(self._env, self.window)
        if among is not None:
            picked = np.isin(ids, among)
            rows, ids = rows[picked], ids[picked]
        keys = [] if self.threads is None else [(trace.thread[ids], self.threads)]
        for name in pattern.variables & bound.keys() if len(rows) else ():
            column = index.candidates.columns.get(name)
            if column and column.domain == bound[name][0]:
                keys.append((index.identities(name)[rows], bound[name][1]))
            else:
                exact = False
        if exactly and not exact:
            raise _Unsuited
        if len(rows) and (keys := [pair for pair in keys if _varies(*pair)]):
            ours, theirs = _group(keys)
            order, stride = ours.argsort(kind="stable"), len(trace) + 1
            rows, ids = rows[order], (ours * stride + ids)[order]
            low, high = theirs * stride + low, theirs * stride + high
        return rows, ids.searchsorted(low), ids.searchsorted(high)


def _varies(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
    return bool((ours != theirs[0]).any() or (theirs != theirs[0]).any())


def _group(keys: list[tuple[NDArray[Any], NDArray[Any]]]) -> tuple[Ints, Ints]:
    """One join key for the rows and the stretches, equal where all their keys are."""
    size = len(keys[0][0])
    groups = np.zeros(size + len(keys[0][1]), np.int64)
    for pair in keys:
        numbers = np.unique(np.concatenate(pair), return_inverse=True)[1]
        groups = groups * len(groups) + numbers
        groups = np.unique(groups, return_inverse=True)[1] if len(keys) > 1 else groups
    return groups[:size], groups[size:]
