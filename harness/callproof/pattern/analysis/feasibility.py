"""Whether any call, of any known release, could match a pattern."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from callproof.api import every_api
from callproof.api.model import API_NAMES, RETURNED, Api, Function, Member
from callproof.api.semantics.level_zero import RUNS_CALLBACKS
from callproof.findings import Source
from callproof.pattern import catalog
from callproof.pattern.analysis.flaws import Flaw, is_proven, of_alternatives, of_conditions
from callproof.pattern.analysis.satisfiability import Solver
from callproof.pattern.catalog import THREAD, Shapes
from callproof.pattern.matching.budget import Budget, OutOfBudget
from callproof.pattern.syntax import (
    AllOf,
    AnyOf,
    Constant,
    Expected,
    Field,
    Not,
    Pattern,
    ResultClass,
)
from callproof.trace.layout import is_followed

Hosts = tuple[Pattern, ...]
"""The patterns of the `inside` scopes around a pattern."""

_ZERO = Constant("0", 0)


class Feasibility:
    """Its methods raise OutOfBudget. `release` is an index into `every_api()`."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.solver = Solver(budget)

    def flaw(self, pattern: Pattern, hosts: Hosts = ()) -> Flaw | None:
        """Why no call matches."""
        flaws = [of_alternatives(self._call_flaw(pattern, it, hosts) for it in pattern.calls)]
        if pattern.thread:
            flaws.append(self.solver.flaw(_field(pattern, "thread", pattern.thread), THREAD))
        if pattern.inside:
            flaws.append(self.flaw(pattern.inside))
        if pattern.outside and any(
            self.implies(host, pattern.outside) for host in _enclosing(pattern, hosts)
        ):
            problem = f"the call must be both inside and outside {pattern.outside}"
            flaws.append(Flaw(problem, "remove one of the two", pattern.outside.source))
        return of_conditions(flaws)

    def dead_parts(self, pattern: Pattern, hosts: Hosts = ()) -> Iterator[Flaw]:
        """The pattern if it matches nothing, else each of its parts that matches nothing."""
        if flaw := self.flaw(pattern, hosts):
            yield flaw.so("this pattern matches no call")
            return
        for call in pattern.calls:
            if flaw := self._call_flaw(pattern, call, hosts):
                yield replace(flaw.so(f"this {call} matches no call"), source=_place(pattern, call))
            else:
                yield from _passed_over(pattern, call)
        for argument in pattern.args:
            shapes = catalog.argument_shapes(pattern.calls, argument.name)
            yield from self.solver.dead_parts(argument, shapes)
        if not isinstance(pattern.result, ResultClass):
            result = _field(pattern, "result", pattern.result)
            yield from self.solver.dead_parts(result, catalog.result_shapes(pattern.calls))
        if pattern.thread:
            yield from self.solver.dead_parts(_field(pattern, "thread", pattern.thread), THREAD)
        if pattern.inside:
            yield from self.dead_parts(pattern.inside)
        if pattern.outside and (flaw := self._never_inside(pattern, pattern.outside)):
            yield flaw.so("this `outside` rules out no call")
        elif pattern.outside:
            yield from self.dead_parts(pattern.outside)

    def function_flaw(self, pattern: Pattern, release: int, function: Function) -> Flaw | None:
        """Why no call of this function has the arguments and the result."""
        self._budget.spend()
        return of_conditions(self._conditions(pattern, release, function))

    def implies(self, narrow: Pattern, wide: Pattern, hosts: Hosts = ()) -> bool:
        """Whether each call that matches `narrow` is sure to match `wide`."""
        if wide.thread and not self._entails([narrow.thread], wide.thread, THREAD):
            return False
        if wide.outside and not (
            (narrow.outside and self.implies(wide.outside, narrow.outside))
            or is_proven(self._never_inside(narrow, wide.outside))
        ):
            return False
        around = _enclosing(narrow, hosts)
        if wide.inside and not any(self.implies(host, wide.inside) for host in around):
            return False
        return all(
            self._function_implies(narrow, wide, release, function)
            or is_proven(self.function_flaw(narrow, release, function))
            for call in narrow.calls
            for release, function in catalog.functions_named(call)
        )

    def _never_inside(self, pattern: Pattern, host: Pattern) -> Flaw | None:
        flaw = self.flaw(Pattern(pattern.calls, result=ResultClass.ANY, inside=host))
        return flaw and replace(flaw, source=host.source)

    def _call_flaw(self, pattern: Pattern, call: str, hosts: Hosts) -> Flaw | None:
        names = tuple(argument.name for argument in pattern.args)
        # If none has the parameters, any one will do to say so.
        functions = catalog.functions_having(call, names) or catalog.functions_named(call)[:1]
        nesting = {
            api: of_conditions(_host_flaw(api, host.calls) for host in _enclosing(pattern, hosts))
            for api in API_NAMES
        }
        flaw = of_alternatives(
            of_conditions(
                (nesting[every_api()[release].name], self.function_flaw(pattern, release, function))
            )
            for release, function in functions
        )
        return flaw and replace(flaw, source=flaw.source or _place(pattern, call))

    def _conditions(
        self, pattern: Pattern, release: int, function: Function
    ) -> Iterator[Flaw | None]:
        statuses = catalog.status_shapes(release)
        result = _as_value(pattern.result, every_api()[release])
        if not isinstance(pattern.result, ResultClass):
            yield self.solver.flaw(_field(pattern, "result", pattern.result), statuses)
        if pattern.result is ResultClass.INJECTED and every_api()[release].name == "ur":
            remedy = "name the driver's call, or write `result: error`"
            yield Flaw("a failure cannot be injected into UR", remedy, pattern.places.get("result"))
        writes = pattern.result not in (ResultClass.UNFINISHED, ResultClass.INJECTED) and not (
            result and self._entails([result], Not(_ZERO), statuses)
        )
        for argument in pattern.args:
            if not (member := catalog.parameter(function, argument.name)):
                yield _lacking(pattern, function, argument.name)
                continue
            yield self.solver.flaw(argument, catalog.member_shapes(release, member))
            if not writes and not self._matches_unwritten(argument, member):
                problem = f"{argument.name} is an output, which only a call that succeeds writes"
                yield Flaw(problem, "remove it, or `result`", argument.source)

    def _matches_unwritten(self, argument: Field, member: Member) -> bool:
        if member.name == RETURNED:
            return False
        is_output = member.direction != "in" and is_followed(member)
        return not is_output or self.solver.accepts(argument.value, None)

    def _function_implies(
        self, narrow: Pattern, wide: Pattern, release: int, function: Function
    ) -> bool:
        self._budget.spend()
        if not catalog.is_named(function, wide.calls):
            return False
        for argument in wide.args:
            if not (member := catalog.parameter(function, argument.name)):
                return False
            known = (a.value for a in narrow.args if catalog.parameter(function, a.name) is member)
            if not self._entails(known, argument.value, catalog.member_shapes(release, member)):
                return False
        if wide.result in (ResultClass.ANY, narrow.result):
            return True
        given, wanted = (_as_value(it.result, every_api()[release]) for it in (narrow, wide))
        return bool(
            given and wanted and self._entails([given], wanted, catalog.status_shapes(release))
        )

    def _entails(self, known: Iterable[Expected | None], value: Expected, shapes: Shapes) -> bool:
        exception = AllOf((*filter(None, known), Not(value)))
        return is_proven(self.solver.flaw(Field("", exception), shapes))


def lone_flaws(pattern: Pattern) -> list[Flaw]:
    """The dead parts of a pattern that belongs to no entry."""
    try:
        return list(Feasibility(Budget(0)).dead_parts(pattern))
    except OutOfBudget:
        return []


def nesting_flaw(api: str, host_api: str, host: str) -> Flaw | None:
    """Why no call of `api` is made inside the function `host`."""
    if api == host_api == "ze" and not RUNS_CALLBACKS.fullmatch(host):
        problem = "a trace does not show what the driver does inside a Level Zero call"
        return Flaw(problem, "look inside the UR call, or use `after`", proven=False)
    if api != "ur" or host_api == "ur":
        return None
    remedy = "swap the two, since the driver's calls are made inside UR's"
    if host_api == "ze" and not RUNS_CALLBACKS.fullmatch(host):
        return Flaw("UR is never called inside Level Zero", remedy)
    # OpenCL may run an event's callback in any call.
    return Flaw("only a callback could call UR inside a driver's call", remedy, proven=False)


@lru_cache(maxsize=1024)
def _host_flaw(api: str, calls: tuple[str, ...]) -> Flaw | None:
    return of_alternatives(
        nesting_flaw(api, every_api()[release].name, function.name)
        for call in calls
        for release, function in catalog.functions_named(call)
    )


def _enclosing(pattern: Pattern, hosts: Hosts) -> Iterator[Pattern]:
    """The patterns that calls around this one must match."""
    for host in (pattern.inside, *hosts):
        while host:
            yield host
            host = host.inside


def _as_value(result: ResultClass | Expected, api: Api) -> Expected | None:
    """None for a class that takes in calls without a result."""
    if not isinstance(result, ResultClass):
        return result
    success = AnyOf(tuple(Constant(str(code), code) for code in (0, *api.answers)))
    if result is ResultClass.ERROR:
        return Not(success)
    return success if result is ResultClass.SUCCESS else None


def _lacking(pattern: Pattern, function: Function, name: str) -> Flaw:
    other = catalog.other_name(function, catalog.argument_shapes(pattern.calls, name))
    remedy = f"write `{name}|{other}`" if other else "give it a pattern of its own"
    return Flaw(f"{function.name} has no parameter `{name}`", remedy)


def _passed_over(pattern: Pattern, call: str) -> Iterator[Flaw]:
    """A glob or a role may cover functions that lack a parameter, unless they only rename it."""
    for argument in pattern.args:
        shapes = catalog.argument_shapes(pattern.calls, argument.name)
        if all(shape.kind != "struct" for shape in shapes):
            continue
        for _, function in catalog.functions_named(call):
            lacks = not catalog.parameter(function, argument.name)
            if lacks and catalog.other_name(function, shapes):
                flaw = _lacking(pattern, function, argument.name).so(f"{call} leaves it out")
                yield replace(flaw, source=_place(pattern, call))


def _field(pattern: Pattern, key: str, value: Expected) -> Field:
    return Field(key, value, _place(pattern, key))


def _place(pattern: Pattern, part: str) -> Source | None:
    return pattern.places.get(part, pattern.source)
