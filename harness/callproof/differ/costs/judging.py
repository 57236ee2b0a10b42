"""Whether a cost has grown by more than its threshold, and by more than noise."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import sqrt
from statistics import median_low

from callproof.differ.costs import waiting
from callproof.differ.costs.amounts import amounts, is_fully_shown
from callproof.differ.costs.measures import CostKey, CostKind, Measure, Measures
from callproof.differ.costs.times import ALL_WAITS, device_times, host_times
from callproof.differ.difference import Cost, Trend
from callproof.differ.options import Options
from callproof.differ.waits import RootWaits
from callproof.objects import Level
from callproof.symbols.kernels import KernelNames

_FLOORS = {CostKind.BUILDS: 0, CostKind.POLLS: 1000}
"""In place of the floor of `cost.calls`, unless the user has set that."""
_FEW_OBJECTS = 32
_BRIEF_NS = 20e6
"""Times that are shorter say little about the speed of a machine."""
_SAME_SPEED, _WORST_MACHINE = 1.1, 8
_BUSIER = 1.5
"""On a machine that is so much slower, the noise of the saved runs says nothing."""
_WORTH_SHOWING = 0.1
"""Of its floor: a smaller change is left out of the table."""


class _Measured:
    """One run."""

    def __init__(
        self, waits: RootWaits, levels: list[Level], options: Options, names: KernelNames
    ) -> None:
        self.waits, self._names = waits, names
        self.measures, self.host_work = host_times(waits.run, bool(options.ignore))
        self.measures |= amounts(waits.run, levels)

    @cached_property
    def on_device(self) -> Measures:
        return device_times(self.waits.run, self._names)

    @cached_property
    def charges(self) -> waiting.Charges:
        return waiting.charges(self.waits, self._names)


def judged_costs(
    saved: Sequence[RootWaits],
    runs: Iterator[RootWaits],
    options: Options,
    kernel_names: KernelNames,
    judge_time: bool,
) -> tuple[list[Cost], int]:
    """What differs between the `saved` runs and the new `runs`, and how many of those it took.

    It takes one more for as long as it is open whether something has grown.
    """
    first = next(runs)
    traces, levels = [it.run.trace for it in (*saved, first)], set(map(Level.of, options.apis))
    wanted = [it for it in levels if all(is_fully_shown(trace, it) for trace in traces)]
    before = [_Measured(it, wanted, options, kernel_names) for it in saved]
    after = [_Measured(first, wanted, options, kernel_names)]
    while True:
        rows = sorted(_rows(before, after, options, judge_time), key=_CostRow.order)
        costs = [options.accepted.cost(it.cost()) for it in rows]
        pairs = zip(rows, costs, strict=True)
        in_doubt = any(row.is_in_doubt and not options.accepted.of_cost(it) for row, it in pairs)
        if not (in_doubt and (another := next(runs, None))):
            return costs, len(after)
        after.append(_Measured(another, wanted, options, kernel_names))


class _CostRow:
    """One cost in all runs. `slowdown` is how much slower the machine was for the new ones."""

    def __init__(
        self,
        key: CostKey,
        before: list[Measure],
        after: list[Measure],
        options: Options,
        slowdown: float | None,
    ) -> None:
        """A `slowdown` of None means that times cannot be compared."""
        self.key, self._is_time = key, key.kind.unit == "ns"
        # The first of the saved runs may have had to fill the machine's caches.
        is_cold = (
            self._is_time and len(before) > 2 and before[0].value == max(it.value for it in before)
        )
        self._before, self._after = before[is_cold:], after
        self._slowdown = slowdown if self._is_time else 1
        threshold = options.thresholds[key.kind.check]
        self._share, self._floor = threshold.share, threshold.floor
        if key.kind is CostKind.OBJECTS:
            self._floor = _FEW_OBJECTS
        elif threshold.is_default:
            self._floor = _FLOORS.get(key.kind, threshold.floor)
        self.old = median_low(it.value for it in self._before)
        self.new = min(it.value for it in after)

    @property
    def is_worth_showing(self) -> bool:
        low, high = sorted((self.old, self.new))
        floor = self._floor if self._is_time else self._floor * _WORTH_SHOWING
        return high - low > max(floor, low * self._share)

    @property
    def is_in_doubt(self) -> bool:
        """Whether another run may change the verdict. A time that grew is measured twice."""
        if self.trend is Trend.NOISE and self._is_time and len(self._before) > 1:
            return self.new > max(it.value for it in self._before)
        if self.trend is not Trend.GREW:
            return False
        if self._is_time and len(self._after) == 1:
            return True
        least = min(it.least for it in self._after) / max(self._slowdown or 1, 1)
        return not self._exceeds(least, max(it.value for it in self._before))

    def order(self) -> tuple[int, CostKind, int, str]:
        growth = self.new - self.old
        return (
            {Trend.GREW: 0, Trend.SLIGHT: 2}.get(self.trend, 1),
            self.key.kind,
            -abs(growth),
            self.key.name,
        )

    def cost(self) -> Cost:
        kind = self.key.kind
        return Cost(kind.check, self.key.name, kind.unit, self.old, self.new, self.trend)

    @cached_property
    def trend(self) -> Trend:
        if not self._exceeds(*sorted((self.old, self.new), reverse=True)):
            return Trend.SLIGHT
        if self._slowdown is None:
            return Trend.NOT_JUDGED
        if self.new > self.old:
            grew = self._is_above(self._after, self._before, self._slowdown)
            return Trend.GREW if grew else Trend.NOISE
        shrank = self._is_above(self._before, self._after, 1 / self._slowdown)
        return Trend.SHRANK if shrank else Trend.NOISE

    def _exceeds(self, value: float, base: float, of_floor: float = 1) -> bool:
        return value - base > max(self._floor * of_floor, base * self._share)

    def _is_above(self, high: list[Measure], low: list[Measure], slowdown: float) -> bool:
        highs, lows = sorted(it.value for it in high), sorted(it.value for it in low)
        noise = (lows[-1] - lows[0]) / 2
        is_unconfirmed = self._is_time and high is self._before  # a gain is not measured again
        if self.key.kind.check == "cost.calls" and not lows[-1]:
            sure: float = highs[0]  # timing decides how often, and hardly whether at all
        elif len(self._before) == 1 or slowdown > _BUSIER or is_unconfirmed:
            sure = min(it.least for it in high)
        elif self._is_time:
            sure, noise = highs[0], max(noise, median_low(highs) - highs[0])
        elif len({*highs, *lows}) == 2 and highs[0] == highs[-1] and not noise:
            sure = highs[0]
        else:  # the runs do vary, and a few of them show only a part of how much
            sure = min(sqrt(it.value * it.least) for it in high)
        sure /= max(slowdown, 1)
        if sure <= lows[-1] + noise or not self._exceeds(sure, median_low(lows), of_floor=0.5):
            return False
        # A host that has become quicker waits for longer, although the work takes no longer.
        spans = [[it.value if it.span is None else it.span for it in side] for side in (high, low)]
        return min(spans[0]) - median_low(spans[1]) > (sure - median_low(lows)) / 2


def _rows(
    before: list[_Measured], after: list[_Measured], options: Options, judge_time: bool
) -> Iterable[_CostRow]:
    runs = [*before, *after]
    slowdown = _slowdown(before, after) if judge_time else None

    def row(key: CostKey, each: Sequence[Measures]) -> _CostRow:
        measures = [it.get(key, Measure()) for it in each]
        return _CostRow(key, measures[: len(before)], measures[len(before) :], options, slowdown)

    each = [it.measures for it in runs]
    # The model of a long trace takes long, so it is built only to explain a growth.
    may_model = all(it.waits.is_short for it in runs) or row(ALL_WAITS, each).trend is Trend.GREW
    if all(it.waits.run.trace.info.device_times for it in runs):
        each = [it.measures | it.on_device for it in runs]
    elif may_model and all(it.waits.is_sure for it in runs):
        charged = waiting.by_work([it.charges for it in before], [it.charges for it in after])
        each = [own | more for own, more in zip(each, charged, strict=True)]
    rows = [it for key in set().union(*each) if (it := row(key, each)).is_worth_showing]
    parts = (it for it in rows if it.key.kind in (CostKind.WORK, CostKind.FUNCTION))
    explained = sum(it.new - it.old for it in parts if it.trend is Trend.GREW)
    # A total would only tell once more of the parts that make up most of its growth.
    return [
        it
        for it in rows
        if it.key.kind is not CostKind.TOTAL or not 0 < it.new - it.old < 2 * explained
    ]


def _slowdown(before: list[_Measured], after: list[_Measured]) -> float:
    """As far as the program's own code and the stack's agree on it."""
    old, new = (
        [min(it) for it in zip(*(run.host_work for run in side), strict=True)]
        for side in (before, after)
    )
    ratios = [(b + _BRIEF_NS) / (a + _BRIEF_NS) for a, b in zip(old, new, strict=True)]
    agreed = sorted((1, *ratios))[1]
    if 1 / _SAME_SPEED < agreed < _SAME_SPEED:
        return 1
    return float(min(max(agreed, 1 / _WORST_MACHINE), _WORST_MACHINE))
