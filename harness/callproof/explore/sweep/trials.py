"""What a sweep found: a trial for each injection."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from callproof.explore.sweep.sites import Site
from callproof.findings import Finding, Layer
from callproof.trace import StackInfo


class TrialOutcome(StrEnum):
    """The gravest first."""

    CRASHED = "crashed"
    HUNG = "hung"
    WRONG_OUTPUT = "wrong-output"
    VIOLATED = "violated"
    HANDLED = "handled"
    """The program was told, and gave up or went on."""
    ABSORBED = "absorbed"
    """The program was not told, and came to no harm."""
    NOT_REACHED = "not-reached"

    @property
    def is_fault(self) -> bool:
        return self not in (TrialOutcome.HANDLED, TrialOutcome.ABSORBED, TrialOutcome.NOT_REACHED)


@dataclass(frozen=True)
class Trial:
    """One run, in which the calls that `inject` names were to fail."""

    site: Site
    outcome: TrialOutcome
    message: str
    details: tuple[str, ...] = ()
    layer: Layer | None = None
    """The one at fault, if the run shows that."""
    findings: tuple[Finding, ...] = ()
    """The errors of the rules that the failure caused."""
    symptom: Hashable = field(default=None, repr=False)
    """Equal for the faults that are folded."""
    doubts: tuple[str, ...] = ()
    """Why a fault may have gone unseen."""
    inject: str = ""
    trace: Path | None = None
    """Kept for the first of like faults."""
    repeat: str = ""
    """The command that records it again."""

    @property
    def function(self) -> str:
        return self.site.function

    @property
    def inside(self) -> str | None:
        return self.site.inside


@dataclass(frozen=True, repr=False)
class Sweep:
    """It is true only if every site was tried and none showed a fault."""

    sites: tuple[Trial, ...]
    stack: StackInfo
    runs: int
    doubts: tuple[str, ...]
    """Whatever keeps it from passing, other than a fault."""

    @property
    def faults(self) -> list[list[Trial]]:
        return folded(self.sites)

    @property
    def status(self) -> int:
        """As the command exits."""
        return 1 if self.faults else 2 if self.doubts else 0

    @property
    def passed(self) -> bool:
        return self.status == 0

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        from callproof.explore.sweep.reporting import render

        return render(self)


def folded(trials: Iterable[Trial]) -> list[list[Trial]]:
    """Those with a fault, grouped by how it shows. A single failure comes before a lasting one."""
    groups = defaultdict(list)
    for trial in sorted(trials, key=lambda it: it.inject.endswith("+")):
        if trial.outcome.is_fault:
            groups[trial.outcome, trial.symptom].append(trial)
    return sorted(groups.values(), key=lambda it: list(TrialOutcome).index(it[0].outcome))
