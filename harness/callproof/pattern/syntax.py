"""What a pattern says, once it has been read and validated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from callproof.findings import Source
from callproof.pattern.catalog import CALLER, Shapes
from callproof.regex import Regex


@dataclass(frozen=True)
class Null:
    pass


@dataclass(frozen=True)
class Constant:
    """A scalar as typed. The value that it meets decides whether it is text or a number."""

    text: str
    number: int | float | None = None
    synonyms: frozenset[str] = frozenset()
    """For an enumerator, the other names of its value: a trace shows only one."""


@dataclass(frozen=True)
class Variable:
    name: str
    holds: Shapes = field(default=frozenset(), compare=False)
    """What it has been bound to. Empty where it may not be bound yet."""
    source: Source | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Items:
    items: tuple["Expected", ...]
    ordered: bool = True


@dataclass(frozen=True)
class Field:
    name: str
    value: "Expected"
    source: Source | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Not:
    value: "Expected"


@dataclass(frozen=True)
class AnyOf:
    options: tuple["Expected", ...]


@dataclass(frozen=True)
class AllOf:
    """The keys of one mapping."""

    parts: tuple["Expected", ...]


@dataclass(frozen=True)
class Limit:
    """`min` or `max`."""

    limit: Constant | Variable
    upper: bool


@dataclass(frozen=True)
class Matches:
    regex: Regex


@dataclass(frozen=True)
class Has:
    element: "Expected"
    at: "Expected | None" = None


@dataclass(frozen=True)
class Each:
    """`all`."""

    element: "Expected"


@dataclass(frozen=True)
class Length:
    value: "Expected"


Expected = (
    Null
    | Constant
    | Variable
    | Items
    | Field
    | Not
    | AnyOf
    | AllOf
    | Limit
    | Matches
    | Has
    | Each
    | Length
)


class ResultClass(StrEnum):
    SUCCESS = "success"
    ERROR = "error"
    INJECTED = "injected"
    UNFINISHED = "unfinished"
    ANY = "any"


@dataclass(frozen=True)
class Pattern:
    """Picks calls."""

    calls: tuple[str, ...]
    """Names, globs and `+roles`."""
    args: tuple[Field, ...] = ()
    result: ResultClass | Expected = ResultClass.SUCCESS
    thread: Expected | None = None
    inside: "Pattern | None" = None
    source: Source | None = field(default=None, compare=False)
    places: Mapping[str, Source] = field(default_factory=dict, compare=False)
    """Of each of its `calls`, and of the values of `result` and `thread`."""
    outside: "Pattern | None" = None

    @cached_property
    def variables(self) -> frozenset[str]:
        own = frozenset(name for value in self.values() for name in variables_in(value))
        return own.union(*(it.variables for it in self.ancestors))

    @property
    def ancestors(self) -> "list[Pattern]":
        """The patterns that speak of enclosing calls."""
        return [it for it in (self.inside, self.outside) if it]

    def values(self) -> Iterator[Expected]:
        yield from self.args
        if not isinstance(self.result, ResultClass):
            yield self.result
        if self.thread is not None:
            yield self.thread

    def __str__(self) -> str:
        text = " or ".join(self.calls)
        if args := [it for it in self.args if it.name != CALLER.name]:
            text += f"({', '.join(f'{arg.name}: {spell(arg.value)}' for arg in args)})"
        text += "".join(f" from {spell_caller(it.value)}" for it in self.args if it not in args)
        if self.result in (ResultClass.ERROR, ResultClass.INJECTED, ResultClass.UNFINISHED):
            text += f" -> {self.result}"
        elif not isinstance(self.result, ResultClass):
            text += f" -> {spell(self.result)}"
        if self.thread is not None:
            text += f" on thread {spell(self.thread)}"
        text += f" outside {self.outside}" if self.outside else ""
        return f"{text} inside {self.inside}" if self.inside else text


def walk(value: Expected) -> Iterator[Expected]:
    """A value and all that it is made of."""
    yield value
    match value:
        case Items(parts) | AnyOf(parts) | AllOf(parts):
            for part in parts:
                yield from walk(part)
        case Field(_, inner) | Not(inner) | Each(inner) | Length(inner) | Limit(inner):
            yield from walk(inner)
        case Has(element, at):
            yield from walk(element)
            yield from walk(at) if at else ()


def variables_in(value: Expected) -> list[str]:
    return [part.name for part in walk(value) if isinstance(part, Variable)]


def spell_caller(value: Expected) -> str:
    """As it was written, without the `has` that the reader adds."""

    def written(part: Expected) -> Expected:
        match part:
            case Has(name):
                return name
            case Not(inner):
                return Not(written(inner))
            case AnyOf(parts) | AllOf(parts):
                return type(part)(tuple(map(written, parts)))
        return part

    return spell(written(value))


def spell(value: Expected) -> str:
    """A value as YAML."""
    match value:
        case Null():
            return "null"
        case Constant(text):
            return text or '""'
        case Variable(name):
            return f"${name}"
        case Items(items, ordered):
            listed = f"[{', '.join(map(spell, items))}]"
            return listed if ordered else f"{{unordered: {listed}}}"
        case AllOf(parts):
            return f"{{{', '.join(spell(part)[1:-1] for part in parts)}}}"
        case Field(name, inner):
            return f"{{{name}: {spell(inner)}}}"
        case Not(inner):
            return f"{{not: {spell(inner)}}}"
        case AnyOf(options):
            return f"{{any_of: {spell(Items(options))}}}"
        case Limit(limit, upper):
            return f"{{{'max' if upper else 'min'}: {spell(limit)}}}"
        case Matches(regex):
            return f"{{matches: {regex.pattern}}}"
        case Has(element, at):
            return f"{{has: {spell(element)}{f', at: {spell(at)}' if at else ''}}}"
        case Each(element):
            return f"{{all: {spell(element)}}}"
        case Length(inner):
            return f"{{len: {spell(inner)}}}"
