"""Reads `caller`, which asks about the names that the frames of a backtrace go by."""

import re

from callproof.pattern.syntax import AllOf, AnyOf, Constant, Expected, Has, Matches, Not
from callproof.regex import Regex
from callproof.yamlfile.document import List, Node, Scalar
from callproof.yamlfile.reader import Reader, variable_in

_OPERATORS = ("not", "any_of", "matches")
_REMEDY = "name a function, a file, FILE:LINE or a library"


def read_caller(reader: Reader, node: Node) -> Expected:
    """`solve` becomes `{has: solve}`, so `{not: solve}` holds if no frame has that name."""
    if isinstance(node, List):
        return AnyOf(tuple(read_caller(reader, it) for it in reader.items(node)))
    if isinstance(node, Scalar):
        return Has(_name(reader, node))
    if not node.values:
        reader.diagnostics.add(node.source, "an empty mapping checks nothing", _REMEDY)
    given, parts = reader.table(node, _OPERATORS, "`caller`").values, list[Expected]()
    if "matches" in given:
        parts.append(Has(Matches(reader.regex(given["matches"]))))
    if "any_of" in given:
        parts.append(read_caller(reader, given["any_of"]))
    if "not" in given:
        parts.append(Not(read_caller(reader, given["not"])))
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))


def _name(reader: Reader, node: Scalar) -> Expected:
    if name := variable_in(node):
        reader.diagnostics.add(node.source, f"`caller` cannot bind or compare ${name}", _REMEDY)
        return Constant(node.text)
    text = "" if node.null else reader.prose(node).strip()
    if not text or text.lstrip(":").isdecimal():
        reader.diagnostics.add(node.source, f"`{node.text}` is no caller", _REMEDY)
    if "(" in text.replace("operator()", "") or re.search(r"\w<", text.replace("operator<", "")):
        remedy = "leave out its parameters and template arguments"
        reader.diagnostics.add(node.source, f"no frame is called `{text}`", remedy)
    if "*" in text or "?" in text:
        return Matches(Regex("^" + re.escape(text).replace(r"\*", ".*").replace(r"\?", ".") + "$"))
    return Constant(text)
