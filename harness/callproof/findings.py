"""What a check reports, whether it is an expectation, a built-in rule or a comparison."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from callproof.symbols import Backtrace, Frame, user_frame

EMPTY_SCOPE = "scope"
"""The `key` of a finding that says that an entry had nothing to check."""

COMPARISON_WARNINGS = ("cost", "cost.time", "cost.memory", "cost.calls", "output")
"""Their family and ids, which `--error` takes as it does those of the rules."""


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"
    SKIPPED = "skipped"
    KNOWN_FAILURE = "known_failure"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Layer(StrEnum):
    """Whose code has to change."""

    PROGRAM = "program"
    SYCL = "sycl"
    ADAPTER = "adapter"
    DRIVER = "driver"

    @property
    def label(self) -> str:
        names = {Layer.SYCL: "SYCL runtime", Layer.ADAPTER: "UR adapter"}
        return f"the {names.get(self, self)}"


@dataclass(frozen=True)
class Source:
    """A place in an expectation file, counted from 1, with the text of that line."""

    path: str
    line: int
    column: int = 1
    text: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Evidence:
    """A call that a finding points at, and its part in the story: "matched step 1"."""

    call: int
    note: str = ""
    backtrace: Backtrace = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Share:
    """The traces of a folder of which something is true. Call ids are those of the first."""

    traces: tuple[Path, ...]
    ranks: tuple[int, ...]
    """Empty unless the folder's traces are the ranks of one job."""
    text: str
    """Such as "in 511 of 512 ranks (all but rank 7 on node1)"."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. The first piece of evidence is the call to blame."""

    check: str
    """The entry's name, or a rule's stable id such as `events.never-signalled`."""
    severity: Severity
    message: str
    evidence: tuple[Evidence, ...] = ()
    source: Source | None = None
    details: tuple[str, ...] = ()
    key: str = ""
    """The key of an entry or a workload that does not hold, such as `never`; or `EMPTY_SCOPE`."""
    share: Share | None = None
    layer: Layer | None = None
    """The one at fault. Only a built-in rule knows."""

    @property
    def calls(self) -> list[int]:
        return [item.call for item in self.evidence]

    @property
    def backtraces(self) -> list[Backtrace]:
        """For each of its `calls`, innermost frame first."""
        return [item.backtrace for item in self.evidence]

    @property
    def sites(self) -> list[Frame | None]:
        """For each of its `calls`, the innermost frame in the user's own code."""
        return list(map(user_frame, self.backtraces))

    @property
    def is_about_the_file(self) -> bool:
        """Whether it warns of a part of an expectation file that checks nothing."""
        return self.severity is Severity.WARNING and self.source is not None


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check on one trace."""

    name: str
    status: Status
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    """Why it was skipped, is undecided or is known to fail."""
    variant: str = ""
    stretches: int | None = None
    source: Source | None = None
    suppressed: int = 0
    """How many findings a `suppress` has silenced, counting each occurrence."""
    share: Share | None = None
    """Of a folder: the traces with this status, which is the worst that any has."""

    def noting(self, note: str) -> "Verdict":
        return replace(self, reason="; ".join(filter(None, (note, self.reason))))


def exit_status(verdicts: Iterable[Verdict]) -> int:
    """0: all holds. 1: something is violated. 2: unknown, or nothing was checked."""
    seen = {verdict.status for verdict in verdicts}
    if Status.FAILED in seen:
        return 1
    return 2 if Status.UNDECIDED in seen or seen <= {Status.SKIPPED} else 0
