"""The most memory that is in use during a stretch, as far as the trace can tell."""

import math
from typing import NamedTuple

from callproof.api.semantics import Aspect
from callproof.expect.model import PeakMemory
from callproof.expect.scopes import Stretch
from callproof.objects import Gauge, Level, Usage
from callproof.trace import Coverage, Trace


class Estimate(NamedTuple):
    least: int
    most: float
    call: int | None
    """The one that brought it to `least`."""
    doubt: str = ""
    """Why the two differ."""


class PeakMeter:
    def __init__(self, trace: Trace, wanted: PeakMemory) -> None:
        self._trace, self._wanted = trace, wanted
        self._process = -1
        self._gauge: Gauge
        self._blindness = ""

    def estimate(self, stretch: Stretch) -> Estimate:
        trace, window = self._trace, stretch.window
        if window.process != self._process:
            self._process, wanted = window.process, self._wanted
            self._gauge = Usage.of(trace).memory(window.process, wanted.level, *wanted.kinds)
            self._blindness = self._why_blind(window.process)
        if self._blindness:
            return Estimate(0, math.inf, None, self._blindness)
        ids = range(window.low, max(window.low, window.high))
        if stretch.gap is not None:
            known = range(ids.start, min(ids.stop, trace.start.searchsorted(stretch.gap)))
            amount, call = self._gauge.peak(known) if known else (0, None)
            return Estimate(amount, math.inf, call, Coverage.of(trace).gap_reasons[0])
        amount, call = self._gauge.peak(ids)
        if self._gauge.unsized:
            doubt = "the trace does not tell the size of some of this memory"
            return Estimate(amount, math.inf, call, doubt)
        return Estimate(amount, amount, call)

    def _why_blind(self, process: int) -> str:
        trace, level = self._trace, self._wanted.level
        missing = Coverage.of(trace).lacks(process, Aspect.ALLOCATIONS | Aspect.LIFETIMES)
        if reason := next((it.reason for it in missing if Level.of(it.api) is level), ""):
            return reason
        if not any(Level.of(it.api.name) is level for it in trace.functions):
            return f"the trace has no calls of {'UR' if level is Level.UR else 'a driver'}"
        return ""
