"""One cost of one run, with an idea of how much of it may be chance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from callproof.differ.difference import Unit
from callproof.trace import Ints

_STEPS_AN_OCTAVE = 64
_BUCKETS = 64 * _STEPS_AN_OCTAVE
_ENOUGH_SAMPLES = 5
_WORST_SLOWDOWN = 3
"""What other programs on the machine may do to a time, unless its samples show otherwise."""


class CostKind(IntEnum):
    """The likelier causes come first: a slow kernel also makes its region and the run slow."""

    WORK = auto()
    BYTES = auto()
    BUILDS = auto()
    CALLS = auto()
    POLLS = auto()
    OBJECTS = auto()
    FUNCTION = auto()
    REGION = auto()
    TOTAL = auto()

    @property
    def unit(self) -> Unit:
        if self is CostKind.BYTES:
            return "bytes"
        return "count" if CostKind.BUILDS <= self <= CostKind.OBJECTS else "ns"

    @property
    def check(self) -> str:
        if self in (CostKind.BYTES, CostKind.OBJECTS):
            return "cost.memory"
        return "cost.time" if self.unit == "ns" else "cost.calls"


class CostKey(NamedTuple):
    kind: CostKind
    name: str


class Measure(NamedTuple):
    value: int = 0
    least: float = 0
    """What another run of the same would cost at least, as far as this one tells."""
    span: int | None = None
    """Of a wait: the time from the submission of the work until the host saw it complete."""


Measures = dict[CostKey, Measure]


class TimeSamples:
    """Durations by name, in bounded memory: their sum, and a histogram with steps of 1%."""

    def __init__(self, grace_ns: float) -> None:
        """`grace_ns` is what one accident, such as a cold disk cache, may add to a sum."""
        self._grace = grace_ns
        self._totals = Counter[str]()
        self._histograms: dict[str, Counter[int]] = defaultdict(Counter)

    def add(self, names: Sequence[str], which: Ints, durations: Ints) -> None:
        """`which` has an index into `names` for each duration."""
        buckets = (np.log2(durations.clip(min=1)) * _STEPS_AN_OCTAVE).astype(np.int64)
        keys, counts = np.unique(which.astype(np.int64) * _BUCKETS + buckets, return_counts=True)
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            self._histograms[names[key // _BUCKETS]][key % _BUCKETS] += count
        sums = np.bincount(which, durations)
        for index in np.flatnonzero(sums).tolist():
            self._totals[names[index]] += int(sums[index])

    def __getitem__(self, name: str) -> Measure:
        total = self._totals[name]
        return Measure(total, min(max(self._steady(name), unsteady(total, self._grace)), total))

    def measures(self, kind: CostKind) -> Iterator[tuple[CostKey, Measure]]:
        return ((CostKey(kind, name), self[name]) for name in self._histograms)

    def _steady(self, name: str) -> float:
        """The sum if each sample were as far below the lower quartile as their scatter allows."""
        histogram = self._histograms[name]
        if (count := histogram.total()) < _ENOUGH_SAMPLES:
            return 0
        buckets, counts = np.array(sorted(histogram.items())).T
        quartiles = buckets[counts.cumsum().searchsorted([count / 4, count * 3 / 4])]
        low, high = 2 ** (quartiles / _STEPS_AN_OCTAVE)
        return float(count * (low - 2 * (high - low)))


def unsteady(time: int, grace_ns: float) -> float:
    """The `least` of a time of which nothing more is known."""
    return max(time - grace_ns, 0) / _WORST_SLOWDOWN
