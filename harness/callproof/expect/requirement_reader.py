"""Reads `requires` and `known_failure`."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from callproof.device_choice import DEVICE_KINDS, DeviceChoice
from callproof.expect.model import KnownFailure, Requirements
from callproof.options import ADAPTERS
from callproof.yamlfile import is_yaml
from callproof.yamlfile.document import Node
from callproof.yamlfile.reader import Reader

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

REQUIREMENT_KEYS = ("runtime", "adapter", "device", "driver", "extension", "executes")
KNOWN_FAILURE_KEYS = ("when", "reason", "finding", "message")

_CLAUSE = re.compile(r"(==|!=|<=|>|)\s*([0-9]+(?:\.[0-9]+){0,8})")


def read_requirements(reader: Reader, node: Node | None, what: str = "`requires`") -> Requirements:
    if node is None:
        return Requirements()
    parts = reader.table(node, REQUIREMENT_KEYS, what).values

    def items(key: str) -> tuple[Node, ...]:
        return reader.items(parts[key]) if key in parts else ()

    return Requirements(
        runtime=tuple(_versions(reader, item) for item in items("runtime")),
        adapter=tuple(reader.choice(item, "adapter", ADAPTERS) for item in items("adapter")),
        device=tuple(read_device(reader, item) for item in items("device")),
        driver=tuple(_versions(reader, item) for item in items("driver")),
        extension=tuple(map(reader.word, items("extension"))),
        executes=reader.flag(parts["executes"]) if "executes" in parts else None,
    )


def read_known_failures(
    reader: Reader, node: Node | None, findings: Collection[str] | None
) -> tuple[KnownFailure, ...]:
    """`findings` are the names of the ways in which the marked check can fail; None accepts any."""

    def name(node: Node) -> str:
        return reader.word(node) if findings is None else reader.choice(node, "finding", findings)

    failures = []
    for item in reader.items(node) if node else ():
        before = reader.diagnostics.count
        table = reader.table(item, KNOWN_FAILURE_KEYS, "`known_failure`")
        parts = table.values
        when = read_requirements(reader, parts.get("when"), "`when`")
        if parts or reader.diagnostics.count == before:
            reason = reader.sentence(reader.required(table, "reason", "`known_failure`"))
            named = tuple(map(name, reader.items(parts["finding"]))) if "finding" in parts else ()
            message = reader.regex(parts["message"]) if "message" in parts else None
            failures.append(KnownFailure(when, reason, item.source, named, message))
    return tuple(failures)


def read_device(reader: Reader, node: Node, *others: str) -> DeviceChoice:
    device = DeviceChoice(reader.prose(node))
    if device.takes_detail or is_yaml(device):
        return DeviceChoice(reader.word(node))
    return DeviceChoice(reader.choice(node, "device", (*DEVICE_KINDS, *others)))


def _versions(reader: Reader, node: Node) -> "SpecifierSet":
    from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow, and few files need it

    before = reader.diagnostics.count
    text = reader.word(node)
    try:
        return SpecifierSet(",".join(_covering(clause.strip()) for clause in text.split(",")))
    except InvalidSpecifier:
        if reader.diagnostics.count == before:
            remedy = 'write 2026.2, ">=2026.1" or ">=2026.0,<2026.2"'
            reader.diagnostics.add(node.source, f"`{text}` is not a range of versions", remedy)
        return SpecifierSet()


def _covering(clause: str) -> str:
    """A version stands for all that begin with it: `<=2026.1` takes in 2026.1.2."""
    if not (found := _CLAUSE.fullmatch(clause)):
        return clause
    operator, version = found.groups()
    if operator in ("", "==", "!="):
        return f"{operator or '=='}{version}.*"
    *leading, last = version.split(".")
    following = ".".join([*leading, str(int(last[:20]) + 1)])
    return f"<{following}" if operator == "<=" else f">={following}"
