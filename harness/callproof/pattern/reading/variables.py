"""Tracks variables' scopes, to refuse one that is used once, unbound or of two types."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from callproof.findings import Source
from callproof.pattern.catalog import Shapes
from callproof.pattern.syntax import Variable
from callproof.yamlfile.diagnostics import Diagnostics, suggest

T = TypeVar("T")
R = TypeVar("R")

_FORMS = {"list": "a list", "flags": "a bit mask", "struct": "a struct", "text": "text"}


@dataclass
class _Binding:
    source: Source
    forms: frozenset[str] | None
    reused: bool = False
    shapes: Shapes = frozenset()
    """Of the places that may bind it."""


class Variables:
    def __init__(self, diagnostics: Diagnostics, defined: Iterable[str]) -> None:
        self._diagnostics = diagnostics
        self._names = set(defined)
        self._visible: dict[str, _Binding] = {}
        self._certain: set[str] = set()
        """The variables bound on every path to here."""

    def use(self, name: str, source: Source, shapes: Shapes, reader: str = "") -> Variable:
        """`reader` is the operator, if any, under which the variable cannot be bound."""
        forms = _forms(shapes)
        if reader and name not in self._certain:
            problem = f"${name} is first bound under `{reader}`"
            self._diagnostics.add(source, problem, self._misspelt(name) or "bind it earlier")
        if binding := self._visible.get(name):
            binding.reused = True
            if forms and binding.forms and not forms & binding.forms:
                was, now = min(binding.forms), min(forms)
                problem = f"${name} is {was} on line {binding.source.line}, but this is {now}"
                remedy = f"one element of a list is [${name}] or {{has: ${name}}}"
                self._diagnostics.add(source, problem, remedy)
        else:
            binding = self._visible[name] = _Binding(source, forms, reused=bool(reader))
        if name in self._certain:
            return Variable(name, binding.shapes, source)
        binding.shapes |= shapes
        self._certain.add(name)
        self._names.add(name)
        return Variable(name, source=source)

    @contextmanager
    def local(self) -> Iterator[set[str]]:
        """A nested scope. The yielded set receives the variables that are local to it."""
        outer, certain, before = set(self._visible), set(self._certain), self._diagnostics.count
        fresh: set[str] = set()
        yield fresh
        fresh |= self._visible.keys() - outer
        # After another error, a second use may not have been read.
        sound = self._diagnostics.count == before
        for name in sorted(fresh):
            binding = self._visible.pop(name)
            if sound and not binding.reused:
                remedy = self._misspelt(name) or "for any value but null, write {not: null}"
                problem = f"${name} is used only once in its scope"
                self._diagnostics.add(binding.source, problem, remedy)
        self._certain = certain

    def alternatives(self, read: Callable[[T], R], options: Iterable[T]) -> tuple[R, ...]:
        """Read options of which only one will apply."""
        certain, results, outcomes = self._certain, [], []
        for option in options:
            self._certain = set(certain)
            results.append(read(option))
            outcomes.append(self._certain)
        self._certain = set.intersection(*outcomes) if outcomes else certain
        return tuple(results)

    @contextmanager
    def perhaps(self) -> Iterator[None]:
        """For a part that may not apply at all, as `all` to an empty list."""
        certain = set(self._certain)
        yield
        self._certain = certain

    def _misspelt(self, name: str) -> str:
        remedy = suggest(f"${name}", (f"${other}" for other in self._names - {name}))
        return remedy if len(name) > 2 and remedy.endswith("?") else ""


def _forms(shapes: Shapes) -> frozenset[str] | None:
    """None if the value could be anything."""
    if any(shape.kind == "any" for shape in shapes):
        return None
    return frozenset(_FORMS.get(shape.kind, "a single value") for shape in shapes)
