"""Whether an entry's verdict may depend on polls that were counted instead of stored.

They are like the many stored polls before them. So they matter only by their number, or where
another thread does something meanwhile and it is not known which of them came before that.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from callproof.expect.model import Entry, Repeat, SequenceStep, obstacles_in, patterns_in, steps_in
from callproof.findings import Status
from callproof.pattern import Pattern
from callproof.pattern.matching.durations import time_limits, untimed
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import ResultClass
from callproof.trace import Ints, PollRun, Trace

_PASS, _FAILURE = frozenset([Status.PASSED]), frozenset([Status.FAILED])
_EITHER = _PASS | _FAILURE
_NUMBER = "the entry depends on their number in a way that only `count` can tell"
_ORDER = "it is not known which of them came before what another thread did meanwhile"
_TIME = "it is not known how long each of them took"


class _Uncertainty(NamedTuple):
    about: frozenset[Status]
    run: PollRun
    why: str


class _ForeignEdges(NamedTuple):
    """What other threads can do to begin or end a stretch."""

    patterns: tuple[Pattern, ...] = ()
    regions: tuple[str, ...] = ()


def calls_made(trace: Trace, ids: Ints, window: Window) -> int:
    """How many these calls of the window are, with the counted polls that are like them."""
    if not trace.repeats:
        return len(ids)
    repeated = ids[trace.repeats_of(ids) > 0].tolist()
    around = (it for call in repeated for it in trace.with_enclosing(call))
    # A window that begins inside a poll does not have that poll's repeats.
    runs = (trace.repeats[it] for it in around if it in trace.repeats and it >= window.low)
    return len(ids) + sum(it.times for it in runs)


def why_unsure(entry: Entry, matcher: Matcher, status: Status) -> str:
    """Why the counted polls could overturn what the stored calls show, if they could."""
    trace = matcher.trace
    doubts = _CountedPolls(matcher).doubts(entry, _ForeignEdges()) if trace.repeats else ()
    for about, run, why in doubts:
        if status in about:
            polls = f"{run.times:,} more polls like call {run.call}, {trace[run.call].name},"
            return f"{polls} were counted and not stored, and {why}"
    return ""


class _CountedPolls:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._trace = matcher, matcher.trace

    def doubts(
        self, entry: Entry, edges: _ForeignEdges, per_thread: bool = False, inside: bool = False
    ) -> Iterator[_Uncertainty]:
        """`edges` and the flags come from the entries around this one."""
        scope = entry.scope
        per_thread |= scope.per_thread
        inside |= scope.kind == "inside"
        given = tuple(patterns_in(scope.given))
        bounds = tuple(filter(None, (scope.opener, scope.closer)))
        if not per_thread:
            regions = (*edges.regions, *filter(None, [scope.region]))
            edges = _ForeignEdges(edges.patterns + given + (() if inside else bounds), regions)

        yield from (_Uncertainty(_EITHER, run, _NUMBER) for run in self._numbered(entry))
        yield from self._timed(entry)
        steps = entry.sequence.steps if entry.sequence else ()
        in_order = () if per_thread or inside else tuple(patterns_in(steps))
        # Where polls make the stretches, every call that the entry looks for is before or after.
        family = [it for member in entry.family() for it in member.patterns()]
        inner = [member.scope.region for member in entry.family() if member.scope.region]
        all_edges = _ForeignEdges((*edges.patterns, *family), (*edges.regions, *inner))
        scoping = edges if per_thread or (inside and not given) else all_edges
        for about, patterns, crossing in (
            (_EITHER, (*given, *bounds), scoping),
            (
                _EITHER if obstacles_in(steps) else _FAILURE,
                patterns_in(steps),
                edges._replace(patterns=edges.patterns + in_order),
            ),
            (_PASS, entry.never, edges),
            (_EITHER, (*_counted(entry), *([entry.every.of] if entry.every else ())), edges),
        ):
            for run in self._crossed(self._matching(patterns), crossing):
                yield _Uncertainty(about, run, _ORDER)
        for nested in entry.nested:
            yield from self.doubts(nested, edges, per_thread, inside)

    def _timed(self, entry: Entry) -> Iterator[_Uncertainty]:
        """A run that is over sooner than any limit has each poll on the same side of them all."""
        # A stored call that breaks one of these does so whatever the others took.
        universal = (*entry.never, *((entry.every.of, entry.every.must) if entry.every else ()))
        for pattern in entry.patterns():
            limits = [it for it in time_limits(pattern) if it]
            about = _PASS if any(pattern is it for it in universal) else _EITHER
            for run in self._matching([untimed(pattern)] if limits else ()):
                if run.until - self._trace.start.item(run.call) >= limits[0]:
                    yield _Uncertainty(about, run, _TIME)

    def _numbered(self, entry: Entry) -> Iterator[PollRun]:
        scope, steps = entry.scope, entry.sequence.steps if entry.sequence else ()
        yield from self._matching(_repeated((*scope.given, *steps)))
        if entry.sequence and entry.sequence.exact:
            calls = tuple(call for pattern in patterns_in(steps) for call in pattern.calls)
            yield from self._matching([Pattern(calls, result=ResultClass.ANY)])
        if scope.opener and scope.kind != "inside":
            # Each poll opens a stretch, with another number of the others in it.
            counted = set(self._matching(p for it in entry.family() for p in _counted(it)))
            yield from (it for it in self._matching([scope.opener]) if it in counted)

    def _matching(self, patterns: Iterable[Pattern]) -> list[PollRun]:
        """The runs with a call that may match, however the variables are bound."""
        trace, patterns, found = self._trace, list(patterns), []
        for run in trace.repeats.values() if patterns else ():
            poll = trace[run.call]
            window = Window(poll.process, poll.thread, run.call, trace.nested_end(run.call))
            if any(len(self._matcher.matching(it, {}, window, lenient=True)) for it in patterns):
                found.append(run)
        return found

    def _crossed(self, runs: list[PollRun], edges: _ForeignEdges) -> Iterator[PollRun]:
        """Those during which another thread of the process reached one of these edges."""
        trace = self._trace
        polls = np.array([it.call for it in runs], np.int64)
        threads, since = trace.thread[polls], trace.start[polls]
        until = np.array([it.until for it in runs], np.int64)
        for thread in np.unique(threads).tolist():
            own = np.flatnonzero(threads == thread)
            for times in self._times_beside(thread, edges):
                latest = since[own].searchsorted(times, "right") - 1
                during = own[latest[(latest >= 0) & (times <= until[own][latest])]]
                yield from (runs[it] for it in during[:1])

    def _times_beside(self, thread: int, edges: _ForeignEdges) -> Iterator[Ints]:
        trace, matcher = self._trace, self._matcher
        process = trace.threads[thread].process
        for region in trace.regions if edges.regions else ():
            beside = region.thread != thread and trace.threads[region.thread].process == process
            if beside and region.name in edges.regions:
                yield np.array([region.start, region.end])
        others = len(matcher.timeline.threads(process)) > 1
        for pattern in edges.patterns if others else ():
            whole = Window(process, None, 0, len(trace))
            for ids in matcher.batches(pattern, {}, whole, lenient=True):
                foreign = ids[trace.thread[ids] != thread]
                yield from (trace.start[foreign], trace.end[foreign])
            # That thread may have been counting polls too.
            for run in self._matching([pattern]):
                if trace[run.call].thread != thread and trace[run.call].process == process:
                    yield self._starts_during(run, thread)

    def _starts_during(self, run: PollRun, thread: int) -> Ints:
        """The end of a run, and when each run of another thread began during it."""
        trace = self._trace
        polls = np.array(list(trace.repeats), np.int64)
        starts = trace.start[polls[(polls > run.call) & (trace.thread[polls] == thread)]]
        return np.append(starts[starts <= run.until], run.until)


def _counted(entry: Entry) -> tuple[Pattern, ...]:
    if entry.ratio:
        return entry.ratio.of, entry.ratio.per
    return (entry.count.of,) if entry.count else ()


def _repeated(steps: tuple[SequenceStep, ...]) -> Iterator[Pattern]:
    for step in steps_in(steps):
        if isinstance(step, Repeat):
            yield from patterns_in(step.steps)
