"""Reads an expected value, and checks it against the parameter's type."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from callproof.pattern import catalog
from callproof.pattern.catalog import ANY, DESCRIPTIONS, NUMBER, Shape, Shapes
from callproof.pattern.reading.variables import Variables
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
)
from callproof.yamlfile.document import List, Node, Scalar, Table
from callproof.yamlfile.reader import BOOLEANS, Reader, number_in, trap_in, variable_in

OPERATORS = ("not", "any_of", "min", "max", "matches", "has", "at", "all", "len", "unordered")

_ENUMERATOR = re.compile(r"(UR|ZE[A-Z]?|CL)_[A-Z0-9_]+")
_LISTS = ("list", "flags", "bytes", "any")
_NUMBERS = ("int", "thread", "float", "bool", "enum", "flags", "address", "handle", "bytes", "any")
_TEXTS = ("text", "enum", "any")


class ValueReader:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._diagnostics = reader.diagnostics
        self._negated = ""
        """The key under which no variable can be bound, if any."""
        self.variables = Variables(reader.diagnostics, reader.defined)

    def value(self, node: Node, shapes: Shapes, what: str) -> Expected:
        """`what` names the parameter or field, for messages."""
        if name := variable_in(node):
            return self.variables.use(name, node.source, shapes, self._negated)
        match node:
            case Scalar():
                return self._scalar(node, shapes, what)
            case List():
                ordered = not all(shape.kind == "flags" for shape in shapes)
                return self._items(node, shapes, what, ordered)
        if not node.values:
            self._diagnostics.add(node.source, "an empty mapping checks nothing", "remove it")
        parts = tuple(self._parts(node, shapes, what))
        self._check_range(node, parts)
        return parts[0] if len(parts) == 1 else AllOf(parts)

    def _scalar(self, node: Scalar, shapes: Shapes, what: str) -> Expected:
        if node.null:
            nullable = any(shape.nullable for shape in shapes)
            if not node.text:
                remedy = "give one; a null pointer is written null" if nullable else "give one"
                self._diagnostics.add(node.source, f"{what} has no value", remedy)
            elif not nullable:
                self._mismatch(node, shapes, what, "null")
            return Null()
        before = self._diagnostics.count
        text = self._reader.prose(node) if _has(shapes, "text") else self._reader.text(node)
        constant = Constant(
            text, BOOLEANS.get(text.lower(), number_in(text)), _synonyms(text, shapes)
        )
        if self._diagnostics.count == before and not any(_fits(s, constant, node) for s in shapes):
            self._refuse(node, constant, shapes, what)
        return constant

    def _refuse(self, node: Scalar, constant: Constant, shapes: Shapes, what: str) -> None:
        named = [shape for shape in shapes if shape.kind in ("enum", "flags")]
        if remedy := trap_in(node.text):
            self._diagnostics.add(node.source, f"`{node.text}` is ambiguous in YAML", remedy)
        elif constant.number is None and (named or _has(shapes, "any")):
            names = [name for shape in named for name in shape.type.values]
            known = names or catalog.enumerators()
            self._diagnostics.unknown(node.source, f"enumerator of {what}", node.text, known)
        elif type(constant.number) is int and _has(shapes, "int"):
            problem = f"{node.text} is out of the range of {what}"
            self._diagnostics.add(node.source, problem, "write the largest as 0xff...f")
        else:
            self._mismatch(node, shapes, what, f"`{node.text}`")

    def _items(self, node: Node, shapes: Shapes, what: str, ordered: bool) -> Expected:
        elements = self._elements(node, shapes, what, "a list")
        items = self._reader.items(node, may_be_empty=True)
        return Items(tuple(self.value(item, elements, what) for item in items), ordered)

    def _parts(self, table: Table, shapes: Shapes, what: str) -> Iterator[Expected]:
        structs = shapes | catalog.answer_structs() if _has(shapes, "any") else shapes
        fields = catalog.field_shapes(structs)
        for key, node in table.values.items():
            # A struct's own `min` or `max` hides the operator.
            if key in fields and (key not in OPERATORS or key in catalog.field_shapes(shapes)):
                yield Field(key, self.value(node, fields[key], key), node.source)
            elif key == "at":
                if "has" not in table.values:
                    self._diagnostics.add(table.keys[key], "`at` goes with `has`", "add `has`")
            elif key in OPERATORS:
                yield self._operator(key, table, shapes, what)
            elif key in catalog.field_shapes(catalog.element_shapes(shapes)):
                self._mismatch(table, shapes, what, "a struct")
            elif fields:
                known = [*fields, *OPERATORS]
                self._diagnostics.unknown(table.keys[key], f"field of {what}", key, known)
            else:
                self._diagnostics.unknown(table.keys[key], "operator", key, OPERATORS)

    def _operator(self, key: str, table: Table, shapes: Shapes, what: str) -> Expected:
        node, use = table.values[key], f"something for `{key}`"
        match key:
            case "not":
                with self._negation():
                    return Not(self.value(node, shapes, what))
            case "any_of":
                options = self._reader.items(node)
                return AnyOf(
                    self.variables.alternatives(lambda o: self.value(o, shapes, what), options)
                )
            case "min" | "max":
                if not _has(shapes, *_NUMBERS):
                    self._mismatch(table, shapes, what, "a number")
                return Limit(self._limit(node, key), upper=key == "max")
            case "matches":
                if not _has(shapes, *_TEXTS):
                    self._mismatch(table, shapes, what, "text")
                return Matches(self._reader.regex(node))
            case "has":
                element = self.value(node, self._elements(table, shapes, what, use), what)
                at = table.values.get("at")
                return Has(element, self.value(at, NUMBER, "at") if at else None)
            case "all":
                with self.variables.perhaps():
                    return Each(self.value(node, self._elements(table, shapes, what, use), what))
            case "len":
                if not _has(shapes, "text", *_LISTS):
                    self._mismatch(table, shapes, what, use)
                return Length(self.value(node, NUMBER, "len"))
        return self._items(node, shapes, what, ordered=False)

    def _limit(self, node: Node, key: str) -> Constant | Variable:
        if name := variable_in(node):
            return self.variables.use(name, node.source, NUMBER, key)
        return Constant(self._reader.prose(node), self._reader.number(node))

    def _check_range(self, table: Table, parts: tuple[Expected, ...]) -> None:
        limits = {
            part.upper: part.limit.number
            for part in parts
            if isinstance(part, Limit) and isinstance(part.limit, Constant)
        }
        low, high = limits.get(False), limits.get(True)
        if low is not None and high is not None and low > high:
            self._diagnostics.add(table.source, "`min` is above `max`", "swap them")

    @contextmanager
    def _negation(self, key: str = "not") -> Iterator[None]:
        outer, self._negated = self._negated, key
        yield
        self._negated = outer

    def _elements(self, node: Node, shapes: Shapes, what: str, use: str) -> Shapes:
        if not _has(shapes, *_LISTS):
            self._mismatch(node, shapes, what, use)
        return ANY if _has(shapes, "any") else catalog.element_shapes(shapes)

    def _mismatch(self, node: Node, shapes: Shapes, what: str, given: str) -> None:
        description, remedy = DESCRIPTIONS[min(shape.kind for shape in shapes)]
        self._diagnostics.add(node.source, f"{what} is {description}, not {given}", remedy)


def _has(shapes: Shapes, *kinds: str) -> bool:
    return any(shape.kind in kinds for shape in shapes)


def _synonyms(name: str, shapes: Shapes) -> frozenset[str]:
    types = [shape.type for shape in shapes if shape.kind in ("enum", "flags")]
    if _has(shapes, "any") and _ENUMERATOR.fullmatch(name) and name in catalog.enumerators():
        types.append(catalog.enumerators()[name])
    return frozenset(
        other
        for type_ in types
        for other, value in type_.values.items()
        if value == type_.values.get(name) and other != name
    )


def _fits(shape: Shape, constant: Constant, node: Scalar) -> bool:
    number = constant.number
    match shape.kind:
        case "text":
            return True
        case "any" if _ENUMERATOR.fullmatch(constant.text):
            return not node.plain or constant.text in catalog.enumerators()
        case "any":
            return not (node.plain and trap_in(constant.text))
        case "enum" | "flags":
            return constant.text in shape.type.values or isinstance(number, int)
        case "float" | "bytes":
            return number is not None
        case "bool":
            return number in (0, 1)
        case "handle" | "address":
            return type(number) is int and number in shape.integers
        case "int" | "thread" if isinstance(number, bool):
            return bool(shape.type_name)  # a C integer may be a boolean, but a count may not
        case "int" | "thread" if isinstance(number, int):
            return number in shape.integers
    return False
