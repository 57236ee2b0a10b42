"""The defects that expectation files already describe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from callproof import suite
from callproof.expect import ExpectationFile
from callproof.explore.fuzz.plan import FEATURES
from callproof.explore.fuzz.symptoms import ENDINGS, FailureKind
from callproof.rules import RULES
from callproof.suite.conditions import obstacle
from callproof.suite.files import files_below
from callproof.suite.known_failures import applying
from callproof.trace import StackInfo
from callproof.yamlfile import document
from callproof.yamlfile.diagnostics import Diagnostics
from callproof.yamlfile.document import Node, Table
from callproof.yamlfile.reader import Reader

KEY = "x-fuzz"
"""Of an expectation file: how a generated program meets its known failure."""


@dataclass(frozen=True)
class KnownSigns:
    symptoms: frozenset[str]
    features: frozenset[str]

    def fits(self, symptom: FailureKind, features: frozenset[str]) -> bool:
        return bool({symptom.name, str(symptom)} & self.symptoms) and self.features <= features


@dataclass(frozen=True)
class KnownDefect:
    path: Path
    reason: str
    signature: KnownSigns


def known_defects(paths: Sequence[Path], stack: StackInfo) -> list[KnownDefect]:
    """Of the suite and of `paths`. Those that need most features come first, as they say most."""
    bundled = [it for it in files_below(suite.bundled_suite()) if KEY.encode() in it.read_bytes()]
    found = [
        KnownDefect(file.path, reason, signature)
        for file in suite.load_files([*sorted(bundled), *paths])
        for signature in _signatures(file.path)
        if (reason := next(_reasons(file, stack), ""))
    ]
    return sorted(found, key=lambda it: -len(it.signature.features))


def _reasons(file: ExpectationFile, stack: StackInfo) -> Iterator[str]:
    """Of the marks that apply. On any other stack, the same failure is news.

    A file may need the software device to fail each time, but the defect is there on any.
    """
    for variant in file.variants():
        is_for_adapter = variant.stack.get("adapter", stack.adapter) == stack.adapter
        if is_for_adapter and not obstacle(replace(variant.requires, device=()), stack):
            marks = [*variant.known_failures]
            marks += (mark for it in variant.rules for mark in it.known_failures)
            marks += (mark for it in variant.entries for mark in it.known_failures)
            yield from (it.reason for it in applying(marks, stack))


def _signatures(path: Path) -> list[KnownSigns]:
    reader = Reader(diagnostics := Diagnostics(), {})

    def symptom(node: Node) -> str:
        name = (text := reader.word(node)).partition(" ")[0]
        if name and name not in (known := (*ENDINGS, *RULES)):
            diagnostics.unknown(node.source, "symptom", name, known)
        return text

    def signature(node: Node) -> KnownSigns:
        table = reader.table(node, ("symptoms", "features"), f"`{KEY}`")
        symptoms = reader.required(table, "symptoms", f"`{KEY}`")
        features = table.values.get("features")
        needed = reader.items(features, may_be_empty=True) if features else ()
        return KnownSigns(
            frozenset(map(symptom, reader.items(symptoms) if symptoms else ())),
            frozenset(reader.choice(it, "feature", sorted(FEATURES)) for it in needed),
        )

    root = document.read(path, diagnostics)
    given = root.values.get(KEY) if isinstance(root, Table) else None
    found = list(map(signature, reader.items(given) if given else ()))
    diagnostics.raise_any()
    return found
