"""The result of running one variant of one expectation file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from callproof.differ import Difference
from callproof.findings import Verdict


@dataclass(frozen=True)
class Outcome:
    path: Path
    """The expectation file; the trace, if only rules were checked."""
    variant: str
    """The row of the matrix, such as `adapter=level_zero_v2`. It never names the release."""
    trace_path: Path | None
    """None if no workload ran. The verdicts' call ids belong to this trace."""
    verdicts: tuple[Verdict, ...]
    stack: Mapping[str, str] = field(default_factory=dict)
    """What really ran, of `device`, `adapter`, `runtime`, `loader` and `driver`, as text."""
    release: str = ""
    """The runtime that was asked for: the column of the release-by-expectation table."""
    differences: Mapping[str, Difference] = field(default_factory=dict)
    """For the verdicts that compare traces, by their name. The run's own trace is `after`."""
