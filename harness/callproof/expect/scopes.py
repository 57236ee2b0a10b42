"""Cuts a trace into the stretches in which an entry must hold."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from callproof.expect.model import Scope, obstacles_in
from callproof.expect.program import compile_steps, variables_of
from callproof.expect.search import Position, Search
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.index import Index
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.matching.timeline import Window
from callproof.trace import NEVER, Bools, Ints


@dataclass(frozen=True)
class Stretch:
    window: Window
    env: Env
    extent: Window
    """All of its process, or under `per: thread` of its thread: where premises are looked for."""
    gap: int | None = None
    """The time from which some of its calls may be missing."""
    opener: int | None = None
    closer: int | None = None
    kind: str = "whole"
    place: str = ""
    """Which stretch it is, where no call opens it and there could be others."""
    unclosed: bool = False
    nested: bool = False


Premise = list[tuple[Position, int]]
"""Each match of `given`: the openings at which it holds run from the first to the second."""
Premises = dict[frozenset[tuple[str, Hashable]], Premise]
Sift = Callable[[Stretch, Ints], Ints]
"""From the candidates to open a stretch within another, those that need a closer look."""


def whole_processes(matcher: Matcher) -> Iterator[Stretch]:
    trace, timeline = matcher.trace, matcher.timeline
    processes = timeline.processes()
    for process in processes:
        threads = timeline.threads(process)
        window = Window(process, threads[0] if len(threads) == 1 else None, 0, len(trace))
        gap = min((g.start for g in trace.gaps_of(process)), default=None)
        place = f"process {trace.processes[process].pid}" if len(processes) > 1 else ""
        yield Stretch(window, {}, window, gap, place=place)


class Cutter:
    def __init__(self, matcher: Matcher, scope: Scope) -> None:
        self._matcher = matcher
        self._trace = matcher.trace
        self._timeline = matcher.timeline
        self._scope = scope
        self._doubt: Callable[[], None] = lambda: None
        self._premised = variables_of(scope.given)
        self._given = compile_steps(scope.given, self._premised)
        self._searched: dict[Hashable, tuple[Premises, bool]] = {}
        self._forbidden = obstacles_in(scope.given)

    def stretches(self, outer: Stretch, sift: Sift, doubt: Callable[[], None]) -> Iterator[Stretch]:
        """Those that surely exist. `doubt` is told of any that only may."""
        self._doubt = doubt
        for part in self._per_thread(outer) if self._scope.per_thread else (outer,):
            if self._scope.given:
                yield from self._premised_stretches(part, sift)
            else:
                yield from self._cut(part, None, sift)

    def _per_thread(self, outer: Stretch) -> Iterator[Stretch]:
        window = outer.window
        batches = self._trace.batches(within=range(window.low, window.high))
        counts = (np.bincount(self._trace.thread[ids]) for ids in batches)
        active = {thread for it in counts for thread in np.flatnonzero(it).tolist()}
        threads = (
            self._timeline.threads(window.process) if window.thread is None else [window.thread]
        )
        for thread in (thread for thread in threads if thread in active):
            yield replace(
                outer,
                window=window._replace(thread=thread),
                extent=outer.extent._replace(thread=thread),
                place=f"thread {self._trace.threads[thread].tid}",
            )

    def _premised_stretches(self, outer: Stretch, sift: Sift) -> Iterator[Stretch]:
        if any(map(self._matcher.blind_spot, self._forbidden)):
            return
        env = {name: outer.env[name] for name in self._premised & outer.env.keys()}
        extent = outer.extent
        if outer.gap is not None and self._forbidden:
            extent = extent._replace(high=self._timeline.first_from(outer.gap))
        key = (extent, frozenset(env.items()))
        if key not in self._searched:
            unknowns = self._matcher.unknowns
            premises = self._premises(extent, env, lenient=False)
            sure = self._matcher.unknowns == unknowns or premises == self._premises(
                extent, env, True
            )
            self._searched[key] = premises, sure
        premises, sure = self._searched[key]
        if not sure:
            self._doubt()
        for bindings, premise in premises.items():
            self._matcher.budget.spend(len(premise))
            yield from self._cut(replace(outer, env={**outer.env, **dict(bindings)}), premise, sift)

    def _premises(self, extent: Window, env: Env, lenient: bool) -> Premises:
        search = Search(self._matcher, extent, lenient)
        premises = defaultdict(list)
        for state in search.prefixes(self._given, env):
            bindings = frozenset(item for item in state.env.items() if item[0] in self._premised)
            until = state.fences[0].call if state.fences else extent.high
            premises[bindings].append((state.position, until))
        return premises

    def _cut(self, outer: Stretch, premise: Premise | None, sift: Sift) -> Iterator[Stretch]:
        scope, window = self._scope, outer.window
        if scope.kind == "region":
            yield from self._regions(outer, premise)
        elif scope.opener:
            holds_at = _Validity(premise) if premise else None
            for index, part in self._matcher.pages(scope.opener, window):
                _, ids, _ = index.lookup(outer.env, part)
                if holds_at:
                    at_return = scope.kind in ("after", "between")
                    openings = self._timeline.returns(ids) if at_return else ids
                    ids = ids[holds_at(openings, self._trace.thread[ids])]
                for call in map(int, sift(outer, ids)):
                    yield from self._opened_by(index, call, outer)
        elif premise is None:
            yield outer
        elif outer.nested:
            thread = -1 if window.thread is None else window.thread
            if _Validity(premise)(np.array([window.low]), np.array([thread]))[0]:
                yield outer
        else:
            # Nothing comes before a whole trace, so this stretch opens when the premise is met.
            low = min(position.cursor for position, _ in premise)
            place = f"{outer.place or 'the trace'} after the premise was met"
            yield replace(outer, window=window._replace(low=low), place=place)

    def _regions(self, outer: Stretch, premise: Premise | None) -> Iterator[Stretch]:
        window, trace = outer.window, self._trace
        holds_at = _Validity(premise) if premise else None
        for region in trace.regions:
            if region.name != self._scope.region:
                continue
            ours = trace.threads[region.thread].process == window.process
            if not ours or (self._scope.per_thread and region.thread != window.thread):
                continue
            end = NEVER if region.end is None else region.end
            low, high = map(self._timeline.first_from, (region.start, end))
            if holds_at and not holds_at(np.array([low]), np.array([region.thread]))[0]:
                continue
            # An empty region counts where it lies; any other, where it has calls.
            if (
                (window.low <= low <= window.high)
                if low == high
                else (low < window.high and window.low < high)
            ):
                yield replace(
                    outer,
                    window=window._replace(low=max(low, window.low), high=min(high, window.high)),
                    gap=_gap_before(outer.gap, end),
                    opener=None,
                    closer=None,
                    place=f"the region {region.name}",
                )

    def _opened_by(self, index: Index, call: int, outer: Stretch) -> Iterator[Stretch]:
        matcher, scope, window = self._matcher, self._scope, outer.window
        assert scope.opener
        unknowns = matcher.unknowns
        envs = matcher.match(scope.opener, call, outer.env)
        if matcher.unknowns > unknowns and envs != matcher.match(
            scope.opener, call, outer.env, True
        ):
            self._doubt()
        if not envs:
            index.misses += 1
        gap = outer.gap
        if scope.kind == "inside":
            high = min(window.high, self._trace.nested_end(call))
            window = Window(window.process, int(self._trace.thread[call]), call + 1, high)
            gap = _gap_before(gap, int(self._trace.end[call]))
        elif scope.kind == "before":
            window, gap = window._replace(high=call), _gap_before(gap, int(self._trace.start[call]))
        else:
            window = window._replace(low=self._timeline.after(call))
        for env in envs:
            stretch = Stretch(window, env, outer.extent, gap, call, kind=scope.kind)
            yield from self._closed(stretch) if scope.closer else (stretch,)

    def _closed(self, stretch: Stretch) -> Iterator[Stretch]:
        matcher, closer, window = self._matcher, self._scope.closer, stretch.window
        assert closer
        if matcher.blind_spot(closer):
            return
        if stretch.gap is not None:
            window = window._replace(high=min(window.high, self._timeline.first_from(stretch.gap)))
        found = next(matcher.scan(closer, stretch.env, window, lenient=True), None)
        if found is None:
            yield replace(stretch, window=window, unclosed=stretch.gap is None)
            return
        call, envs = found
        window = window._replace(high=call)
        if envs != matcher.match(closer, call, stretch.env):
            self._doubt()
            return
        for env in envs:
            yield replace(stretch, window=window, env=env, gap=None, closer=call)


def _gap_before(gap: int | None, end: int) -> int | None:
    return gap if gap is not None and gap <= end else None


class _Validity:
    """Tells at which openings a premise holds."""

    def __init__(self, premise: Premise) -> None:
        self._anywhere = _merged([(position.others, until) for position, until in premise])
        self._by_thread = {
            thread: _merged([(it.own, until) for it, until in premise if it.thread == thread])
            for thread in {position.thread for position, _ in premise} - {None}
        }

    def __call__(self, openings: Ints, threads: NDArray[np.int32]) -> Bools:
        holds = _covered(*self._anywhere, openings)
        for thread, spans in self._by_thread.items():
            holds |= (threads == thread) & _covered(*spans, openings)
        return holds


def _merged(spans: list[tuple[int, int]]) -> tuple[Ints, Ints]:
    """Their starts in order, and for each the furthest end so far."""
    starts, ends = np.array([(-1, -1), *sorted(spans)]).T
    return np.ascontiguousarray(starts), np.maximum.accumulate(ends)


def _covered(starts: Ints, reach: Ints, points: Ints) -> Bools:
    return reach[starts.searchsorted(points, "right") - 1] >= points
