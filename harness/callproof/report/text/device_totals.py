"""Runs and device times for each kernel, and for each function that transfers memory."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from itertools import groupby

import numpy as np

from callproof.objects.kernels import Kernels
from callproof.report.selection import Selection
from callproof.report.style import Span, counted, paint
from callproof.report.text.totals import columns
from callproof.trace import Ints, Trace
from callproof.trace.durations import duration
from callproof.trace.timing_files import is_timed


@dataclass(frozen=True)
class DeviceTotal:
    kernel: str | None
    function: str | None
    """For a transfer, and for a kernel whose name the trace does not tell."""
    runs: int = 0
    device_ns: int = 0
    longest_ns: int = 0
    untimed: int = 0
    """The commands that were accepted, and have no run."""


def device_totals(trace: Trace, selection: Selection) -> list[DeviceTotal]:
    """Of the runs whose append or submission is selected."""
    if not trace.info.device_times:
        return []
    totals, has_run = [], np.zeros(len(trace), bool)
    for times in trace.device_time_batches():
        has_run[times.call] = True
        times = times[selection.matches_each(times.call) | selection.matches_each(times.submission)]
        for what, rows in _by_work(trace, times.call):
            took = times.duration[rows]
            totals.append(DeviceTotal(*what, len(took), int(took.sum()), int(took.max())))
        totals = added_up(totals)
    for ids in selection.matching:
        ids = trace.where(lambda it: is_timed(it.api.name, it.row), ids[~has_run[ids]])
        missed = _by_work(trace, ids[trace.finished[ids] & ~trace.failed[ids]])
        totals = added_up([*totals, *(DeviceTotal(*it, untimed=len(rows)) for it, rows in missed)])
    return totals


def added_up(totals: Iterable[DeviceTotal]) -> list[DeviceTotal]:
    """One for each kernel or function, the most time first."""

    def work(total: DeviceTotal) -> tuple[str, str]:
        return total.kernel or "", total.function or ""

    sums = []
    for _, alike in groupby(sorted(totals, key=work), work):
        kernels, functions, runs, took, longest, untimed = zip(*map(astuple, alike), strict=True)
        figures = sum(runs), sum(took), max(longest), sum(untimed)
        sums.append(DeviceTotal(kernels[0], functions[0], *figures))
    return sorted(sums, key=lambda it: -it.device_ns)


def _by_work(trace: Trace, calls: Ints) -> Iterator[tuple[tuple[str | None, str | None], Ints]]:
    """Each kernel or function, with its places in `calls`."""
    if not len(calls):
        return
    names, kernels = Kernels.of(trace).among(calls)
    keys = np.where(kernels >= 0, kernels, ~trace.function[calls])
    for key in np.unique(keys).tolist():
        what = (str(names[key]), None) if key >= 0 else (None, trace.functions[~key].name)
        yield what, np.flatnonzero(keys == key)


def device_rows(totals: list[DeviceTotal], color: bool) -> Iterator[str]:
    """A table to follow another, or nothing."""
    if totals:
        yield ""
        heading = columns("runs", "total", "mean", "longest")
        yield paint([Span(f"{heading}kernel or transfer (device times)", "faint")], color)
    for total in totals:
        times = total.device_ns, total.device_ns / max(total.runs, 1), total.longest_ns
        figures = columns(f"{total.runs:,}", *(duration(it) if total.runs else "" for it in times))
        name = Span(total.kernel, "strong") if total.kernel else Span(f"{total.function}", "driver")
        untimed = f"  {counted(total.untimed, 'command')} not timed" if total.untimed else ""
        yield paint([Span(figures), name, Span(untimed, "warn")], color)
