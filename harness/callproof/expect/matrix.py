"""Reads `matrix` and spells out its combinations."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from callproof.errors import CallproofError
from callproof.expect.requirement_reader import read_device
from callproof.options import ADAPTERS, parse_schedule
from callproof.yamlfile.document import List, Node, Scalar, Table
from callproof.yamlfile.reader import NAME, Reader

STACK_AXES: dict[str, Callable[[Reader, Node], str]] = {
    "runtime": Reader.word,
    "adapter": lambda reader, node: reader.choice(node, "adapter", ADAPTERS),
    "device": lambda reader, node: read_device(reader, node, "auto"),
}
"""The options of a `Request` that can be axes, and how to read a value of each."""
SCHEDULE = "schedule"
"""This axis is one too, but also defines its variable, as it did in release 0.1.0."""
MAX_COMBINATIONS = 256


@dataclass(frozen=True)
class Combination:
    name: str
    values: dict[str, Node]
    """By axis, or by key of a row."""

    @property
    def variables(self) -> dict[str, Node]:
        return {name: node for name, node in self.values.items() if name not in STACK_AXES}


def read_matrix(reader: Reader, node: Node | None) -> list[Combination]:
    if node is None:
        return [Combination("", {})]
    if not isinstance(node, Table):
        reader.diagnostics.stop(node.source, "`matrix` must be a mapping", "write AXIS: [VALUE...]")
    axes = [list(_rows(reader, axis, node)) for axis in node.values]
    if not all(axes):
        reader.diagnostics.raise_any()  # without rows, every use of a variable would seem wrong too
    if math.prod(map(len, axes)) > MAX_COMBINATIONS:
        problem = f"the matrix has more than {MAX_COMBINATIONS} combinations"
        reader.diagnostics.stop(node.source, problem, "split the file")
    defined: set[str] = set()
    for rows, source in zip(axes, node.keys.values(), strict=True):
        for name in {name for row in rows for name in row.values}:
            if name in defined:
                reader.diagnostics.add(source, f"two axes define `{name}`", "rename one")
            defined.add(name)
    return [
        Combination(
            ",".join(row.name for row in rows),
            {name: value for row in rows for name, value in row.values.items()},
        )
        for rows in itertools.product(*axes)
    ]


def read_schedule(reader: Reader, node: Node, is_used: bool) -> str | None:
    """None if the file uses `$schedule`, and means something else by it."""
    try:
        return parse_schedule(_spell(node))
    except CallproofError as error:
        if not is_used:
            reader.diagnostics.add(node.source, error.cause, error.remedy)
        return None


def _rows(reader: Reader, axis: str, matrix: Table) -> Iterator[Combination]:
    first, names = None, set()
    for item in reader.items(matrix.values[axis]):
        if isinstance(item, Table) and axis not in STACK_AXES:
            values = dict(item.values)
            label = values.pop("name", None)
            sources = item.keys
        else:
            values, label, sources = {axis: item}, None, matrix.keys
        for name in values:
            if not NAME.fullmatch(name):
                remedy = "use letters, digits and _"
                reader.diagnostics.add(sources[name], f"`{name}` cannot name a variable", remedy)
        row = Combination(reader.word(label) if label else _label(values), values)
        first = first or row
        if row.variables.keys() != first.variables.keys():
            remedy = f"the first has {', '.join(first.variables) or 'none'}; a value may be null"
            reader.diagnostics.add(
                item.source, "this row defines other variables than the first", remedy
            )
        elif row.name in names:
            reader.diagnostics.add(
                item.source, f"`{row.name}` is in the matrix twice", "remove one"
            )
        else:
            names.add(row.name)
            yield row


def _label(values: dict[str, Node]) -> str:
    return ",".join(
        _spell(value) if name in STACK_AXES else f"{name}={_spell(value)}"
        for name, value in values.items()
    )


def _spell(node: Node) -> str:
    match node:
        case Scalar():
            return "null" if node.null else node.text
        case List(_, items):
            return "+".join(map(_spell, items))
    return f"({_label(dict(node.values))})"
