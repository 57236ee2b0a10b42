"""Takes keys, lists and scalars out of a document, noting each mistake and reading on."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from callproof.regex import Regex
from callproof.yamlfile.diagnostics import Diagnostics
from callproof.yamlfile.document import List, Node, Scalar, Table

NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
BOOLEANS = {"true": True, "false": False}

_REFERENCE = re.compile(rf"(\$?)\$(?:({NAME.pattern})|\{{({NAME.pattern})\}})", re.ASCII)
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f_]+|0o[0-7_]+|0b[01_]+|0|[1-9][0-9_]*)", re.IGNORECASE)
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")
_MAX_DIGITS = 100
_MAX_TEXT = 1_000_000


def number_in(text: str) -> int | float | None:
    """None for `010` too, which YAML 1.1 reads as eight and YAML 1.2 as ten."""
    try:
        if len(text) <= _MAX_DIGITS and _INTEGER.fullmatch(text):
            return int(text, 0)
        return float(text) if _DECIMAL.fullmatch(text) and math.isfinite(float(text)) else None
    except ValueError:
        return None


def trap_in(text: str) -> str | None:
    """What to write in place of a scalar on which the versions of YAML disagree."""
    if _LEADING_ZERO.fullmatch(text):
        return "drop the leading zero, or write octal as 0o..."
    meant = {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(text.lower())
    return meant and f"write {meant}"


def literal(text: str) -> str:
    """What to write so that no `$name` in the text is taken for a variable."""
    return _REFERENCE.sub(r"$\g<0>", text)


def variable_in(node: Node) -> str | None:
    """The name, if the node is a `$name` and nothing more."""
    if isinstance(node, Scalar) and node.references and _REFERENCE.fullmatch(node.text):
        return node.references[0]
    return None


class Reader:
    def __init__(self, diagnostics: Diagnostics, defined: Mapping[str, Node]) -> None:
        self.diagnostics = diagnostics
        self.defined = defined
        """The variables of the matrix."""

    def substitute(self, node: Node, used: set[str]) -> Node:
        """Fill in the defined variables, adding their names to `used`."""
        match node:
            case List(_, items):
                return replace(node, items=tuple(self.substitute(item, used) for item in items))
            case Table(_, values):
                filled = {key: self.substitute(value, used) for key, value in values.items()}
                return replace(node, values=filled)
        return self._substitute_text(node, used) if "$" in node.text else node

    def _substitute_text(self, node: Scalar, used: set[str]) -> Node:
        whole = _REFERENCE.fullmatch(node.text)
        if whole and not whole[1] and (name := whole[2] or whole[3]) in self.defined:
            used.add(name)
            return self.defined[name]
        left, length = [], len(node.text)

        def fill(reference: re.Match[str]) -> str:
            nonlocal length
            name = reference[2] or reference[3]
            if reference[1]:
                return reference[0][1:]
            if name not in self.defined:
                left.append(name)
                return reference[0]
            used.add(name)
            text = self.prose(self.defined[name])
            if (length := length + len(text)) > _MAX_TEXT:
                self.diagnostics.stop(node.source, "this text grows too long", "shorten it")
            return text

        return replace(node, text=_REFERENCE.sub(fill, node.text), references=tuple(left))

    def table(self, node: Node, known: Collection[str], what: str) -> Table:
        """The node's known keys. `what` names it: "an entry"."""
        if not isinstance(node, Table):
            remedy = f"its keys are {', '.join(known)}"
            self.diagnostics.add(node.source, f"{what} must be a mapping", remedy)
            return Table(node.source)
        for key in node.values:
            if key not in known:
                self.diagnostics.unknown(node.keys[key], f"key of {what}", key, known)
        return replace(node, values={k: v for k, v in node.values.items() if k in known})

    def required(self, table: Table, key: str, what: str) -> Node | None:
        """The key's value. A misspelt key is reported as unknown, not also as missing."""
        if key not in table.values and len(table.keys) == len(table.values):
            self.diagnostics.add(table.source, f"{what} needs `{key}`", "add it")
        return table.values.get(key)

    def items(self, node: Node, may_be_empty: bool = False) -> tuple[Node, ...]:
        """A list, or a single item in place of one."""
        blank = isinstance(node, Scalar) and node.plain and not node.text
        items = node.items if isinstance(node, List) else () if blank else (node,)
        if not items and not may_be_empty:
            self.diagnostics.add(node.source, "this is empty", "give at least one item")
        return items

    def prose(self, node: Node) -> str:
        """Text in which an undefined `$name` is allowed."""
        if not isinstance(node, Scalar):
            remedy = "quote text that starts with [ or { or contains ': '"
            self.diagnostics.add(node.source, "expected text here", remedy)
            return ""
        if "\0" in node.text:
            self.diagnostics.add(node.source, "text cannot hold a NUL character", "remove it")
        return node.text

    def text(self, node: Node) -> str:
        for name in node.references if isinstance(node, Scalar) else ():
            remedy = f"define it there, or write $${name} for the text ${name}"
            self.diagnostics.add(node.source, f"the matrix does not define ${name}", remedy)
        return self.prose(node)

    def word(self, node: Node) -> str:
        """Text that cannot be empty."""
        return self.text(node) if self._is_given(node) else ""

    def sentence(self, node: Node | None) -> str:
        """Prose that cannot be empty."""
        return self.prose(node).strip() if node and self._is_given(node) else ""

    def choice(self, node: Node, what: str, known: Collection[str]) -> str:
        before = self.diagnostics.count
        word = self.word(node)
        if word not in known and self.diagnostics.count == before:
            self.diagnostics.unknown(node.source, what, word, known)
        return word

    def flag(self, node: Node | None) -> bool:
        text = "false" if node is None else self.text(node)
        if node is not None and text.lower() not in BOOLEANS:
            remedy = trap_in(text) or "write true or false"
            self.diagnostics.add(node.source, f"`{text}` is neither true nor false", remedy)
        return BOOLEANS.get(text.lower(), False)

    def number(self, node: Node) -> int | float | None:
        text = self.text(node)
        if (number := number_in(text)) is None:
            remedy = trap_in(text) or "write it as 12, 0.5 or 0xff, without a unit"
            self.diagnostics.add(node.source, f"`{text}` is not a plain number", remedy)
        return number

    def regex(self, node: Node) -> Regex:
        if isinstance(node, Scalar) and node.null:
            self._is_given(node)
        try:
            return Regex(self.word(node) if variable_in(node) else self.prose(node))
        except ValueError as error:
            remedy = "escape each ( [ * + ? that is text; there is no lookaround or backreference"
            self.diagnostics.add(node.source, f"bad regular expression: {error}", remedy)
            return Regex("")

    def _is_given(self, node: Node) -> bool:
        if missing := isinstance(node, Scalar) and (node.null or not node.text.strip()):
            self.diagnostics.add(node.source, "a value is missing", "give one, or remove the key")
        return not missing
