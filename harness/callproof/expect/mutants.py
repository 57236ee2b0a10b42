"""The changes that can be made to the calls of one stretch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from callproof.api import every_api
from callproof.api.model import Api, Function
from callproof.expect.scopes import Stretch
from callproof.pattern import Pattern, catalog
from callproof.pattern.bindings import Env, index_key
from callproof.pattern.matcher import Matcher
from callproof.pattern.syntax import (
    AllOf,
    AnyOf,
    Constant,
    Has,
    Items,
    Limit,
    Not,
    Null,
    Result,
    Value,
    Variable,
)
from callproof.trace import Trace

_MAX_FUNCTIONS = 3
_MAX_PLACES = 6
_STRANGER = 0x5A50
"""A value that no handle, address or size in a real trace has."""
_ERRORS = {"ur": 0x7FFFFFFE, "ze": 0x7FFFFFFE, "cl": -5}

Arguments = dict[str, int | Sequence[int]]


@dataclass(frozen=True)
class Mutant:
    description: str
    trace: Trace


class Mutator:
    def __init__(self, trace: Trace, stretch: Stretch, env: Env) -> None:
        self._trace = trace
        self._matcher = Matcher(trace)
        self._stretch = stretch
        self._window = stretch.window
        self._env = env

    def drops(self, *patterns: Pattern) -> Iterator[Mutant]:
        calls = sorted({call for pattern in patterns for call in self._calls(pattern)})
        for dropped in dict.fromkeys((tuple(calls[:1]), tuple(calls))) if calls else ():
            kept = sorted(set(range(len(self._trace))).difference(dropped))
            more = f" and {len(dropped) - 1} more" if dropped[1:] else ""
            yield from self._mutant(f"dropping {self._name(dropped[0])}{more}", kept)

    def repeats(self, pattern: Pattern, copies: int) -> Iterator[Mutant]:
        for call in self._calls(pattern)[:1]:
            place = int(self._matcher.timeline.nested_end[call])
            parent = int(self._trace.parent[call])
            yield from self._inserted(f"repeating {self._name(call)}", call, place, parent, copies)

    def moves(self, pattern: Pattern) -> Iterator[Mutant]:
        low = self._window.low
        for call in self._calls(pattern)[-1:]:
            if call > low:
                order = [*range(low), call, *range(low, call), *range(call + 1, len(self._trace))]
                parents = {low: self._stretch.opener} if self._stretch.kind == "inside" else {}
                yield from self._mutant(
                    f"moving {self._name(call)} forward", order, parents=parents
                )

    def alterations(self, pattern: Pattern, reference: Pattern) -> Iterator[Mutant]:
        """Change, in a call that matches `pattern`, what `reference` speaks of."""
        order = range(len(self._trace))
        for call in self._calls(pattern)[-1:]:
            traced = self._trace[call]
            for argument in reference.args:
                member = catalog.parameter(traced.function, argument.name)
                excluded = argument.value.value if isinstance(argument.value, Not) else None
                wrong = [self._example(excluded)] if excluded else []
                for value in [*wrong, _STRANGER, 0] if member else ():
                    if member and value is not None:
                        description = f"altering {member.name} of {self._name(call)}"
                        changes = {call: {member.name: value}}
                        yield from self._mutant(description, order, arguments=changes)
            if reference.result is not Result.ANY:
                status = {call: 0 if traced.failed else _ERRORS[traced.api]}
                yield from self._mutant(
                    f"flipping the result of {self._name(call)}", order, statuses=status
                )

    def plants(self, pattern: Pattern, copies: int = 1) -> Iterator[Mutant]:
        """A call that matches: a copy of a real one if there is any, else one made from nothing."""
        places = self._places(pattern)
        lane = self._stretch.lane._replace(thread=None)
        real = self._matcher.matching(pattern, self._env, lane, lenient=True)[:1].tolist()
        alike = self._matcher.matching(Pattern(pattern.calls, result=Result.ANY), {}, lane).tolist()
        donors = {self._trace[call].name: call for call in reversed(alike[:1000])}
        for call in [*real, *islice(donors.values(), _MAX_FUNCTIONS)]:
            traced = self._trace[call].traced
            changes = {} if call in real else self._changes(pattern, traced.api, traced.function)
            for place, parent in places:
                description = f"planting {traced.name}"
                yield from self._inserted(description, call, place, parent, copies, **changes)
        for api, function in islice(self._functions(pattern), _MAX_FUNCTIONS):
            changes = self._changes(pattern, api, function) | {"blanks": (api, function.name)}
            for place, parent in places:
                description, neighbour = f"planting {function.name}", self._neighbour(place)
                yield from self._inserted(description, neighbour, place, parent, copies, **changes)

    def _calls(self, pattern: Pattern) -> list[int]:
        ids = self._matcher.matching(pattern, self._stretch.env, self._window, lenient=True)
        return [int(call) for call in ids]

    def _name(self, call: int) -> str:
        return f"{self._trace[call].name} (call {call})"

    def _neighbour(self, place: int) -> int:
        """A call of the stretch's thread or process, for a planted call to stand in for."""
        lane = self._window._replace(low=0, high=len(self._trace))
        calls = self._matcher.matching(Pattern(("*",), result=Result.ANY), {}, lane)
        return int(calls[max(0, int(calls.searchsorted(place)) - 1)])

    def _places(self, pattern: Pattern) -> list[tuple[int, int | None]]:
        """Where to insert a call, and inside which other."""
        window, opener = self._window, self._stretch.opener
        parent = opener if self._stretch.kind == "inside" else None
        inner = range(window.low + 1, window.high)
        spread = inner[:: max(1, len(inner) // (_MAX_PLACES - 2))]
        places = [(place, parent) for place in (window.low, max(window.low, window.high))]
        places += [(place, None) for place in spread]
        hosts = self._calls(pattern.inside)[:1] if pattern.inside else []
        return list(dict.fromkeys([*((host + 1, host) for host in hosts), *places]))

    def _functions(self, pattern: Pattern) -> Iterator[tuple[Api, Function]]:
        release = self._trace.processes[self._window.process].ur_release
        for call in pattern.calls:
            for index, function in catalog.functions_named(call):
                api = every_api()[index]
                fits = all(catalog.parameter(function, argument.name) for argument in pattern.args)
                if fits and (api.name != "ur" or api.release == release):
                    yield api, function

    def _changes(self, pattern: Pattern, api: Api, function: Function) -> dict[str, Any]:
        """What makes a call of `function` match, as far as numbers can."""
        arguments: Arguments = {}
        for argument in pattern.args:
            member, value = (
                catalog.parameter(function, argument.name),
                self._example(argument.value),
            )
            if member and value is not None:
                arguments[member.name] = value
        changes: dict[str, Any] = {"arguments": arguments}
        if pattern.result is Result.ERROR:
            changes["statuses"] = _ERRORS[api.name]
        elif not isinstance(pattern.result, Result):
            status = self._example(pattern.result)
            changes["statuses"] = status if isinstance(status, int) else 0
        return changes

    def _example(self, value: Value) -> int | list[int] | None:
        """Numbers that match, if there are any to be had."""
        match value:
            case Null():
                return 0
            case Constant(text, number):
                return int(number) if number is not None else _enumerator(text)
            case Variable(name):
                key = index_key(self._env.get(name, _STRANGER))
                return key if isinstance(key, int) else None
            case Not():
                return _STRANGER
            case AnyOf((inner, *_)) | AllOf((inner, *_)) | Limit(inner):
                return self._example(inner)
            case Has(inner):
                return self._example(inner)
            case Items(items):
                numbers = [n for n in map(self._example, items) if isinstance(n, int)]
                return numbers if len(numbers) == len(items) else None
        return None

    def _inserted(
        self,
        description: str,
        call: int,
        place: int,
        parent: int | None,
        copies: int,
        **changes: Any,
    ) -> Iterator[Mutant]:
        order = [*range(place), *[call] * copies, *range(place, len(self._trace))]
        changes |= {} if parent is None else {"parents": parent}
        positions = range(place, place + copies)
        by_position = {key: dict.fromkeys(positions, value) for key, value in changes.items()}
        times = f" {copies} times" if copies > 1 else ""
        return self._mutant(description + times, order, **by_position)

    def _mutant(
        self, description: str, order: Sequence[int], **changes: Mapping[int, Any]
    ) -> Iterator[Mutant]:
        try:
            altered = self._trace.altered(order, **changes)
        except (ValueError, OverflowError):
            return  # the call has no room for such an argument
        yield Mutant(description, altered)


def _enumerator(name: str) -> int | None:
    type_ = catalog.enumerators().get(name)
    return type_.values[name] if type_ else None
