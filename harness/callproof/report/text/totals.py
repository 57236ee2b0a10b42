"""Counts and host times for each function."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from callproof.report.run_header import introduction
from callproof.report.style import Span, paint
from callproof.trace import Ints, Trace
from callproof.trace.durations import duration, self_times, total_times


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
    counted: int
    """How many of the `calls` are polls that were not stored, and so have no times."""


def function_totals(trace: Trace, calls: Iterable[Ints]) -> list[Total]:
    """One for each function, the most time first. Each batch of `calls` lies in one block."""
    # Processes with different releases of UR each have their own entry for one name.
    names = sorted({(traced.api.name, traced.name) for traced in trace.functions})
    index = {name: position for position, name in enumerate(names)}
    row_of = np.array([index[it.api.name, it.name] for it in trace.functions], int)
    figures = np.zeros((len(names), 7), np.int64)
    for ids in calls:
        rows, finished = row_of.take(trace.function[ids]), trace.finished[ids]
        took, own = total_times(trace, ids), self_times(trace, ids)
        made = 1 + (repeats := trace.repeats_of(ids))
        for column, terms in enumerate((made, trace.failed[ids] * made, ~finished, took, own)):
            figures[:, column] += np.bincount(rows, terms, len(names)).astype(np.int64)
        np.maximum.at(figures[:, -2], rows, took)
        np.add.at(figures[:, -1], rows, repeats)
    found = [Total(*name, *row) for name, row in zip(names, figures.tolist(), strict=True)]
    return sorted((total for total in found if total.calls), key=lambda total: -total.total_ns)


def totals_table(trace: Trace, calls: Iterable[Ints], color: bool = False) -> Iterator[str]:
    yield from introduction(trace, color)
    yield ""
    yield from totals_rows(function_totals(trace, calls), color)


def totals_rows(totals: list[Total], color: bool) -> Iterator[str]:
    """The heading, then a line for each."""
    heading = columns("calls", "failed", "total", "self", "mean", "longest")
    yield paint([Span(f"{heading}function (host times)", "faint")], color)
    for total in totals:
        returned = total.calls - total.unfinished - total.counted
        times = (total.total_ns, total.self_ns, total.total_ns / max(returned, 1), total.max_ns)
        figures = columns(
            f"{total.calls:,}",
            f"{total.failed:,}" if total.failed else "",
            *(duration(time) if returned else "" for time in times),
        )
        stuck = f"  {total.unfinished:,} did not return" if total.unfinished else ""
        name = Span(total.name, "ur" if total.api == "ur" else "driver")
        untimed = f"  {total.counted:,} counted, without times" if total.counted else ""
        yield paint([Span(figures), name, Span(untimed, "faint"), Span(stuck, "bad")], color)


def columns(*cells: str) -> str:
    return "".join(f"{cell:>10}" for cell in cells) + "  "
