"""The defects that expectation files already describe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from callproof import suite
from callproof.expect import ExpectationFile, KnownFailure
from callproof.explore.fuzz.plan import FEATURES
from callproof.explore.fuzz.symptoms import Symptom
from callproof.suite.conditions import obstacle
from callproof.suite.known_failures import applying, names_for
from callproof.suite.plan import WORKLOAD
from callproof.trace import StackInfo
from callproof.yamlfile import document
from callproof.yamlfile.diagnostics import Diagnostics
from callproof.yamlfile.document import Table
from callproof.yamlfile.reader import Reader

KEY = "x-fuzz"
"""Of an expectation file: the features that a program needs to meet its known failures."""


@dataclass(frozen=True)
class KnownDefect:
    path: Path
    features: frozenset[str]
    of_workload: Sequence[KnownFailure]
    of_rules: Sequence[KnownFailure]

    def reason_for(self, symptom: Symptom, features: frozenset[str]) -> str:
        """Empty unless a program with these features and this symptom may have met it."""
        marks = self.of_workload if symptom.finding.check == WORKLOAD else self.of_rules
        fitting = (it.reason for it in marks if any(names_for(it, symptom.finding)))
        return next(fitting, "") if self.features <= features else ""


def known_defects(paths: Sequence[Path], stack: StackInfo) -> list[KnownDefect]:
    """Those that need the most features come first, as they say most."""
    found = [it for file in suite.load_files(paths) for it in _defects_in(file, stack)]
    return sorted(found, key=lambda it: -len(it.features))


def _defects_in(file: ExpectationFile, stack: StackInfo) -> Iterator[KnownDefect]:
    for features in _features(file.path):
        for variant in file.variants():
            is_for_adapter = variant.stack.get("adapter", stack.adapter) == stack.adapter
            if is_for_adapter and not obstacle(variant.requires, stack):
                of_rules = [it for choice in variant.rules for it in choice.known_failures]
                marks = applying(variant.known_failures, stack), applying(of_rules, stack)
                yield KnownDefect(file.path, features, *marks)


def _features(path: Path) -> list[frozenset[str]]:
    """One set for each way to meet the defect."""
    reader = Reader(diagnostics := Diagnostics(), {})
    root = document.read(path, diagnostics)
    assert isinstance(root, Table)
    ways = reader.items(root.values[KEY]) if KEY in root.values else ()
    found = [
        frozenset(reader.choice(it, "feature", sorted(FEATURES)) for it in reader.items(way))
        for way in ways
    ]
    diagnostics.raise_any()
    return found
