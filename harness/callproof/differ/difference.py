"""What a comparison of two traces found. `before` is always the first trace, `after` the second."""

from dataclasses import dataclass
from typing import Literal

from callproof.findings import Status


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

    def __str__(self) -> str:
        sign = {"added": "+", "removed": "-", "changed": "~"}[self.kind]
        times = f" ({self.times} times)" if self.times > 1 else ""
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
class Difference:
    """Only `changes` make two runs differ; the rest is context."""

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

    @property
    def status(self) -> Status:
        if self.changes:
            return Status.FAILED
        return Status.UNDECIDED if self.unknown else Status.PASSED
