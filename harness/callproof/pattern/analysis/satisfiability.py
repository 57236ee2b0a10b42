"""Whether any value of a type could match. It may overlook a contradiction, and invents none.

`any_of` and `not` are multiplied out to cases, each a set of terms that must hold and a set that
must not. For a scalar the matcher itself then tries a value from each interval that the terms
tell apart. Structs and lists are taken apart.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from callproof.pattern import catalog
from callproof.pattern.analysis.flaws import Flaw, of_alternatives, of_conditions
from callproof.pattern.analysis.variable_types import comparison_flaw, limit_flaw
from callproof.pattern.catalog import ANY, NUMBER, Shape, Shapes
from callproof.pattern.matching.budget import Budget
from callproof.pattern.matching.comparing import ValueMatcher, turning_points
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
    spell,
    variables_in,
)
from callproof.trace import UNRECORDED, Enumerator

T = TypeVar("T")

_NO_VALUE = Flaw("", "loosen its conditions")
"""Worded by the nearest field around it."""
_LONGEST_SPELLING = 80


@dataclass(frozen=True)
class _Case:
    hold: tuple[Expected, ...] = ()
    fail: tuple[Expected, ...] = ()

    @property
    def value(self) -> Expected:
        return AllOf((*self.hold, *map(Not, self.fail)))


class Solver:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._matcher = ValueMatcher(lenient=True, budget=budget)

    def flaw(self, field: Field, shapes: Shapes) -> Flaw | None:
        """Why no value of these shapes matches the field's."""
        flaw = self._flaw(field.value, shapes)
        if flaw is None or flaw.problem:
            return flaw
        text = spell(field.value)
        text = text if len(text) <= _LONGEST_SPELLING else "this"
        problem = f"no value of `{field.name}` matches {text}"
        return replace(flaw, problem=problem, source=field.source)

    def dead_parts(self, field: Field, shapes: Shapes) -> Iterator[Flaw]:
        """The options of `any_of`, and the values under `not` and `all`, that match nothing."""

        def within(value: Expected, shapes: Shapes) -> Iterator[Flaw]:
            return self.dead_parts(replace(field, value=value), shapes)

        def checked(value: Expected, shapes: Shapes) -> Iterable[Flaw]:
            flaw = self.flaw(replace(field, value=value), shapes)
            return [flaw] if flaw else within(value, shapes)

        match field.value:
            case AnyOf(options):
                yield from (flaw for option in options for flaw in checked(option, shapes))
            case Not(inner):
                yield from checked(inner, shapes)
            case Each(element):
                yield from checked(element, catalog.element_shapes(shapes))
            case AllOf(parts):
                yield from (flaw for part in parts for flaw in within(part, shapes))
            case Items(items):
                elements = catalog.element_shapes(shapes)
                yield from (flaw for item in items for flaw in within(item, elements))
            case Has(element):
                yield from within(element, catalog.element_shapes(shapes))
            case Length(inner):
                yield from within(inner, NUMBER)
            case Field(name) as inner:
                yield from self.dead_parts(inner, catalog.field_shapes(shapes).get(name, ANY))

    def accepts(self, value: Expected, actual: object) -> bool:
        """Whether `actual` matches for some values of the variables."""
        unknown = dict.fromkeys(variables_in(value), UNRECORDED)
        return bool(self._matcher.match(value, actual, unknown))

    def _flaw(self, value: Expected, shapes: Shapes) -> Flaw | None:
        ordered = sorted(shapes, key=lambda shape: (shape.kind, shape.type_name, shape.api))
        cases = self._cases(value)
        flaws = (self._case_flaw(case, shape) for case in cases for shape in ordered)
        return of_alternatives(flaws)

    def _cases(self, value: Expected) -> Iterator[_Case]:
        pending: list[tuple[list[Expected], list[Expected], list[Expected]]] = [([value], [], [])]
        while pending:
            terms, hold, fail = pending.pop()
            while terms:
                self._budget.spend()
                match term := terms.pop():
                    case AllOf(parts):
                        terms += reversed(parts)
                    case Not(AnyOf(options)):
                        terms += map(Not, options)
                    case Not(Not(inner)):
                        terms.append(inner)
                    case Not(AllOf(parts)):
                        terms.append(AnyOf(tuple(map(Not, parts))))
                    case AnyOf((first, *others)):
                        self._budget.spend(len(terms) + len(hold) + len(fail) + len(others))
                        if others:
                            pending.append(([*terms, AnyOf(tuple(others))], hold[:], fail[:]))
                        terms.append(first)
                    case Not(inner):
                        fail.append(inner)
                    case _:
                        hold.append(term)
            yield _Case(tuple(hold), tuple(fail))

    def _case_flaw(self, case: _Case, shape: Shape) -> Flaw | None:
        self._budget.spend(len(case.hold) + len(case.fail))
        if not set(case.hold).isdisjoint(case.fail):
            return _NO_VALUE
        if shape.nullable and self.accepts(case.value, None):
            return None
        return _NO_VALUE if Null() in case.hold else of_conditions(self._conditions(case, shape))

    def _conditions(self, case: _Case, shape: Shape) -> Iterator[Flaw | None]:
        """What a value that is not null would have to overcome."""
        limits = _terms(case.hold, Limit)
        yield from (comparison_flaw(it, shape) for it in _terms(case.hold, Variable))
        yield from (limit_flaw(it) for it in _terms((it.limit for it in limits), Variable))
        if shape.kind == "enum":
            yield self._enumerator_flaw(case, shape)
        elif shape.kind in ("int", "thread", "bool", "address", "handle"):
            yield self._try(case.value, _integers(case.value, shape))
        elif shape.kind == "text" and (texts := _terms(case.hold, Constant)):
            yield self._try(case.value, [texts[0].text])
        else:
            if limits:
                bounds = _Case(tuple(limits), tuple(_terms(case.fail, Limit)))
                yield self._try(bounds.value, _reals(bounds))
            yield from self._field_flaws(case, shape)
            yield from self._list_flaws(case, shape)

    def _try(self, value: Expected, samples: Iterable[object]) -> Flaw | None:
        return None if any(self.accepts(value, sample) for sample in samples) else _NO_VALUE

    def _enumerator_flaw(self, case: _Case, shape: Shape) -> Flaw | None:
        values, terms = shape.type.values, (*case.hold, *case.fail)
        names = {number: name for name, number in reversed(list(values.items()))}
        named = [values[it.text] for it in _terms(terms, Constant) if it.text in values]
        by_regex = names if _terms(terms, Matches) else ()
        numbers = [*named, *turning_points(case.value, {}), max(names, default=0) + 1, *by_regex]
        # A trace shows a value that the model lacks in hexadecimal.
        flaw = self._try(case.value, (Enumerator(names.get(n, hex(n)), n) for n in numbers))
        # Someone's own header may have more names.
        return replace(flaw, proven=False) if flaw and by_regex else flaw

    def _field_flaws(self, case: _Case, shape: Shape) -> Iterator[Flaw | None]:
        known = catalog.field_shapes(frozenset({shape}))
        for field in _terms(case.hold, Field):
            if field.name in known or shape.kind == "any":
                yield self.flaw(_joined(field, case), known.get(field.name, ANY))
            else:
                problem = f"{shape.type_name or 'this'} has no field `{field.name}`"
                yield Flaw(problem, "name the fields of one struct", field.source)

    def _list_flaws(self, case: _Case, shape: Shape) -> Iterator[Flaw | None]:
        hold, fail = case.hold, case.fail
        if shape.kind == "flags":
            # One name stands for the mask of just that bit.
            names = (it for it in _terms(hold, Constant) if it.number is None)
            hold += tuple(Items((name,)) for name in names)
        if shape.kind not in ("list", "flags", "bytes") and not _terms(hold, Has, Items, Each):
            return
        of_each = [it.element for it in _terms(hold, Each)]
        of_each += [Not(it.element) for it in _terms(fail, Has) if it.at is None]
        wanted = [it.element for it in _terms(hold, Has)]
        wanted += [Not(it.element) for it in _terms(fail, Each)]
        wanted += [item for it in _terms(hold, Items) for item in it.items]
        elements = catalog.element_shapes(frozenset({shape}))
        yield from (self._flaw(AllOf((element, *of_each)), elements) for element in wanted)
        yield from (self._flaw(it.at, NUMBER) for it in _terms(hold, Has) if it.at)

        length = [it.value for it in _terms(hold, Length)]
        length += [Not(it.value) for it in _terms(fail, Length)]
        length += [Constant("", len(it.items)) for it in _terms(hold, Items)]
        length += [Not(Constant("", 0))] if wanted or Items(()) in fail else []
        yield self._flaw(AllOf(tuple(length)), NUMBER)


def _terms(terms: Iterable[Expected], *kinds: type[T]) -> list[T]:
    return [term for term in terms if isinstance(term, kinds)]


def _joined(field: Field, case: _Case) -> Field:
    """The field, with all that the case asks of it."""
    hold, fail = (
        tuple(it.value for it in _terms(terms, Field) if it.name == field.name)
        for terms in (case.hold, case.fail)
    )
    return replace(field, value=_Case(hold, fail).value) if hold[1:] or fail else field


def _integers(value: Expected, shape: Shape) -> list[int]:
    possible = shape.integers
    points = (*turning_points(value, {}), possible[0], possible[-1])
    return [point for point in points if point in possible]


def _reals(bounds: _Case) -> Iterator[float]:
    yield 0
    limits = (it.limit for it in _terms((*bounds.hold, *bounds.fail), Limit))
    for bound in (it.number or 0 for it in _terms(limits, Constant)):
        yield from (bound, bound - 1, bound + 1)
        yield from (math.nextafter(bound, side) for side in (-math.inf, math.inf))
