"""The result of running one variant of one expectation file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.findings import Status, Verdict
from callproof.trace import StackInfo
from callproof.trace.thread_dump import ThreadDump

if TYPE_CHECKING:
    from callproof.differ import Difference

TROUBLE = (Status.FAILED, Status.UNDECIDED)


@dataclass(frozen=True)
class Outcome:
    path: Path
    """The expectation file; the trace, if only rules were checked."""
    variant: str
    """The row of the matrix, such as `level_zero_v2,inputs=2`."""
    trace_path: Path | None
    """None if no workload ran. The verdicts' call ids belong to this trace."""
    verdicts: tuple[Verdict, ...]
    stack: StackInfo | None = None
    release: str = ""
    """The runtime that was asked for: the column of the release-by-expectation table."""
    differences: Mapping[str, "Difference"] = field(default_factory=dict)
    """For the verdicts that compare traces, by their name. The run's own trace is `after`."""
    warnings: Sequence[str] = ()
    """Whatever makes the trace less than a whole account of its run."""
    dump: ThreadDump = field(default_factory=ThreadDump)
    stdout: str = ""
    """What the workload printed."""

    @property
    def needs_attention(self) -> bool:
        return any(verdict.status in TROUBLE for verdict in self.verdicts)
