"""Ratios with a confidence interval, from as many rounds as it takes to settle a target."""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

_RISK = 0.05
_FEWEST_ROUNDS = 6
"""No fewer give an interval with that risk."""

Round = Mapping[str, float]


@dataclass(frozen=True)
class Ratio:
    what: str
    terms: Callable[[Round], tuple[float, float]]
    unit: str
    at_most: float | None = None
    """None for a figure without a target, such as a control."""

    def interval(self, rounds: Sequence[Round]) -> tuple[float, float, float]:
        """The median over the rounds, between bounds that assume nothing about the noise."""
        ratios = sorted(ours / peer for ours, peer in map(self.terms, rounds))
        count, outside = len(ratios), 0
        # The true median is below the k-th value as often as a coin shows heads under k times.
        while sum(math.comb(count, it) for it in range(outside + 2)) / 2**count <= _RISK / 2:
            outside += 1
        return ratios[outside], statistics.median(ratios), ratios[-1 - outside]

    def is_settled(self, rounds: Sequence[Round]) -> bool:
        low, _, high = self.interval(rounds)
        return self.at_most is None or not low <= self.at_most < high

    def report(self, rounds: Sequence[Round]) -> bool:
        low, median, high = self.interval(rounds)
        ours, peer = map(statistics.median, zip(*map(self.terms, rounds), strict=True))
        line = f"{self.what}: {ours:,.0f} / {peer:,.0f} {self.unit}, ratio {median:.3f}"
        line += f" (95%: {low:.3f} to {high:.3f}, {len(rounds)} rounds)"
        met = self.at_most is None or median <= self.at_most
        if self.at_most is not None:
            line += f"; at most {self.at_most:.3g}: {'met' if met else 'MISSED'}"
            line += "" if self.is_settled(rounds) else ", but NOT SETTLED"
        print(line, flush=True)
        return met


def settle(
    trials: Mapping[str, Callable[[], float]], ratios: Sequence[Ratio], seconds: float
) -> list[bool]:
    """Runs rounds of all trials until each target is settled or time is up, and reports."""
    rounds: list[Round] = []
    names, deadline = list(trials), time.monotonic() + seconds
    while len(rounds) < _FEWEST_ROUNDS or (
        time.monotonic() < deadline and not all(it.is_settled(rounds) for it in ratios)
    ):
        rounds.append({name: trials[name]() for name in names})
        # No trial always follows the same other one, and pays for what that left behind.
        names = names[::-1] if len(rounds) % 2 else [*names[1:], names[0]]
    return [it.report(rounds) for it in ratios]
