"""Counts and host times for each function."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callproof.report.run_header import introduction
from callproof.report.style import Span, duration, paint
from callproof.trace import Bools, Trace


@dataclass(frozen=True)
class Total:
    """Times are of the calls that returned. `self_ns` leaves out the traced calls inside them."""

    api: str
    name: str
    calls: int
    failed: int
    unfinished: int
    total_ns: int
    self_ns: int
    max_ns: int


def function_totals(trace: Trace, calls: Bools) -> list[Total]:
    """One for each function, the most time first."""
    took = np.where(trace.finished[:], trace.end[:] - trace.start[:], 0)
    nested = trace.parent[:] >= 0
    inside = np.bincount(trace.parent[nested], took[nested], len(trace))
    own = np.where(trace.finished[:], took - inside, 0)

    # Processes with different releases of UR each have their own entry for one name.
    names = sorted({(traced.api.name, traced.name) for traced in trace.functions})
    index = {name: position for position, name in enumerate(names)}
    rows = np.array([index[t.api.name, t.name] for t in trace.functions], int)[
        trace.function[calls]
    ]
    longest = np.zeros(len(names), np.int64)
    np.maximum.at(longest, rows, took[calls])
    sums = [
        np.bincount(rows, column[calls], len(names))
        for column in (calls, trace.failed[:], ~trace.finished[:], took, own)
    ]
    found = [
        Total(api, name, *(int(column[row]) for column in (*sums, longest)))
        for row, (api, name) in enumerate(names)
    ]
    return sorted((total for total in found if total.calls), key=lambda total: -total.total_ns)


def totals_table(trace: Trace, calls: Bools, color: bool = False) -> Iterator[str]:
    yield from introduction(trace, color)
    yield ""
    yield from totals_rows(function_totals(trace, calls), color)


def totals_rows(totals: list[Total], color: bool) -> Iterator[str]:
    """The heading, then a line for each."""
    heading = _columns("calls", "failed", "total", "self", "mean", "longest")
    yield paint([Span(f"{heading}function (host times)", "faint")], color)
    for total in totals:
        returned = total.calls - total.unfinished
        times = (total.total_ns, total.self_ns, total.total_ns / max(returned, 1), total.max_ns)
        figures = _columns(
            f"{total.calls:,}",
            f"{total.failed:,}" if total.failed else "",
            *(duration(time) if returned else "" for time in times),
        )
        stuck = f"  {total.unfinished:,} did not return" if total.unfinished else ""
        name = Span(total.name, "ur" if total.api == "ur" else "driver")
        yield paint([Span(figures), name, Span(stuck, "bad")], color)


def _columns(*cells: str) -> str:
    return "".join(f"{cell:>10}" for cell in cells) + "  "
