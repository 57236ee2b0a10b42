"""The non-deterministic matcher: runs a compiled sequence over a window of calls.

It backtracks depth first, and skips a state that equals an earlier one or has fewer calls left.
Variables and `any_order` can multiply the states; the budget bounds that.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from callproof.expect.program import Done, Enter, Forbid, Gather, Instruction, Loop, Split, Take
from callproof.findings import Source
from callproof.pattern import Pattern
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.comparing import match_count, turning_points
from callproof.pattern.matching.index import Index
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import variables_in
from callproof.trace import UNRECORDED, Ints

TRIED_BEFORE_THINNING = 32

_ROWS_PER_STEP = 32


class Position(NamedTuple):
    """The lowest id that the next call may have: `own` on `thread`, `others` on any other."""

    cursor: int
    """One past the last call taken."""
    own: int
    thread: int | None
    others: int

    @classmethod
    def flat(cls, cursor: int) -> "Position":
        return cls(cursor, cursor, None, cursor)

    def on(self, thread: int | None) -> int:
        return self.own if thread == self.thread else self.others

    def latest(self, other: "Position") -> "Position":
        late, early = (self, other) if self.others >= other.others else (other, self)
        own = max(late.own, early.on(late.thread))
        return Position(max(self.cursor, other.cursor), own, late.thread, late.others)

    def covers(self, other: "Position") -> bool:
        """Whether every call that may follow `other` may follow this."""
        threads = (self.thread, other.thread, -1)
        return self.cursor <= other.cursor and all(self.on(t) <= other.on(t) for t in threads)


class Trail(NamedTuple):
    """The calls taken so far, last first."""

    call: int
    pattern: Pattern
    length: int
    before: "Trail | None"


class Fence(NamedTuple):
    """A call that matches a `never`: the next step must match before it."""

    call: int
    source: Source | None


class State(NamedTuple):
    operation: Instruction
    env: Env
    position: Position
    fences: tuple[Fence, ...] = ()
    frames: tuple[int, ...] = ()
    """For each open `repeat` its rounds; for each open `any_order` its remaining members."""
    marks: tuple[Position, ...] = ()
    """With several threads, the start and the end so far of each open `any_order`."""
    trail: Trail | None = None

    def taken(self) -> list[Trail]:
        steps, trail = [], self.trail
        while trail:
            steps.append(trail)
            trail = trail.before
        return steps[::-1]


@dataclass
class Search:
    matcher: Matcher
    window: Window
    lenient: bool = False
    exact: Ints | None = None
    """Under `exact: true`, the calls that must all be taken."""
    gap: int | None = None
    """The time from which calls may be missing."""
    first_thread: int | None = None
    """On which a `next` that is the first step looks; None for any."""
    stuck: State | None = None
    """The dead end that had matched most calls, for the finding."""

    def __post_init__(self) -> None:
        self._visited: dict[Hashable, Position] = {}

    def matches(self, start: Instruction, env: Env) -> Iterator[State]:
        """The final state of each match."""
        for state in self.prefixes(start, env):
            if state.fences or self.next_required(state) is not None:
                self._note_stuck(state)
            else:
                yield state

    def prefixes(self, start: Instruction, env: Env) -> Iterator[State]:
        """Like `matches`, but leaves a last `never` to the caller, in `fences`."""
        stack: list[State | Iterator[State]] = [State(start, env, Position.flat(self.window.low))]
        while stack:
            self.matcher.budget.spend()
            top = stack.pop()
            if not isinstance(top, State):
                if state := next(top, None):
                    stack += top, state
            elif isinstance(top.operation, Done):
                yield top
            elif self._is_new(top):
                # A `Take` may have millions of choices, so generate them lazily.
                lazy = isinstance(top.operation, Take) and self.exact is None
                successors = self._successors(top)
                stack += [successors] if lazy else reversed(list(successors))

    def next_required(self, state: State) -> int | None:
        if self.exact is None:
            return None
        index = int(self.exact.searchsorted(state.position.cursor))
        return int(self.exact[index]) if index < len(self.exact) else None

    def very_next(self, state: State, among: Pattern) -> int | None:
        """The first of these calls after the last one taken, on its thread."""
        thread = self.window.thread
        if thread is None:
            threads = self.matcher.trace.thread
            thread = threads.item(state.trail.call) if state.trail else self.first_thread
        window = self.window._replace(thread=thread, low=state.position.cursor)
        return next((call for call, _ in self.matcher.scan(among, {}, window)), None)

    def _is_new(self, state: State) -> bool:
        operation, env, position = state[:3]
        if isinstance(operation, Forbid | Enter):
            return True
        live = frozenset(item for item in env.items() if item[0] in operation.live)
        key = (operation, live, state.fences, state.frames, state.marks)
        # An earlier position is no better if it exposes more calls to `never` or `exact`.
        settled = position if operation.forbids or self.exact is not None else None
        earlier = self._visited.get((key, settled))
        # Only a `Take` is pruned by an earlier position: a `Loop` must reach its next round.
        if earlier == position or (
            earlier and isinstance(operation, Take) and earlier.covers(position)
        ):
            return False
        self._visited[key, settled] = position
        return True

    def _successors(self, state: State) -> Iterator[State]:
        match operation := state.operation:
            case Take():
                return self._take(state, operation)
            case Forbid():
                return self._forbid(state, operation)
            case Split():
                return (state._replace(operation=option) for option in operation.options)
            case Loop():
                return self._loop(state, operation)
            case Gather():
                return self._gather(state, operation)
        assert isinstance(operation, Enter)
        frame, marks = 0, state.marks
        if isinstance(operation.next, Gather):
            frame = 2 ** len(operation.next.members) - 1
            marks += (state.position,) * 2 if self.window.thread is None else ()
        frames = (*state.frames, frame)
        return iter([state._replace(operation=operation.next, frames=frames, marks=marks)])

    def _take(self, state: State, take: Take) -> Iterator[State]:
        timeline = self.matcher.timeline
        if self.lenient and self._may_be_missing(state, take):
            unknown = dict.fromkeys(take.live, UNRECORDED)
            yield State(Done(take.live, ()), unknown | dict(state.env), self._end())
            return
        window = self._reach(state)
        # If the step binds no live variable, its earliest match is the best.
        settles = not take.next.forbids and state.env.keys() >= (
            take.pattern.variables & take.next.live
        )
        length, limit, found = state.trail.length + 1 if state.trail else 1, window.high, False
        for call, envs in self._choices(state, take, window):
            if not self._may_take(state, call):
                continue
            found, position = True, self._past(call)
            trail = Trail(call, take.pattern, length, state.trail)
            for env in envs:
                yield State(take.next, env, position, (), state.frames, state.marks, trail)
            if settles:
                limit = min(limit, call + 1 if window.thread is not None else timeline.after(call))
            if call + 1 >= limit:
                break
        if not found:
            self._note_stuck(state)

    def _choices(self, state: State, take: Take, window: Window) -> Iterator[tuple[int, list[Env]]]:
        """The matching calls; after a few dead ends, only one of each equivalence class."""
        matcher, env = self.matcher, state.env
        if take.among:
            call = self.very_next(state, take.among)
            if call is not None and call < window.high:
                envs = matcher.match(take.pattern, call, env, self.lenient)
                yield from [(call, envs)] if envs else ()
            return
        for index, part in matcher.pages(take.pattern, window):
            rows, ids, exact = index.lookup(env, part)
            few = TRIED_BEFORE_THINNING if exact else len(ids)
            yield from matcher.scan_among(index, ids[:few], exact, env, self.lenient)
            if len(ids) > few:
                firsts = self._representatives(state, take, index, rows[few:])
                yield from matcher.scan_among(index, firsts, exact, env, self.lenient)

    def _representatives(self, state: State, take: Take, index: Index, rows: Ints) -> Ints:
        """Equivalent calls bind the same values, with no forbidden call between them."""
        matcher, ids = self.matcher, index.candidates.ids[rows]
        matcher.budget.spend(len(ids) // _ROWS_PER_STEP)
        names = take.pattern.variables & take.next.live - state.env.keys()
        keys = [index.identities(name)[rows] for name in names]
        edges = [ids + 1]
        if self.window.thread is None:
            trace = matcher.trace
            keys += [trace.thread[ids], trace.depth[ids], ids >= state.position.others]
            edges.append(matcher.timeline.returns(ids))
        for pattern in take.next.forbids:
            spanned = self.window._replace(low=ids.item(0), high=int(edges[-1].max()))
            keys += map(matcher.index(pattern, spanned).candidates.ids.searchsorted, edges)
        order = np.lexsort([ids, *keys])
        first = np.zeros(len(ids), bool)
        first[0] = True
        for key in keys:
            first[1:] |= key[order[1:]] != key[order[:-1]]
        return np.sort(ids[order[first]])

    def _reach(self, state: State) -> Window:
        """The part of the window in which the next call may lie."""
        low, high = state.position.own, self.window.high
        for fence in state.fences:
            high = min(high, self._past(fence.call).others)
        if self.exact is not None:
            required = self.next_required(state)
            high = min(high, 0 if required is None else required + 1)
        return self.window._replace(low=low, high=high)

    def _follows(self, position: Position, call: int) -> bool:
        return call >= position.others or (
            call >= position.own and self.matcher.trace.thread[call] == position.thread
        )

    def _may_take(self, state: State, call: int) -> bool:
        return self._follows(state.position, call) and not any(
            self._follows(self._past(fence.call), call) for fence in state.fences
        )

    def _past(self, call: int) -> Position:
        if self.window.thread is not None:
            return Position.flat(call + 1)
        thread = int(self.matcher.trace.thread[call])
        return Position(call + 1, call + 1, thread, self.matcher.timeline.after(call))

    def _end(self) -> Position:
        return Position.flat(self.window.high)

    def _may_be_missing(self, state: State, take: Take) -> bool:
        """Whether unrecorded calls could match this step and the rest."""
        if self.matcher.blind_spot(take.pattern):
            return True
        obstacles = [fence.call for fence in state.fences]
        if (required := self.next_required(state)) is not None:
            obstacles.append(required)
        ends = self.matcher.trace.end
        return self.gap is not None and all(ends[call] > self.gap for call in obstacles)

    def _forbid(self, state: State, forbid: Forbid) -> Iterator[State]:
        fences = list(state.fences)
        window = self.window._replace(low=state.position.own)
        for pattern in forbid.patterns:
            for call, _ in self.matcher.scan(pattern, state.env, window, not self.lenient):
                if call < window.high and self._follows(state.position, call):
                    fences.append(Fence(call, pattern.source))
                    window = window._replace(high=min(window.high, self._past(call).others))
                if call + 1 >= window.high:
                    break
        fences.sort(key=lambda fence: fence.call)
        yield state._replace(operation=forbid.next, fences=tuple(fences))

    def _loop(self, state: State, loop: Loop) -> Iterator[State]:
        *frames, rounds = state.frames
        times, budget = loop.repeat.times, self.matcher.budget
        env = {name: value for name, value in state.env.items() if name not in loop.repeat.fresh}
        endings = match_count(times, rounds, env, self.lenient, budget)
        for ending in endings:
            yield state._replace(operation=loop.next, env=ending, frames=tuple(frames))
        if env.keys() >= set(variables_in(times)) and rounds >= turning_points(times, env)[-1]:
            # All further counts are alike, so stop counting.
            if endings:
                yield state._replace(operation=loop.body, env=env)
        else:
            yield state._replace(operation=loop.body, env=env, frames=(*frames, rounds + 1))

    def _gather(self, state: State, gather: Gather) -> Iterator[State]:
        *frames, remaining = state.frames
        position = last = state.position
        marks = outer_marks = state.marks
        if self.window.thread is None:
            # Members follow the step before the `any_order`, but may overlap each other.
            outer_marks, (first, last) = marks[:-2], marks[-2:]
            last = last.latest(position)
            position = first.latest(Position.flat(position.cursor))
            marks = (*outer_marks, first, last)
        if not remaining:
            yield State(
                gather.next, state.env, last, state.fences, tuple(frames), outer_marks, state.trail
            )
            return
        state = state._replace(position=position, marks=marks)
        waiting = [index for index in range(len(gather.steps)) if remaining >> index & 1]
        self.matcher.budget.spend(len(waiting))
        for index in waiting:
            if not self._is_possible(state, gather.members[index]):
                self._note_stuck(state._replace(operation=gather.members[index], fences=()))
                return
        tried = set()
        for index in waiting:
            if gather.steps[index] not in tried:
                tried.add(gather.steps[index])
                rest = (*frames, remaining & ~(1 << index))
                yield state._replace(operation=gather.members[index], frames=rest)

    def _is_possible(self, state: State, member: Instruction) -> bool:
        """Whether any call matches `member`: if none does, no order can work."""
        if not isinstance(member, Take) or self.gap is not None:
            return True
        window = self.window._replace(low=state.position.own)
        found = self.matcher.scan(member.pattern, state.env, window, lenient=True)
        return bool(next(found, None) or self.matcher.blind_spot(member.pattern))

    def _note_stuck(self, state: State) -> None:
        if self.stuck is None or _progress(state) > _progress(self.stuck):
            self.stuck = state


def _progress(state: State) -> tuple[int, bool]:
    return state.trail.length if state.trail else 0, isinstance(state.operation, Take)
