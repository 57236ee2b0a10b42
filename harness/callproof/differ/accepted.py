"""A file of changes that someone has reviewed, each with a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self, get_args

from callproof.differ.difference import Acceptance, Altered, Change, Cost, Edit, Trend, Unit
from callproof.differ.thresholds import amount_in
from callproof.errors import explained
from callproof.pattern import Regex
from callproof.yamlfile import document
from callproof.yamlfile.diagnostics import Diagnostics
from callproof.yamlfile.document import Node, Table
from callproof.yamlfile.reader import Reader

_EDITS = ("added", "removed", "changed")
_KINDS = {"calls": (*_EDITS, "in", "arguments"), "cost": ("cost", "up_to"), "output": ("output",)}
_KEYS = (*(key for keys in _KINDS.values() for key in keys), "reason")
_WHAT = "an accepted change"


@dataclass(frozen=True)
class _AcceptedEntry:
    """Names are globs."""

    acceptance: Acceptance
    edits: tuple[tuple[str, str], ...] = ()
    """A kind of edit, and a function."""
    inside: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    costs: tuple[str, ...] = ()
    up_to: str = ""
    output: Regex | None = None

    def covers(self, edit: Edit, outermost: str, argument: str | None) -> bool:
        return (
            any(kind == edit.kind and _matches(edit.function, [it]) for kind, it in self.edits)
            and _matches(outermost, self.inside or ["*"])
            and (argument is None or _matches(argument, self.arguments or ["*"]))
        )


@dataclass(frozen=True)
class AcceptedChanges:
    entries: tuple[_AcceptedEntry, ...] = ()

    @classmethod
    def load(cls, path: Path) -> Self:
        diagnostics = Diagnostics()
        with explained(f"cannot read {path}", "check the path"):
            root = document.read(path, diagnostics)
        reader = Reader(diagnostics, {})
        if not isinstance(root, Table):
            diagnostics.stop(
                root.source, "the file must be a mapping", "list the changes under `accept:`"
            )
        table = reader.table(root.without_anchors(), ("accept",), "the file")
        listed = reader.required(table, "accept", "the file")
        entries = [_entry(reader, it) for it in reader.items(listed, True)] if listed else []
        diagnostics.raise_any()
        return cls(tuple(entries))

    @property
    def acceptances(self) -> list[Acceptance]:
        return [it.acceptance for it in self.entries]

    def rest_of(self, change: Change) -> tuple[Change | None, list[Acceptance]]:
        """Without what is accepted of it, and the entries that accept that."""
        used: list[Acceptance] = []

        def is_accepted(edit: Edit, argument: str | None) -> bool:
            found = [
                it.acceptance for it in self.entries if it.covers(edit, change.function, argument)
            ]
            used.extend(found)
            return bool(found)

        edits = []
        for edit in change.edits:
            if edit.kind != "changed" or not edit.values:
                edits += [] if is_accepted(edit, None) else [edit]
            elif values := tuple(it for it in edit.values if not is_accepted(edit, it.name)):
                edits.append(replace(edit, values=values))
        own, *_ = change.edits
        # The calls inside one that came or went do so with it.
        is_lone = own.kind != "changed" and own.function == change.function
        if not edits or (is_lone and own not in edits):
            return None, used
        return replace(change, edits=tuple(edits)), used

    def cost(self, cost: Cost) -> Cost:
        return (
            replace(cost, trend=Trend.ACCEPTED)
            if cost.trend is Trend.GREW and self.of_cost(cost)
            else cost
        )

    def of_cost(self, cost: Cost) -> list[Acceptance]:
        return [
            it.acceptance
            for it in self.entries
            if _matches(cost.name, it.costs)
            and (not it.up_to or cost.after <= (amount_in(it.up_to, cost.unit) or 0))
        ]

    def of_line(self, line: Altered) -> list[Acceptance]:
        """By what it is now, or by what it was if it is gone."""
        text = (line.before if line.after is None else line.after) or ""
        return [it.acceptance for it in self.entries if it.output and it.output.search(text)]


def _matches(name: str, globs: Sequence[str]) -> bool:
    """Names of kernels and arguments have brackets, so those are only text."""
    return any(fnmatchcase(name, it.replace("[", "[[]")) for it in globs)


def _entry(reader: Reader, node: Node) -> _AcceptedEntry:
    table = reader.table(node, _KEYS, _WHAT)
    parts, add = table.values, reader.diagnostics.add

    def words(key: str) -> tuple[str, ...]:
        items = reader.items(parts[key]) if key in parts else ()
        return tuple(" ".join(reader.word(it).split()) for it in items)

    if not isinstance(node, Table):
        return _AcceptedEntry(Acceptance(node.source, ""))
    kinds = [kind for kind, keys in _KINDS.items() if not parts.keys().isdisjoint(keys)]
    if len(kinds) > 1:
        add(node.source, f"this is about both {kinds[0]} and {kinds[1]}", "give each its own item")
    elif parts.keys().isdisjoint((*_EDITS, "cost", "output")) and len(parts) == len(table.keys):
        add(node.source, "this names no change", f"add one of {', '.join(_EDITS)}, cost, output")
    elif "arguments" in parts and "changed" not in parts:
        add(table.keys["arguments"], "`arguments` goes only with `changed`", "remove it")
    up_to = reader.word(parts["up_to"]) if "up_to" in parts else ""
    if up_to and all(amount_in(up_to, unit) is None for unit in get_args(Unit)):
        add(parts["up_to"].source, f"`{up_to}` is not an amount", "write it as 1.5s, 300M or 600")
    return _AcceptedEntry(
        Acceptance(node.source, reader.sentence(reader.required(table, "reason", _WHAT))),
        tuple((kind, function) for kind in _EDITS for function in words(kind)),
        words("in"),
        words("arguments"),
        words("cost"),
        up_to,
        reader.regex(parts["output"]) if "output" in parts else None,
    )
