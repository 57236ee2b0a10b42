"""A range of bytes that a command reads or writes."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from callproof.api.semantics.operands import Strides
from callproof.objects import Allocation


@dataclass(slots=True)
class Access:
    writes: bool
    start: int
    width: int
    """0 for a kernel's argument, where the extent is not known."""
    strides: Strides
    block: Allocation | None
    """The allocation as its user asked for it: UR's, where UR's pool cut it from a larger one."""
    backing: Allocation | None
    """The driver's allocation. Both are None for ordinary host memory."""

    @property
    def end(self) -> int:
        end = self.start + self.width
        for count, pitch in self.strides:
            end += (count - 1) * pitch
        return end

    def overlaps(self, other: "Access") -> bool:
        spans_meet = self.start < other.end and other.start < self.end
        if not (spans_meet and (self.strides or other.strides)):
            return spans_meet
        mine, theirs = self._rows(), other._rows()
        first_after = np.searchsorted(theirs, mine - other.width, side="right")
        return bool((first_after < np.searchsorted(theirs, mine + self.width)).any())

    def _rows(self) -> npt.NDArray[np.int64]:
        # Device addresses can have the top bit set; no two allocations differ in that bit alone.
        rows = np.array([self.start & (1 << 62) - 1])
        for count, pitch in self.strides:
            rows = np.add.outer(np.arange(count) * pitch, rows).ravel()
        return np.sort(rows)
