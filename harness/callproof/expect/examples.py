"""Makes up a value that matches, for a call that is planted or altered."""

from collections.abc import Iterator

from callproof.objects import Object
from callproof.pattern import catalog
from callproof.pattern.matching.bindings import Env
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
    Variable,
    variables_in,
    walk,
)
from callproof.trace import UNWRITTEN, Enumerator, Handle

_ARBITRARY = 0x5A50
_MAX_LENGTH = 1000


def example(value: Expected, env: Env, budget: Budget) -> object:
    """UNWRITTEN, which matches nothing, if none of the guesses matches."""
    # An unbound variable gets the same arbitrary value everywhere.
    bound = {**dict.fromkeys(variables_in(value), _ARBITRARY), **env}
    comparison = ValueMatcher(lenient=False, budget=budget)
    guesses = _guesses(value, bound, budget)
    return next((guess for guess in guesses if comparison.match(value, guess, bound)), UNWRITTEN)


def _guesses(value: Expected, env: Env, budget: Budget) -> Iterator[object]:
    def one(part: Expected) -> object:
        return example(part, env, budget)

    match value:
        case Constant(text, None) if type_ := catalog.enumerators().get(text):
            yield Enumerator(text, type_.values[text])
        case Constant(text, number):
            yield text if number is None else number
        case Variable(name):
            yield _as_recorded(env[name])
        case Matches(regex):
            yield regex.pattern.strip("^$").replace("\\", "")
        case Field(name, inner):
            yield {name: one(inner)}
        case Items(items):
            yield [one(item) for item in items]
        case Has(element, at):
            index = one(at) if at else 0
            yield [one(element)] * (min(index, _MAX_LENGTH) + 1 if isinstance(index, int) else 1)
        case Each(element):
            yield [one(element)]
        case Length(inner) if isinstance(length := one(inner), int):
            yield [_ARBITRARY] * min(length, _MAX_LENGTH)
        case AnyOf(parts) | AllOf(parts):
            yield {part.name: one(part.value) for part in parts if isinstance(part, Field)}
            yield from map(one, parts)
        case Not(Not(inner)):
            yield one(inner)
        case Not(Field(name, inner)):
            yield {name: one(Not(inner))}
    if any(isinstance(part, Limit) for part in walk(value)):
        yield from (point for point in turning_points(value, env) if point >= 0)
    yield from (_ARBITRARY, _ARBITRARY + 1, None, [_ARBITRARY])


def _as_recorded(bound: object) -> object:
    """An altered trace numbers its objects anew, so give it the raw handle."""
    return Handle(bound.handle, bound.type) if isinstance(bound, Object) else bound
