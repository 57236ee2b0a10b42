"""Finds the assertions that no trace could break or satisfy, and the parts that match nothing."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from callproof.expect.model import (
    AnyOrder,
    Count,
    Entry,
    Every,
    Never,
    Next,
    OneOf,
    Ratio,
    Repeat,
    Scope,
    SequenceStep,
    Suppression,
    forbidden_in,
    obstacles_in,
    patterns_in,
    steps_in,
)
from callproof.expect.program import variables_of
from callproof.findings import Finding, Severity
from callproof.pattern import Pattern
from callproof.pattern.analysis.feasibility import Feasibility, Hosts, lone_flaws
from callproof.pattern.analysis.flaws import Flaw, is_proven, of_alternatives, of_conditions
from callproof.pattern.catalog import NUMBER
from callproof.pattern.matching.budget import Budget, OutOfBudget
from callproof.pattern.syntax import Field, Not, ResultClass, spell, variables_in
from callproof.yamlfile.diagnostics import Diagnostics
from callproof.yamlfile.document import MAX_NODES

_ADD_A_STEP = "add a step that must match: no `repeat` of 0, no empty option"

_AssertionPath = tuple[int, int, str]
"""Of an assertion: the number of its entry, that of the nested entry, and its key."""


class Vacuity:
    """Reviews each variant of one file. What is empty in only some of them earns a warning."""

    def __init__(self) -> None:
        self._feasibility = Feasibility(Budget(MAX_NODES))
        self._empty: list[dict[_AssertionPath, list[Flaw]]] = []

    def entries(self, entries: Sequence[Entry], readable: Sequence[bool]) -> tuple[Entry, ...]:
        """One variant's entries, with their warnings. Those with mistakes are left alone."""
        self._empty.append({})
        return tuple(
            self._entry(number, entry) if readable[number] else entry
            for number, entry in enumerate(entries)
        )

    def suppression(self, suppression: Suppression) -> Suppression:
        """One that silences nothing hides no fault, so it is never refused."""
        flaws = lone_flaws(suppression.pattern) if suppression.pattern else []
        return replace(suppression, warnings=_warnings("suppress", flaws))

    def refuse(self, diagnostics: Diagnostics) -> None:
        first, *others = self._empty
        for position, flaws in first.items():
            for flaw in flaws if all(position in other for other in others) else ():
                assert flaw.source
                diagnostics.add(flaw.source, flaw.problem, flaw.remedy)

    def _entry(self, number: int, entry: Entry) -> Entry:
        flaws: list[Flaw] = []
        try:
            for place, (member, review) in enumerate(_Review(self._feasibility).family(entry)):
                for key, empty, parts in review.assertions(member):
                    flaws += empty or parts
                    if empty and all(map(is_proven, empty)):
                        self._empty[-1][number, place, key] = empty
        except OutOfBudget:
            problem = "this is too intricate to tell whether it could fail"
            flaws.append(Flaw(problem, "use fewer `any_of`, or try --mutate", entry.source))
        return replace(entry, warnings=_warnings(entry.name, flaws))


@dataclass(frozen=True)
class _Review:
    """Reviews patterns and assertions for the stretches of one scope."""

    feasibility: Feasibility
    hosts: Hosts = ()
    closers: tuple[Pattern, ...] = ()
    """A stretch of `between` holds no call that would have closed it."""

    def family(self, entry: Entry) -> Iterator[tuple[Entry, "_Review"]]:
        """The entry and those nested in it, each with the review of the scope around it."""
        yield entry, self
        for nested in entry.nested:
            yield from self._within(entry).family(nested)

    def assertions(self, entry: Entry) -> Iterator[tuple[str, list[Flaw], Iterable[Flaw]]]:
        """For the scope and each assertion: its key, why it is empty, and its dead parts."""
        scope, inner = entry.scope, self._within(entry)
        # A premise is looked for in the whole process.
        anywhere = _Review(self.feasibility)
        flaw = anywhere._blocked(scope.given)
        yield "given", _so(flaw, "this premise is never met"), anywhere._in_premise(scope)
        for key, end in (("opens", scope.opener), ("closes", scope.closer)):
            if end:
                yield key, _so(self._flaw(end), f"this scope never {key}"), self.dead_parts(end)
        if entry.sequence:
            yield "sequence", inner._sequence(entry), inner._in_sequence(entry)
        if entry.never:
            parts = (flaw for it in entry.never for flaw in inner.dead_parts(it))
            yield "never", inner._never(entry.never), parts
        if entry.count:
            yield "count", inner._count(entry.count), inner._in_count(entry.count)
        if entry.ratio:
            parts = (
                flaw for it in (entry.ratio.of, entry.ratio.per) for flaw in inner.dead_parts(it)
            )
            yield "count", inner._ratio(entry.ratio), parts
        if entry.every:
            yield "every", inner._every(entry.every), inner._in_every(entry.every)

    def dead_parts(self, pattern: Pattern) -> Iterator[Flaw]:
        yield from self.feasibility.dead_parts(pattern, self.hosts)
        successes = replace(pattern, result=ResultClass.SUCCESS)
        if flaw := self._closing(pattern):
            yield flaw.so("this pattern matches no call")
        elif pattern.result is ResultClass.ANY and self._closing(successes):
            problem = "only a failed call could match, since any other ends the stretch"
            yield Flaw(problem, "name another call", pattern.source)

    def _within(self, entry: Entry) -> "_Review":
        scope = entry.scope
        if scope.kind == "inside" and scope.opener:
            return replace(self, hosts=(*self.hosts, scope.opener))
        return replace(self, closers=(*self.closers, scope.closer)) if scope.closer else self

    def _flaw(self, pattern: Pattern) -> Flaw | None:
        return of_conditions((self.feasibility.flaw(pattern, self.hosts), self._closing(pattern)))

    def _closing(self, pattern: Pattern) -> Flaw | None:
        feasibility, hosts = self.feasibility, self.hosts
        closes = any(feasibility.implies(pattern, closer, hosts) for closer in self.closers)
        if not closes or feasibility.flaw(pattern, hosts):
            return None
        return Flaw("such a call ends the stretch", "name another call", pattern.source)

    def _never(self, patterns: Sequence[Pattern]) -> list[Flaw]:
        flaws = [_so(self._flaw(pattern), "this `never` cannot fail") for pattern in patterns]
        return [flaw for (flaw,) in flaws] if all(flaws) else []

    def _count(self, count: Count) -> list[Flaw]:
        solver, value = self.feasibility.solver, _number(count)
        if is_proven(solver.flaw(replace(value, value=Not(count.value)), NUMBER)):
            problem = f"every count matches {spell(count.value)}"
            remedy = "for at least one call, write {min: 1}"
            return _so(Flaw(problem, remedy, value.source), "this `count` cannot fail")
        return _so(self._flaw(count.of), "this count is always 0") or _so(
            solver.flaw(value, NUMBER), "this `count` cannot hold"
        )

    def _ratio(self, ratio: Ratio) -> list[Flaw]:
        if flaw := of_conditions((self._flaw(ratio.of), self._flaw(ratio.per))):
            return _so(flaw, "one of these counts is always 0")
        of, per, bounds = ratio.of, ratio.per, ratio.bounds
        least = 1 if self.feasibility.implies(per, of, self.hosts) else 0
        most = 1 if self.feasibility.implies(of, per, self.hosts) else math.inf
        if not bounds.admit(least, most, lenient=False):
            return []
        problem = "each call that matches one of `of` and `per` matches the other"
        return _so(Flaw(problem, "narrow the bounds", ratio.source), "this `count` cannot fail")

    def _in_count(self, count: Count) -> Iterator[Flaw]:
        yield from self.dead_parts(count.of)
        yield from self.feasibility.solver.dead_parts(_number(count), NUMBER)

    def _every(self, every: Every) -> list[Flaw]:
        if flaw := of_conditions((self._flaw(every.of), self._flaw(every.must))):
            return _so(flaw, "this `every` cannot hold")
        if not self.feasibility.implies(every.of, every.must, self.hosts):
            return []
        remedy = "ask more in `is`, or use `sequence` to require a call"
        if every.of.result is ResultClass.SUCCESS:
            remedy += "; `of` takes failed calls too only with `result: any`"
        flaw = Flaw("each call that matches `of` matches `is`", remedy, every.must.source)
        return _so(flaw, "no call could break this `every`")

    def _in_every(self, every: Every) -> Iterator[Flaw]:
        yield from self.dead_parts(every.of)
        yield from self.dead_parts(every.must)
        names_result = not isinstance(every.must.result, ResultClass)
        if names_result and every.of.result is ResultClass.SUCCESS:
            problem = "`is` names a result, but `of` leaves out the calls that failed"
            yield Flaw(problem, "add `result: any` to `of`", every.of.source)

    def _sequence(self, entry: Entry) -> list[Flaw]:
        sequence = entry.sequence
        assert sequence
        if flaw := self._blocked(sequence.steps):
            return _so(flaw, "this `sequence` cannot hold")
        if sequence.exact or not self._idle(sequence.steps):
            return []
        if never := self._never(forbidden_in(sequence.steps)):
            return never
        return [Flaw("this sequence holds whatever the calls", _ADD_A_STEP, sequence.source)]

    def _in_sequence(self, entry: Entry) -> Iterator[Flaw]:
        sequence = entry.sequence
        assert sequence
        yield from self._in_steps(sequence.steps)
        for step in () if sequence.exact or obstacles_in(sequence.steps) else sequence.steps:
            if isinstance(step, Repeat) and self._idle([step]):
                problem = "this `repeat` checks nothing, since it may be 0 and calls may be skipped"
                yield Flaw(problem, "ask for {min: 1}, or add `exact: true`", step.source)

    def _in_premise(self, scope: Scope) -> Iterator[Flaw]:
        yield from self._in_steps(scope.given)
        binds = variables_of(scope.given)
        if scope.given and not (binds or forbidden_in(scope.given)) and self._idle(scope.given):
            yield Flaw("this premise is met whatever the calls", _ADD_A_STEP, scope.source)

    def _in_steps(self, steps: tuple[SequenceStep, ...]) -> Iterator[Flaw]:
        yield from (flaw for pattern in patterns_in(steps) for flaw in self.dead_parts(pattern))
        for step in steps_in(steps):
            if isinstance(step, Repeat):
                yield from self.feasibility.solver.dead_parts(_number(step), NUMBER)

    def _blocked(self, steps: Sequence[SequenceStep]) -> Flaw | None:
        """Why no calls match the steps."""
        return of_conditions(map(self._step_blocked, steps))

    def _step_blocked(self, step: SequenceStep) -> Flaw | None:
        solver = self.feasibility.solver
        match step:
            case Pattern():
                return self._flaw(step)
            case Next(pattern):
                return self._flaw(pattern)
            case AnyOrder(members):
                return self._blocked(members)
            case OneOf(options):
                return of_alternatives(map(self._blocked, options))
            case Repeat(times, body):
                rounds = None if solver.accepts(times, 0) else self._blocked(body)
                return of_conditions((solver.flaw(_number(step), NUMBER), rounds))
        return None

    def _idle(self, steps: Sequence[SequenceStep]) -> bool:
        """Whether the steps match without taking a call, in any stretch."""
        return all(map(self._step_idle, steps))

    def _step_idle(self, step: SequenceStep) -> bool:
        match step:
            case Never(patterns):
                return all(is_proven(self._flaw(pattern)) for pattern in patterns)
            case AnyOrder(members):
                return self._idle(members)
            case OneOf(options):
                # Another option may bind a variable for the other assertions.
                return () in options or (
                    not variables_of((step,)) and any(map(self._idle, options))
                )
            case Repeat(times):
                return not variables_in(times) and self.feasibility.solver.accepts(times, 0)
        return False


def _number(owner: Count | Repeat) -> Field:
    if isinstance(owner, Count):
        return Field("is", owner.value, owner.value_source)
    return Field("repeat", owner.times, owner.source)


def _so(flaw: Flaw | None, consequence: str) -> list[Flaw]:
    """The flaw, if there is one, with what follows from it."""
    return [flaw.so(consequence)] if flaw else []


def _warnings(check: str, flaws: Iterable[Flaw]) -> tuple[Finding, ...]:
    return tuple(
        dict.fromkeys(
            Finding(check, Severity.WARNING, str(flaw), source=flaw.source) for flaw in flaws
        )
    )
