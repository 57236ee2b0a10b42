"""The results of many checks at a glance."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.findings import Status, Verdict
from callproof.report.style import Span, one_line, paint
from callproof.report.text.verdicts import STATUS_STYLES, status_word
from callproof.trace import StackInfo

if TYPE_CHECKING:
    from callproof.suite import Outcome

_SUFFIX = re.compile(r"\.expect\.ya?ml$", re.IGNORECASE)


def file_labels(outcomes: Iterable["Outcome"]) -> dict[Path, str]:
    """Each file's path with at least its own folder, and without `.expect.yaml`."""
    paths = {outcome.path: outcome.path.absolute() for outcome in outcomes}
    if not paths:
        return {}
    shared = os.path.commonpath([path.parent.parent for path in paths.values()])
    return {given: _SUFFIX.sub("", str(path.relative_to(shared))) for given, path in paths.items()}


def results_table(outcomes: Sequence["Outcome"], color: bool = False) -> str:
    """A Markdown table with a column for each release, and a row for each file or its checks."""
    labels = file_labels(outcomes)
    releases = sorted({outcome.release for outcome in outcomes})
    by_file = len(labels) > 1
    statuses: dict[str, dict[str, list[Status]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        for verdict in outcome.verdicts:
            name = labels[outcome.path] if by_file else verdict.name
            statuses[name][outcome.release].append(verdict.status)

    cells = {name: tuple(_cell(row[it]) for it in releases) for name, row in statuses.items()}
    heading = ["file" if by_file else "check", *(release or "result" for release in releases)]
    named = cells.items() if by_file else _with_rules_merged(cells)
    rows = [[Span(it) for it in heading], *([Span(name), *row] for name, row in named)]
    devices = _devices([outcome.stack for outcome in outcomes if outcome.stack])
    footer = ["", one_line(f"Device: {'; '.join(devices)}.")] if devices else []
    return "\n".join([*_markdown(rows, color), *footer])


def _is_family(name: str) -> bool:
    from callproof.rules import FAMILIES  # slow to import, and many checks have only entries

    return name in FAMILIES


def merge_rules(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """One verdict stands for all the families of rules that have the same to say."""
    groups: dict[object, list[Verdict]] = defaultdict(list)
    for index, verdict in enumerate(verdicts):
        plain = (
            verdict.stretches is None
            and _is_family(verdict.name)
            and not (verdict.findings or verdict.suppressed)
        )
        groups[(verdict.status, verdict.reason, verdict.share) if plain else index].append(verdict)
    return [
        replace(first, name=f"rules: {', '.join(it.name for it in (first, *rest))}")
        if rest
        else first
        for first, *rest in groups.values()
    ]


def _devices(stacks: Sequence[StackInfo]) -> list[str]:
    """A trace lacks the device's own name if its workload did not ask. Another may have it."""
    named = {it.device_used for it in stacks if it.reported.device_name}
    telling = (it for it in stacks if it.reported.device_name or it.device_used not in named)
    return sorted({it.labels["device"] for it in telling})


def _with_rules_merged(rows: dict[str, tuple[Span, ...]]) -> list[tuple[str, tuple[Span, ...]]]:
    """The families of rules share one row, bar those that fare unlike most."""
    families = Counter(row for name, row in rows.items() if _is_family(name))
    usual = max(families, key=families.__getitem__, default=())
    if families[usual] < 2:
        return list(rows.items())
    apart = [(name, row) for name, row in rows.items() if not _is_family(name) or row != usual]
    return [*apart, ("rules" if len(families) == 1 else "other rules", usual)]


def _cell(statuses: Sequence[Status]) -> Span:
    """The worst status among the checks and variants, and its share if not all that ran have it."""
    if not statuses:
        return Span("-", "faint")
    worst = next(status for status in STATUS_STYLES if status in statuses)
    ran = len(statuses) - statuses.count(Status.SKIPPED)
    share = f" ({statuses.count(worst)} of {ran})" if statuses.count(worst) < ran else ""
    return Span(status_word(worst) + share, STATUS_STYLES[worst])


def _markdown(rows: list[list[Span]], color: bool) -> list[str]:
    texts = [[one_line(cell.text).replace("|", r"\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    lines = [
        " | ".join(
            paint([Span(text.ljust(width), cell.style)], color)
            for cell, text, width in zip(row, row_texts, widths, strict=True)
        )
        for row, row_texts in zip(rows, texts, strict=True)
    ]
    lines.insert(1, " | ".join("-" * width for width in widths))
    return [f"| {line} |" for line in lines]
