"""A range of bytes that a command reads or writes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from callproof.api.semantics.operands import Strides
from callproof.objects import Allocation
from callproof.order.launches import Launch, Pointer
from callproof.spirv import AccessKind, Lattice, Reach, Runs

Examine = Callable[[Launch], None]
"""Spends more effort on a launch, if that may tell more."""


class Through(NamedTuple):
    """How a kernel comes to an access."""

    launch: Launch
    reach: Reach
    """As it was known at the launch."""
    pointer: Pointer | None
    sure: bool
    """The allocation is an argument, or the kernel is proven to touch it."""


class Overlap(NamedTuple):
    runs: Runs
    proven: bool


@dataclass(slots=True)
class Access:
    writes: bool
    start: int
    width: int
    """0 where the extent is not known."""
    strides: Strides
    block: Allocation | None
    """The allocation as its user asked for it: UR's, where UR's pool cut it from a larger one."""
    backing: Allocation | None
    """The driver's allocation. Both are None for ordinary host memory."""
    through: Through | None = None
    partial: bool = False
    """A kernel touches only some of these bytes, or only perhaps, or with atomics."""

    @property
    def end(self) -> int:
        end = self.start + self.width
        for count, pitch in self.strides:
            end += (count - 1) * pitch
        return end

    def meets(self, other: "Access") -> bool:
        """Whether the spans from their first to their last bytes do."""
        return self.start < other.end and other.start < self.end

    def overlaps(self, other: "Access") -> bool:
        """Of two copies or fills."""
        if not (self.meets(other) and (self.strides or other.strides)):
            return self.meets(other)
        mine, theirs = (
            Runs.of_lattice(Lattice(it.start, it.width, it.strides)) for it in (self, other)
        )
        return bool(mine & theirs)

    def conflict(self, other: "Access", examine: Examine) -> Overlap | None:
        """The bytes that both may touch, unless both do it with atomics."""
        if not self.meets(other) or all(
            it.through and it.through.reach.use.atomic for it in (self, other)
        ):
            return None
        (my_must, my_may), (must, may) = self._bytes(examine), other._bytes(examine)
        if proven := my_must & must:
            return Overlap(proven, True)
        return Overlap(possible, False) if (possible := my_may & may) else None

    def blurred(self, other: "Access") -> "Access":
        """A kernel's access that may also be anywhere in the other's span."""
        assert self.through
        start, end = min(self.start, other.start), max(self.end, other.end)
        reach = Reach(
            0,
            AccessKind.WRITE if self.writes else AccessKind.READ,
            self.through.reach.must,
            anywhere=True,
        )
        return replace(
            self, start=start, width=end - start, through=self.through._replace(reach=reach)
        )

    def _bytes(self, examine: Examine) -> tuple[Runs, Runs]:
        """Those that it must touch, and those that it may."""
        if not (self.partial and self.through):
            exact = Runs.of_lattice(Lattice(self.start, self.width, self.strides))
            return exact, exact
        launch, first, *_ = self.through
        reaches, span = [first], Runs.between(self.start, self.end)
        if first.origins and first.anywhere:
            examine(launch)
            latest = launch.footprint.reaches
            reaches = [it for it in latest if it.use is first.use and it.origins & first.origins]
        must = Runs.union(it.must for it in reaches) & span
        anywhere = any(it.anywhere for it in reaches)
        return must, span if anywhere else Runs.union(it.may for it in reaches) & span
