"""The work-items of a launch, in sets that are run together, and what each is told of itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from callproof.spirv.arithmetic import Arithmetic
from callproof.spirv.opcodes import BuiltIn, Op
from callproof.spirv.values import Diverged, Linear, Numeric, PerItem

Size3 = tuple[int, int, int]
AXES = 7
"""The groups in z, y and x; within one, z, y, the sub-group and the lane. Loops add more."""
_SUB_GROUP, _LANE = 5, 6
_MOST_LISTED = 1 << 14
_MOST_CUTS = 12


class NdRange(NamedTuple):
    size: Size3
    """In work-items."""
    group: Size3 | None
    """None if the driver chooses."""
    offset: Size3 = (0, 0, 0)


@dataclass(frozen=True)
class WorkItems:
    """A box along the axes or, if `listed`, some of its points."""

    first: Sequence[int]
    counts: Sequence[int]
    listed: PerItem | None = None
    """Their indices in the box."""
    cuts: int = 0
    has_first: bool = True
    has_last: bool = True

    def coordinate(self, axis: int) -> Numeric:
        first, count = self.first[axis], self.counts[axis]
        if count == 1:
            return first
        if self.listed is None:
            return Linear(first, {axis: 1})
        inner = np.uint64(prod(self.counts[axis + 1 :]))
        return self.listed // inner % np.uint64(count) + np.uint64(first)

    def parted(self, divergence: Diverged) -> list["WorkItems"]:
        if self.listed is not None:
            if divergence.sides is None:
                raise divergence
            sides = (divergence.sides, ~divergence.sides)
            return [replace(self, listed=self.listed[it]) for it in sides if it.any()]
        if not (divergence.often or self.cuts >= _MOST_CUTS):
            axis = max(divergence.steps, key=lambda it: abs(divergence.steps[it]))
            return self._cut(axis, divergence.agreeing(self.counts, axis) or 1)
        if (size := prod(self.counts)) <= _MOST_LISTED:
            return [replace(self, listed=np.arange(size, dtype=np.uint64))]
        axis = min(divergence.steps)
        return self._cut(axis, self.counts[axis] // 2)

    def _cut(self, axis: int, count: int) -> list["WorkItems"]:
        first, low, high = list(self.first), list(self.counts), list(self.counts)
        first[axis], low[axis], high[axis] = first[axis] + count, count, high[axis] - count
        return [
            WorkItems(self.first, low, None, self.cuts + 1, self.has_first, False),
            WorkItems(first, high, None, self.cuts + 1, False, self.has_last),
        ]


class Grid:
    """All work-items of a launch, if its sub-groups have that size."""

    def __init__(self, nd_range: NdRange, sub_group: int) -> None:
        size, group, _ = self._range = nd_range
        self.sub_group = sub_group
        self.asked_for_sub_groups = False
        # With a smaller last group, the groups are no box.
        self._grouped = bool(group) and not any(map(int.__mod__, size, group or ()))
        self._group = x, y, z = group if group and self._grouped else (1, 1, 1)
        self._groups = [whole // part for whole, part in zip(size, self._group, strict=True)]
        self._lanes = x if x % sub_group else sub_group
        counts = (*self._groups[::-1], z, y, x // self._lanes, self._lanes)
        self.all = WorkItems([0] * AXES, counts)

    def built_in(self, which: int, items: WorkItems, arithmetic: Arithmetic) -> Sequence[Numeric]:
        """Its components. None at all if it is not known."""
        add, (size, _, offset), group = arithmetic.add, self._range, self._group

        def local_id(dimension: int) -> Numeric:
            if dimension:
                return items.coordinate(_SUB_GROUP - dimension)
            return add(items.coordinate(_LANE), items.coordinate(_SUB_GROUP), self._lanes)

        def global_id(dimension: int) -> Numeric:
            return add(local_id(dimension), items.coordinate(2 - dimension), group[dimension])

        def flat(ids: Sequence[Numeric], sizes: Size3) -> Numeric:
            return add(ids[0], add(ids[1], ids[2], sizes[1]), sizes[0])

        match which:
            case BuiltIn.GLOBAL_INVOCATION_ID:
                return [add(global_id(it), offset[it]) for it in range(3)]
            case BuiltIn.GLOBAL_LINEAR_ID:
                return [flat([global_id(it) for it in range(3)], size)]
            case BuiltIn.GLOBAL_SIZE | BuiltIn.GLOBAL_OFFSET:
                return size if which == BuiltIn.GLOBAL_SIZE else offset
            case _ if not self._grouped:
                return ()
            case BuiltIn.WORKGROUP_SIZE | BuiltIn.ENQUEUED_WORKGROUP_SIZE:
                return group
            case BuiltIn.NUM_WORKGROUPS:
                return self._groups
            case BuiltIn.WORKGROUP_ID:
                return [items.coordinate(2 - it) for it in range(3)]
            case BuiltIn.LOCAL_INVOCATION_ID:
                return [local_id(it) for it in range(3)]
        index = flat([local_id(it) for it in range(3)], group)
        if which == BuiltIn.LOCAL_INVOCATION_INDEX:
            return [index]
        return [self._of_sub_group(which, index, arithmetic)]

    def _of_sub_group(self, which: int, index: Numeric, arithmetic: Arithmetic) -> Numeric:
        self.asked_for_sub_groups = True
        size, items = self.sub_group, prod(self._group)
        if self._group[0] % size and items > self._group[0]:
            return None  # whether a sub-group spans rows is up to the driver
        number = arithmetic.apply(Op.U_DIV, index, size, 64)
        match which:
            case BuiltIn.SUBGROUP_ID:
                return number
            case BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID:
                return arithmetic.apply(Op.U_MOD, index, size, 64)
            case BuiltIn.NUM_SUBGROUPS | BuiltIn.NUM_ENQUEUED_SUBGROUPS:
                return -(-items // size)
            case BuiltIn.SUBGROUP_MAX_SIZE:
                return size
            case BuiltIn.SUBGROUP_SIZE:
                is_full = arithmetic.apply(Op.U_LESS_THAN, number, items // size, 64)
                return arithmetic.select(is_full, size, items % size or size)
        return None
