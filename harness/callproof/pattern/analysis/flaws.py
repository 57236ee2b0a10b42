"""Why something cannot match, and how such reasons combine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from callproof.findings import Source


@dataclass(frozen=True)
class Flaw:
    problem: str
    remedy: str
    source: Source | None = None
    proven: bool = True
    """If not, only an unusual program or stack could make it match."""

    def so(self, consequence: str) -> "Flaw":
        link = "so" if self.proven else "so in practice"
        return replace(self, problem=f"{self.problem}, {link} {consequence}")

    def __str__(self) -> str:
        return f"{self.problem}; {self.remedy}"


def of_alternatives(flaws: Iterable[Flaw | None]) -> Flaw | None:
    """For alternatives, of which one must match: none if one is sound, else the least certain."""
    weakest = None
    for flaw in flaws:
        if flaw is None:
            return None
        if weakest is None or flaw.proven < weakest.proven:
            weakest = flaw
    return weakest


def of_conditions(flaws: Iterable[Flaw | None]) -> Flaw | None:
    """For conditions that must all be met: the most certain."""
    strongest = None
    for flaw in filter(None, flaws):
        if flaw.proven:
            return flaw
        strongest = strongest or flaw
    return strongest


def is_proven(flaw: Flaw | None) -> bool:
    return flaw is not None and flaw.proven
