"""What a comparison of two traces found. `before` is always the first trace, `after` the second."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

from callproof.findings import Finding, Severity, Source, Status
from callproof.objects import spelled_bytes
from callproof.symbols import Backtrace
from callproof.trace.durations import duration

Unit = Literal["ns", "bytes", "count"]
_LONGEST_NAME = 150
_SPELLINGS: dict[Unit, Callable[[int], str]] = {
    "ns": duration,
    "bytes": spelled_bytes,
    "count": "{:,}".format,
}


@dataclass(frozen=True)
class Altered:
    """A named value on both sides, as text. None stands for a side that lacks it."""

    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        before, after = ("(absent)" if side is None else side for side in (self.before, self.after))
        return f"{self.name}: {before} -> {after}"


@dataclass(frozen=True)
class Edit:
    """A call that only one trace has, or whose arguments or result changed."""

    kind: Literal["added", "removed", "changed"]
    function: str
    values: tuple[Altered, ...] = ()
    times: int = 1
    before: int | None = None
    """The id of the first such call in the first trace; None if it was added."""
    after: int | None = None
    most_times: int = 0
    """If `times` is not the same everywhere, it is the fewest, and this the most."""

    def __str__(self) -> str:
        sign = {"added": "+", "removed": "-", "changed": "~"}[self.kind]
        times = f" ({self.times} times)" if self.times > 1 else ""
        times = f" ({self.times} to {self.most_times} times)" if self.most_times else times
        return f"{sign} {self.function}{times}"


@dataclass(frozen=True)
class Change:
    """The same edits, in `count` of the `total` outermost calls of one function.

    If the outermost call itself came, went or changed, it is the first of the edits.
    """

    function: str
    count: int
    total: int
    edits: tuple[Edit, ...]
    before: int | None = None
    """The id of the first such outermost call in the first trace; None if it was added."""
    after: int | None = None
    note: str = ""
    """What follows from it, such as the work that is no longer waited for."""

    @property
    def heading(self) -> str:
        return f"in {self.count} of {self.total} {self.function}"


@dataclass(frozen=True)
class Cause:
    """Edits that come together wherever they come, and the changes of which they are a part."""

    touches_work: bool
    """As opposed to set-up: whether it changes what the device runs, or when."""
    changes: tuple[Change, ...]
    edits: tuple[Edit, ...]

    def as_change(self) -> Change:
        """In the function that has most of it."""
        first = self.changes[0]
        count = sum(it.count for it in self.changes if it.function == first.function)
        return replace(first, count=min(count, first.total), edits=self.edits)

    @property
    def elsewhere(self) -> list[str]:
        """The other functions that have it."""
        return list(dict.fromkeys(it.function for it in self.changes))[1:]


class Trend(StrEnum):
    GREW = "grew"
    """By more than the threshold and the noise. Only this is a warning."""
    ACCEPTED = "accepted"
    SHRANK = "shrank"
    NOISE = "within noise"
    NOT_JUDGED = "not judged"
    SLIGHT = "below the threshold"


@dataclass(frozen=True)
class Cost:
    check: str
    """`cost.time`, `cost.memory` or `cost.calls`."""
    name: str
    unit: Unit
    before: int
    """The median of the saved runs."""
    after: int
    """The least of the new runs."""
    trend: Trend

    @property
    def amounts(self) -> tuple[str, str]:
        spell = _SPELLINGS[self.unit]
        return spell(self.before), spell(self.after)

    @property
    def growth(self) -> str:
        """Such as "+30%", "75 times" or "new"."""
        if not self.before:
            return "new"
        ratio = self.after / self.before
        return f"{ratio - 1:+.0%}" if ratio < 3 else f"{ratio:,.0f} times"

    def __str__(self) -> str:
        name = self.name[:_LONGEST_NAME] + "..." * (len(self.name) > _LONGEST_NAME)
        return f"{name}: {' -> '.join(self.amounts)} ({self.growth})"


@dataclass(frozen=True)
class Acceptance:
    """An item of a file of accepted changes."""

    source: Source
    reason: str


@dataclass(frozen=True)
class Difference:
    """`changes` make two runs differ, as do `findings` that are errors. The rest is context."""

    changes: tuple[Change, ...] = ()
    """Those that touch the device's work come first."""
    versions: tuple[Altered, ...] = ()
    """Device, adapter, runtime, loader, driver and steering variables."""
    extensions: tuple[Altered, ...] = ()
    answers: tuple[Altered, ...] = ()
    """Queries that both runs made, with other answers."""
    noise: tuple[Change, ...] = ()
    """Changes of a kind that also shows between runs of the first stack."""
    unknown: tuple[str, ...] = ()
    """Why some part of the runs could not be compared."""
    compared: tuple[int, int] = (0, 0)
    """How many calls of each trace counted."""
    causes: tuple[Cause, ...] = ()
    """The `changes` once more, each cause told once."""
    probes: tuple[Change, ...] = ()
    """Changes to the questions that the stack asks as it starts up."""
    costs: tuple[Cost, ...] = ()
    """Those that grew come first."""
    output: tuple[Altered, ...] = ()
    """The lines that the workload printed otherwise."""
    findings: tuple[Finding, ...] = ()
    """The warnings about costs and output."""
    accepted: tuple[Acceptance, ...] = ()
    """The items that took something out."""
    notes: tuple[str, ...] = ()
    """What was not judged, and why."""
    backtraces: Mapping[tuple[int, int | None], Backtrace] = field(
        default_factory=dict, compare=False, repr=False
    )
    """Of the calls that `changes` and their edits name: by trace, 0 or 1, and id."""

    def backtraces_of(self, part: Change | Edit) -> tuple[Backtrace, Backtrace]:
        """Of its calls `before` and `after`."""
        return self.backtraces.get((0, part.before), ()), self.backtraces.get((1, part.after), ())

    @property
    def status(self) -> Status:
        if self.changes or any(it.severity is Severity.ERROR for it in self.findings):
            return Status.FAILED
        return Status.UNDECIDED if self.unknown else Status.PASSED
