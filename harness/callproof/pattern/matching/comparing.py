"""Compares one recorded value with what a pattern asks of it."""

import struct
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import assert_never

from callproof.objects import Object
from callproof.pattern.matching.bindings import Env, ThreadId, distinct, same
from callproof.pattern.matching.budget import Budget
from callproof.pattern.syntax import (
    AllOf,
    AnyOf,
    Constant,
    Each,
    Expected,
    Field,
    Has,
    Items,
    Length,
    Limit,
    Matches,
    Not,
    Null,
    Variable,
    variables_in,
    walk,
)
from callproof.symbols.kernels import KernelName
from callproof.trace import UNRECORDED, UNWRITTEN, Digest, Enumerator, Flags

_SINGLE = struct.Struct("<f")
_DOUBLE = struct.Struct("<d")
_LARGEST_SINGLE = 3.4e38


@dataclass(slots=True)
class ValueMatcher:
    """An unrecorded value matches in a lenient comparison, and not in a strict one.

    So a strict match proves a match, and a lenient mismatch proves a mismatch.
    """

    lenient: bool
    budget: Budget
    freeze: Callable[[object], Hashable] = lambda value: value
    on_unknown: Callable[[], None] = lambda: None
    may_be_reborn: Callable[[Object], bool] = lambda _: False
    negated: bool = False

    def match(self, value: Expected, actual: object, env: Env) -> list[Env]:
        """Each way to extend `env` so that `actual` matches."""
        self.budget.spend()
        if actual is UNWRITTEN:
            return []
        if actual is UNRECORDED:
            return self.unknown(value, env)
        match value:
            case Variable(name):
                return self._variable(name, actual, env)
            case Field(name, inner):
                fields = _fields(actual)
                return self.match(inner, fields[name], env) if name in fields else []
            case AllOf(parts):
                return self._each([(part, actual) for part in parts], env)
            case AnyOf(options):
                return distinct(found for o in options for found in self.match(o, actual, env))
            case Items() | Has() | Each():
                elements = _elements(actual)
                return [] if elements is None else self._list(value, elements, env)
            case Length(inner):
                sized = actual if isinstance(actual, str) else _elements(actual)
                return [] if sized is None else self.match(inner, len(sized), env)
            case Limit():
                return self._limit(value, _number(actual), env)
            case Not(inner):
                opposite = replace(self, lenient=not self.lenient, negated=True)
                holds = not opposite.match(inner, actual, env)
            case Null():
                holds = actual is None
            case Constant():
                holds = self._equals(value, actual)
            case Matches(regex):
                holds = isinstance(actual, str) and regex.search(actual)
            case _:
                assert_never(value)
        return [env] if holds else []

    def unknown(self, value: Expected, env: Env) -> list[Env]:
        self.on_unknown()
        return [{**dict.fromkeys(variables_in(value), UNRECORDED), **env}] if self.lenient else []

    def _variable(self, name: str, actual: object, env: Env) -> list[Env]:
        if actual is None:
            return []
        if name not in env:
            # Under `not`, a variable is unbound only while an index is being built.
            if self.negated:
                return self.unknown(Null(), env)
            return [{**env, name: self.freeze(actual)}]
        equal = same(env[name], self.freeze(actual), self.may_be_reborn)
        return self.unknown(Null(), env) if equal is None else [env] if equal else []

    def _equals(self, constant: Constant, actual: object) -> bool:
        number = constant.number
        if isinstance(actual, Enumerator) and number is None:
            return actual == constant.text or actual in constant.synonyms
        if isinstance(actual, KernelName):
            return actual.goes_by(constant.text)
        if isinstance(actual, str) and not isinstance(actual, Enumerator):
            return actual == constant.text
        if number is None:
            return (
                isinstance(actual, Flags) and len(actual) == 1 and self._equals(constant, *actual)
            )
        if isinstance(actual, bytes):
            return _holds_number(actual, number)
        if isinstance(actual, float):
            return actual in (number, _rounded(number))
        found = _number(actual)
        return found is not None and (bool(found) if isinstance(number, bool) else found) == number

    def _limit(self, value: Limit, number: float | None, env: Env) -> list[Env]:
        given = value.limit
        bound = given.number if isinstance(given, Constant) else env.get(given.name, UNRECORDED)
        if bound is UNRECORDED:
            return self.unknown(Null(), env)
        limit = _number(bound)
        if number is None or limit is None:
            return []
        return [env] if (number <= limit if value.upper else number >= limit) else []

    def _each(self, pairs: Sequence[tuple[Expected, object]], env: Env) -> list[Env]:
        envs = [env]
        for value, actual in pairs:
            envs = [found for so_far in envs for found in self.match(value, actual, so_far)]
            if not envs:
                break
            if len(envs) > 1:
                envs = distinct(envs)
        return envs

    def _list(self, value: Items | Has | Each, elements: Sequence[object], env: Env) -> list[Env]:
        match value:
            case Each(element):
                return self._each([(element, actual) for actual in elements], env)
            case Has(element, None):
                return distinct(found for e in elements for found in self.match(element, e, env))
            case Has(element, at):
                assert at
                pairs = ([(element, e), (at, index)] for index, e in enumerate(elements))
                return distinct(found for pair in pairs for found in self._each(pair, env))
        assert isinstance(value, Items)
        if len(value.items) != len(elements):
            return []
        if value.ordered:
            return self._each(list(zip(value.items, elements, strict=True)), env)
        return distinct(self._unordered(value.items, list(elements), env))

    def _unordered(self, items: Sequence[Expected], elements: list[object], env: Env) -> list[Env]:
        """Backtracks over the items that bind a variable; the rest are a bipartite matching."""
        found: list[Env] = []
        pending = [(list(items), elements, env)]
        while pending:
            items, elements, env = pending.pop()
            self.budget.spend(len(items))
            binder = next((i for i in items if not env.keys() >= set(variables_in(i))), None)
            if binder is None:
                fits = [[j for j, e in enumerate(elements) if self.match(i, e, env)] for i in items]
                found += [env] if _can_pair(fits, self.budget) else []
                continue
            others = list(items)
            others.remove(binder)
            for index, element in enumerate(elements):
                rest = elements[:index] + elements[index + 1 :]
                pending += [(others, rest, bound) for bound in self.match(binder, element, env)]
        return found


def match_count(value: Expected, count: int, env: Env, lenient: bool, budget: Budget) -> list[Env]:
    return ValueMatcher(lenient, budget).match(value, count, env)


def may_accept(value: Expected, count: int) -> bool:
    """Whether `count` matches for some values of the variables."""
    return bool(match_count(value, count, {}, True, Budget(0)))


def turning_points(value: Expected, env: Env) -> list[int]:
    """The integers at which matching `value` may change: 0, 2, 3, 4 for `{min: 3}`."""
    numbers = [part.number for part in walk(value) if isinstance(part, Constant)]
    numbers += [_number(env.get(name)) for name in variables_in(value)]
    return sorted({int(n) + step for n in numbers if n is not None for step in (-1, 0, 1)} | {0})


def _fields(actual: object) -> Mapping[str, object]:
    if isinstance(actual, Digest):
        return {"size": actual.size, "digest": actual.digest}
    return actual if isinstance(actual, dict) else {}


def _elements(actual: object) -> Sequence[object] | None:
    match actual:
        case None:
            return ()
        case list() | bytes() | Flags():
            return actual
    return None


def _number(actual: object) -> int | float | None:
    match actual:
        case int() | float():
            return actual
        case Enumerator() | Flags():
            return actual.value
        case ThreadId():
            return actual.tid
        case bytes() if 0 < len(actual) <= 8:
            return int.from_bytes(actual, "little")
    return None


def _rounded(number: float) -> float:
    """To single precision."""
    return _SINGLE.unpack(_SINGLE.pack(number))[0] if abs(number) < _LARGEST_SINGLE else number


def _holds_number(data: bytes, number: float) -> bool:
    if isinstance(number, int):
        return bool(data) and int.from_bytes(data, "little", signed=number < 0) == number
    if len(data) == _SINGLE.size:
        return bool(_SINGLE.unpack(data)[0] == _rounded(number))
    return len(data) == _DOUBLE.size and _DOUBLE.unpack(data)[0] == number


def _can_pair(fits: list[list[int]], budget: Budget) -> bool:
    """Whether each item can have an element of its own, by augmenting paths."""
    owner: dict[int, int] = {}
    held: dict[int, int] = {}
    for item in range(len(fits)):
        reached_from: dict[int, int] = {}
        queue, free = [item], None
        for current in queue:
            budget.spend()
            for element in fits[current]:
                if element not in reached_from:
                    reached_from[element] = current
                    if element in owner:
                        queue.append(owner[element])
                    else:
                        free = element
            if free is not None:
                break
        if free is None:
            return False
        while free is not None:
            taker = reached_from[free]
            owner[free], held[taker], free = taker, free, held.get(taker)
    return True
