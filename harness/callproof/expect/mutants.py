"""The changes that can be made to the calls of one stretch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from callproof.api import every_api
from callproof.api.model import API_NAMES, Api, Function
from callproof.api.semantics import MemoryKind
from callproof.expect.examples import example
from callproof.expect.model import Next, PeakMemory
from callproof.expect.scopes import Stretch
from callproof.objects import Level
from callproof.pattern import Pattern, catalog
from callproof.pattern.analysis.feasibility import Feasibility, nesting_flaw
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.calls import Overrides
from callproof.pattern.matching.matcher import Matcher
from callproof.pattern.syntax import Field, Not, ResultClass
from callproof.trace import UNWRITTEN, Enumerator, Trace, TracedFunction, joined

_MAX_FUNCTIONS = 3
_MAX_PLACES = 6
_ERRORS = {"ur": 0x7FFFFFFE, "ze": 0x7FFFFFFE, "cl": -5}


@dataclass(frozen=True)
class Mutant:
    description: str
    trace: Trace
    overrides: Overrides


class Mutator:
    def __init__(self, trace: Trace, stretch: Stretch, env: Env) -> None:
        self._trace = trace
        self._matcher = Matcher(trace)
        self._stretch = stretch
        self._window = stretch.window
        self._env = env
        self._all = range(len(trace))
        self._feasibility = Feasibility(self._matcher.budget)

    def drops(self, *patterns: Pattern) -> Iterator[Mutant]:
        calls = sorted({call for pattern in patterns for call in self._calls(pattern)})
        for dropped in dict.fromkeys((tuple(calls[:1]), tuple(calls))) if calls else ():
            more = f" and {len(dropped) - 1} more" if dropped[1:] else ""
            kept = sorted(set(self._all).difference(dropped))
            yield self._mutant(f"dropping {self._name(dropped[0])}{more}", kept)

    def repeats(self, pattern: Pattern) -> Iterator[Mutant]:
        for call in self._calls(pattern)[:1]:
            place = self._trace.nested_end(call)
            order = [*self._all[:place], call, *self._all[place:]]
            parents = {place: int(self._trace.parent[call])}
            yield self._mutant(f"repeating {self._name(call)}", order, parents=parents)

    def moves(self, pattern: Pattern) -> Iterator[Mutant]:
        low, opener = self._window.low, self._stretch.opener
        for call in self._calls(pattern)[-1:]:
            if call > low:
                order = [*self._all[:low], call, *self._all[low:call], *self._all[call + 1 :]]
                parents = {low: opener} if self._stretch.kind == "inside" else {}
                yield self._mutant(f"moving {self._name(call)} forward", order, parents=parents)

    def alterations(self, pattern: Pattern, reference: Pattern) -> Iterator[Mutant]:
        """In a call that matches `pattern`, change the values that `reference` tests."""
        for call in self._calls(pattern)[-1:]:
            traced, name = self._trace[call], self._name(call)
            env = next(iter(self._matcher.match(pattern, call, self._env)), self._env)
            for argument in reference.args:
                member = catalog.parameter(traced.function, argument.name)
                wrong = example(Not(argument.value), env, self._matcher.budget)
                if member and wrong is not UNWRITTEN and self._can_differ(argument, reference):
                    overrides = {call: {member.name: wrong}}
                    yield self._mutant(f"altering {member.name} of {name}", self._all, overrides)
            if reference.result is not ResultClass.ANY:
                statuses = {call: 0 if traced.failed else _ERRORS[traced.api]}
                yield self._mutant(f"flipping the result of {name}", self._all, statuses=statuses)

    def plants(self, pattern: Pattern, copies: int = 1) -> Iterator[Mutant]:
        """Make up calls that match, and that a program could make in that place."""
        values = {a.name: example(a.value, self._env, self._matcher.budget) for a in pattern.args}
        places = {name: self._places(pattern, name) for name in API_NAMES}
        functions = (it for it in self._functions(pattern) if places[it[0].name])
        for api, function in islice(functions, _MAX_FUNCTIONS):
            members = ((catalog.parameter(function, name), it) for name, it in values.items())
            arguments = {member.name: value for member, value in members if member}
            for place, parent in places[api.name]:
                new = range(place, place + copies)
                yield self._mutant(
                    f"planting {function.name}{f' {copies} times' if copies > 1 else ''}",
                    [*self._all[:place], *[self._neighbour(place)] * copies, *self._all[place:]],
                    dict.fromkeys(new, arguments),
                    blanks=dict.fromkeys(new, (api, function.name)),
                    statuses=dict.fromkeys(new, self._status(pattern, api)),
                    injected=new if pattern.result is ResultClass.INJECTED else (),
                    parents={} if parent is None else dict.fromkeys(new, parent),
                )

    def intrusions(self, step: Next) -> Iterator[Mutant]:
        """Put a call of another function right before one that must come next."""
        functions = self._functions(step.among)
        others = (it for it in functions if not catalog.is_named(it[1], step.pattern.calls))
        for call, (api, function) in zip(self._calls(step.pattern)[-1:], others, strict=False):
            yield self._mutant(
                f"planting {function.name} before {self._name(call)}",
                [*self._all[:call], self._neighbour(call), *self._all[call:]],
                blanks={call: (api, function.name)},
                parents={call: int(self._trace.parent[call])},
            )

    def resizes(self, peak: PeakMemory) -> Iterator[Mutant]:
        """Make each allocation until the stretch ends too large, or else all as small as can be."""
        trace, high = self._trace, peak.bounds.high

        def allocates(traced: TracedFunction) -> bool:
            counts = traced.row.memory in (peak.kinds or tuple(MemoryKind))
            return counts and "size" in traced.row.uses and Level.of(traced.api.name) is peak.level

        within = range(self._window.high)
        calls = joined(trace.batches(allocates, process=self._window.process, within=within))
        calls = calls[~trace.failed[calls]].tolist()
        for chosen in [[it] for it in calls[::-1]] if high < math.inf else [calls] if calls else ():
            size = int(high) + 1 if high < math.inf else 1
            sizes = {it: {trace.row(it).uses["size"]: size} for it in chosen}
            more = f" and {len(chosen) - 1} more" if chosen[1:] else ""
            yield self._mutant(
                f"resizing {self._name(chosen[0])}{more}", self._all, arguments=sizes
            )

    def _can_differ(self, argument: Field, pattern: Pattern) -> bool:
        shapes = catalog.argument_shapes(pattern.calls, argument.name)
        return not self._feasibility.solver.flaw(Field(argument.name, Not(argument.value)), shapes)

    def _calls(self, pattern: Pattern) -> list[int]:
        ids = self._matcher.matching(pattern, self._stretch.env, self._window, lenient=True)
        return [int(call) for call in ids]

    def _name(self, call: int) -> str:
        return f"{self._trace[call].name} (call {call})"

    def _neighbour(self, place: int) -> int:
        """A call whose thread a planted one can take."""
        extent = self._window._replace(low=0, high=len(self._trace))
        calls = self._matcher.matching(Pattern(("*",), result=ResultClass.ANY), {}, extent)
        return int(calls[max(0, int(calls.searchsorted(place)) - 1)])

    def _places(self, pattern: Pattern, api: str) -> list[tuple[int, int | None]]:
        """Where to insert a call of this API, and inside which other."""
        low, high = self._window.low, max(self._window.low, self._window.high)
        parent = self._stretch.opener if self._stretch.kind == "inside" else None
        inner = range(low + 1, high)
        places = [(low, parent), (high, parent)]
        places += [(place, None) for place in inner[:: 1 + len(inner) // _MAX_PLACES]]
        hosts = self._calls(pattern.inside)[:1] if pattern.inside else []
        places = list(dict.fromkeys([*((host + 1, host) for host in hosts), *places]))
        return [place for place in places if self._can_host(api, *place)]

    def _can_host(self, api: str, place: int, parent: int | None) -> bool:
        trace = self._trace
        # Without a parent of its own, it gets that of the call before it or after it.
        beside = trace.parent[max(place - 1, 0) : place + 1].tolist()
        parents = beside if parent is None else [parent]
        hosts = (trace[host] for it in parents for host in trace.with_enclosing(it))
        return not any(nesting_flaw(api, host.api, host.name) for host in hosts)

    def _functions(self, pattern: Pattern) -> Iterator[tuple[Api, Function]]:
        release = self._trace.processes[self._window.process].ur_release
        known = any(api.release == release for api in every_api())
        for call in pattern.calls:
            for index, function in catalog.functions_named(call):
                api = every_api()[index]
                present = api.name != "ur" or api.release == release or not known
                if present and not self._feasibility.function_flaw(pattern, index, function):
                    yield api, function

    def _status(self, pattern: Pattern, api: Api) -> int:
        if isinstance(pattern.result, ResultClass):
            fails = pattern.result in (ResultClass.ERROR, ResultClass.INJECTED)
            return _ERRORS[api.name] if fails else 0
        result = example(pattern.result, self._env, self._matcher.budget)
        number = result.value if isinstance(result, Enumerator) else result
        return number if isinstance(number, int) else _ERRORS[api.name]

    def _mutant(
        self,
        description: str,
        order: Sequence[int],
        overrides: Overrides | None = None,
        **changes: Any,
    ) -> Mutant:
        return Mutant(description, self._trace.altered(order, **changes), overrides or {})
