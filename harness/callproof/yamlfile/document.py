"""YAML as a tree of text with positions. No scalar is interpreted here, so none is misread."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import yaml

from callproof.findings import Source
from callproof.yamlfile.diagnostics import Diagnostics

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_NODES = 100_000
"""After aliases are expanded."""

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STRING_TAG = "tag:yaml.org,2002:str"
_TOO_DEEP = (f"nested more than {MAX_DEPTH} deep", "flatten it")
_CURLY_QUOTES = ("\N{LEFT DOUBLE QUOTATION MARK}", "\N{LEFT SINGLE QUOTATION MARK}")
_INDENT = "check the indentation"
_HINTS = {
    "block scalar": "quote a value that starts with > or |",
    "alias": "quote a glob that starts with *",
    "mapping values": "check the indentation, and quote a value that contains ': '",
    "simple key": "follow each key with ':' and a space",
    "flow": "close each [ and {, and quote a value that contains one",
    "escape": "put text with backslashes in single quotes",
    "tab": "indent with spaces",
    "cannot start any token": "indent with spaces, and quote a value that starts with @, ` or %",
}


@dataclass(frozen=True)
class Scalar:
    source: Source
    text: str
    plain: bool = True
    """Written without quotes."""
    references: tuple[str, ...] = ()
    """Its `$names` that the matrix does not define."""

    @property
    def null(self) -> bool:
        return self.plain and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class List:
    source: Source
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Table:
    source: Source
    values: Mapping[str, "Node"] = field(default_factory=dict)
    keys: Mapping[str, Source] = field(default_factory=dict)

    def without_anchors(self) -> "Table":
        """For a file's top level, where keys that begin with `x-` only hold anchors."""
        keys = {key: source for key, source in self.keys.items() if not key.startswith("x-")}
        return Table(self.source, {key: self.values[key] for key in keys}, keys)


Node = Scalar | List | Table
Locate = Callable[[Source], Source]
"""From a place in some YAML to the one in the file that it was taken out of."""


def read(path: Path, diagnostics: Diagnostics) -> Node:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    return parse(decode(data, str(path), diagnostics), str(path), diagnostics)


def decode(data: bytes, path: str, diagnostics: Diagnostics) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, which YAML tells apart as JSON does."""
    if len(data) > MAX_BYTES:
        diagnostics.stop(
            Source(path, 1), f"the file is larger than {MAX_BYTES:,} bytes", "split it"
        )
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        diagnostics.stop(
            _end_of(before, path), "this is not Unicode text", "save the file as UTF-8"
        )


def parse(
    text: str, path: str, diagnostics: Diagnostics, locate: Locate = lambda place: place
) -> Node:
    composer = _Composer(text, path, diagnostics, locate)
    if unprintable := yaml.reader.Reader.NON_PRINTABLE.search(text):
        problem = f"YAML does not allow the character U+{ord(unprintable[0]):04X}"
        diagnostics.stop(locate(_end_of(text[: unprintable.start()], path)), problem, "remove it")
    try:
        return composer.document()
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, (error.context, error.problem)))
        where = composer.place(
            error.context_mark if "simple key" in problem else error.problem_mark
        )
        if "nesting depth" in problem:  # the scanner reads ahead, and has a limit of its own
            diagnostics.stop(where, *_TOO_DEEP)
        if "mapping values" in problem:
            where = composer.broken_key() or where
        hint = next((hint for clue, hint in _HINTS.items() if clue in problem), _INDENT)
        diagnostics.stop(where, f"this is not valid YAML: {problem}", hint)


def from_python(value: object, path: str, diagnostics: Diagnostics, depth: int = 0) -> Node:
    """The tree for mappings, lists and scalars that a Python caller gave in place of YAML."""
    source = Source(path, 1)
    if not isinstance(value, Mapping | list | tuple | str | PurePath | int | float | None):
        diagnostics.stop(
            source, f"{value!r} has no meaning here", "use text, numbers, lists and dicts"
        )
    if depth > MAX_DEPTH:
        diagnostics.stop(source, *_TOO_DEEP)
    match value:
        case Mapping():
            values = {
                str(k): from_python(v, path, diagnostics, depth + 1) for k, v in value.items()
            }
            return Table(source, values, dict.fromkeys(values, source))
        case list() | tuple():
            return List(source, tuple(from_python(v, path, diagnostics, depth + 1) for v in value))
        case str() | PurePath():
            return Scalar(source, str(value), plain=False)
    return Scalar(source, json.dumps(value))


def size_of(node: Node, limit: int) -> int:
    """The number of keys and values, counted no further than just past `limit`."""
    size, pending = 0, [node]
    while pending and size <= limit:
        match pending.pop():
            case List(_, items):
                pending.extend(items)
            case Table(_, values):
                pending.extend(values.values())
                size += len(values)
        size += 1
    return size


def _end_of(text: str, path: str) -> Source:
    return Source(path, text.count("\n") + 1, len(text) - text.rfind("\n"))


class _Composer:
    def __init__(self, text: str, path: str, diagnostics: Diagnostics, locate: Locate) -> None:
        self._path = path
        self._locate = locate
        self._lines = text.splitlines()
        self._diagnostics = diagnostics
        self._events: Iterator[yaml.Event] = yaml.parse(text, _Parser)
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        """Each anchor's node, with its size and height."""
        self._nodes = 0
        self._deepest = 0

    def place(self, mark: object) -> Source:
        line, column = getattr(mark, "line", 0), getattr(mark, "column", 0)
        text = self._lines[line] if line < len(self._lines) else ""
        return self._locate(Source(self._path, line + 1, column + 1, text))

    def broken_key(self) -> Source | None:
        """A key with a no-break space after it is text, and YAML stumbles only at the next key."""
        for number, text in enumerate(self._lines, 1):
            if column := text.partition("#")[0].find(":\N{NO-BREAK SPACE}") + 1:
                return self._locate(Source(self._path, number, column + 1, text))
        return None

    def document(self) -> Node:
        root: Node = Scalar(self._locate(Source(self._path, 1)), "")
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self._node(event, 0)
            if isinstance(root, Scalar) and root.null:
                root = node
            elif not (isinstance(node, Scalar) and node.null):
                self._diagnostics.add(
                    node.source, "a second YAML document", "give each its own file"
                )
        return root

    def _node(self, event: yaml.Event, depth: int) -> Node:
        source = self.place(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), source, depth)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        nodes, deepest, self._deepest = self._nodes, self._deepest, depth
        self._grow(source, 1, depth)
        if event.tag not in (None, _STRING_TAG):
            self._diagnostics.add(source, f"the tag {event.tag} has no meaning here", "remove it")
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = Scalar(source, event.value, plain=not event.style and not event.tag)
            if node.plain and node.text.startswith(_CURLY_QUOTES):
                self._diagnostics.add(
                    source, "curly quotes do not quote in YAML", "use straight ones"
                )
        elif isinstance(event, yaml.SequenceStartEvent):
            node = List(source, tuple(self._children(depth)))
        else:
            node = self._table(source, self._children(depth))
        if event.anchor:
            self._anchors[event.anchor] = node, self._nodes - nodes, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, name: str, source: Source, depth: int) -> Node:
        if name not in self._anchors:
            remedy = f"define &{name} earlier, or quote a glob that starts with *"
            self._diagnostics.stop(source, f"no complete anchor &{name} comes before this", remedy)
        node, size, height = self._anchors[name]
        self._grow(source, size, depth + height)
        return node

    def _grow(self, source: Source, nodes: int, depth: int) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self._diagnostics.stop(source, *_TOO_DEEP)
        if self._nodes > MAX_NODES:
            problem = f"more than {MAX_NODES:,} values once aliases are expanded"
            self._diagnostics.stop(source, problem, "split the file")

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _table(self, source: Source, children: Iterator[Node]) -> Table:
        values: dict[str, Node] = {}
        keys: dict[str, Source] = {}
        for key, value in zip(children, children, strict=True):
            if not isinstance(key, Scalar):
                self._diagnostics.add(key.source, "a key must be a word", "remove the brackets")
            elif key.text in values:
                remedy = f"it is also on line {keys[key.text].line}; keep one, or add an entry"
                self._diagnostics.add(key.source, f"duplicate key `{key.text}`", remedy)
            else:
                values[key.text], keys[key.text] = value, key.source
        if "<<" not in values:
            return Table(source, values, keys)
        merged, where = values.pop("<<"), keys.pop("<<")
        for base in merged.items if isinstance(merged, List) else (merged,):
            if not isinstance(base, Table):
                self._diagnostics.add(where, "only a mapping can be merged", "write `<<: *anchor`")
                continue
            # What is merged in comes first, as variables bind in the order written.
            inherited = {key: base.values[key] for key in base.values if key not in values}
            values, keys = inherited | values, {key: base.keys[key] for key in inherited} | keys
        return Table(source, values, keys)
