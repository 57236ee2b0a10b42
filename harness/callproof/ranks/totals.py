"""`show --summary` of a folder: each function's totals, and the ranks that are unlike the rest."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from callproof.findings import Share
from callproof.ranks.survey import Survey, grouped
from callproof.report import Filters, function_totals, select_calls
from callproof.report.style import Span, counted, paint
from callproof.report.text.device_totals import DeviceTotal, added_up, device_rows, device_totals
from callproof.report.text.totals import Total, totals_rows
from callproof.report.text.verdicts import share_json
from callproof.trace import Trace
from callproof.trace.durations import duration

_SLOW_FACTOR, _SLOW_NS = 3, 100_000_000
"""A rank is slow in a function if it takes that many times the median, and that much longer."""


@dataclass(frozen=True)
class _FunctionRow:
    total: Total
    share: Share
    remarks: list[str]


class FolderTotals:
    def __init__(self, folder: Path, filters: Filters) -> None:
        def totals(trace: Trace) -> tuple[list[Total], list[DeviceTotal]]:
            selection = select_calls(trace, filters)
            return function_totals(trace, selection.matching), device_totals(trace, selection)

        self._survey = survey = Survey(folder, totals, "reading")
        self.faults, self.warnings = survey.faults, survey.warnings
        functions = grouped(
            ((total.api, total.name), (path, total))
            for path, (answer, _) in survey.answers.items()
            for total in answer
        )
        rows = (self._row(dict(each)) for each in functions.values())
        self._rows = sorted(rows, key=lambda row: -row.total.total_ns)
        self._on_device = added_up(it for _, answer in survey.answers.values() for it in answer)

    def lines(self, color: bool) -> Iterator[str]:
        if not self._survey.answers:
            return
        calls = sum(row.total.calls for row in self._rows)
        yield paint([Span(f"{counted(calls, 'call')} in {self._survey.size}", "strong")], color)
        for stack, share in self._survey.stacks.items():
            yield paint([Span(str(stack)), Span(f" {share}", "faint")], color)
        yield from (paint([Span(f"warning: {text}", "warn")], color) for text in self.warnings)
        yield ""
        heading, *lines = totals_rows([row.total for row in self._rows], color)
        yield heading
        for line, row in zip(lines, self._rows, strict=True):
            yield line + paint([Span(f"  {it}", "warn") for it in row.remarks], color)
        yield from device_rows(self._on_device, color)

    def json_lines(self) -> Iterator[str]:
        for row in self._rows:
            yield json.dumps(asdict(row.total) | share_json(row.share) | {"remarks": row.remarks})
        yield from map(json.dumps, map(asdict, self._on_device))

    def _row(self, each: Mapping[Path, Total]) -> _FunctionRow:
        totals = list(each.values())
        total = Total(
            totals[0].api,
            totals[0].name,
            calls=sum(it.calls for it in totals),
            failed=sum(it.failed for it in totals),
            unfinished=sum(it.unfinished for it in totals),
            total_ns=sum(it.total_ns for it in totals),
            self_ns=sum(it.self_ns for it in totals),
            max_ns=max(it.max_ns for it in totals),
            counted=sum(it.counted for it in totals),
        )
        return _FunctionRow(total, self._survey.share(each), list(self._remarks(each)))

    def _remarks(self, each: Mapping[Path, Total]) -> Iterator[str]:
        survey = self._survey
        if len(each) < len(survey.answers):
            yield f"called {survey.share(each)}"
        counts = Counter(it.calls for it in each.values())
        [(usual, ranks)] = counts.most_common(1)
        if 2 * ranks <= len(each):
            most = max(each, key=lambda path: each[path].calls)
            yield f"{min(counts):,} to {max(counts):,} calls each, most in {survey.names([most])}"
        elif odd := [path for path, it in each.items() if it.calls != usual]:
            ends = sorted({pick(counts.keys() - {usual}) for pick in (min, max)})
            calls = " to ".join([*(f"{it:,}" for it in ends[:-1]), counted(ends[-1], "call")])
            yield f"{calls}, not {usual:,}, in {survey.names(odd)}"
        failing = [path for path, it in each.items() if it.failed]
        if 0 < len(failing) < len(each):
            yield f"fails {survey.share(failing)}"
        if stuck := [path for path, it in each.items() if it.unfinished]:
            yield f"did not return {survey.share(stuck)}"
        slowest = max(each, key=lambda path: each[path].total_ns)
        took, typical = each[slowest].total_ns, median(it.total_ns for it in each.values())
        if took > max(_SLOW_FACTOR * typical, typical + _SLOW_NS):
            yield f"{duration(took)}, not {duration(typical)}, in {survey.names([slowest])}"
