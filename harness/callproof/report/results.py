"""The release-by-expectation table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.findings import Status
from callproof.report.text import Span, one_line, paint
from callproof.report.verdicts import STATUS_STYLES, status_word

if TYPE_CHECKING:
    from callproof.suite import Outcome

_SUFFIX = re.compile(r"\.expect\.ya?ml$")


def file_labels(outcomes: Iterable["Outcome"]) -> dict[Path, str]:
    """Each file's path from the folder that they all share, without `.expect.yaml`."""
    paths = {outcome.path: outcome.path.absolute() for outcome in outcomes}
    if not paths:
        return {}
    shared = os.path.commonpath([path.parent for path in paths.values()])
    return {given: _SUFFIX.sub("", str(path.relative_to(shared))) for given, path in paths.items()}


def results_table(outcomes: Sequence["Outcome"], color: bool = False) -> str:
    """A Markdown table with a row for each check and a column for each release."""
    labels = file_labels(outcomes)
    releases = sorted({outcome.release for outcome in outcomes})
    statuses: dict[tuple[str, str], dict[str, list[Status]]] = defaultdict(dict)
    for outcome in outcomes:
        for verdict in outcome.verdicts:
            row = statuses[labels[outcome.path], verdict.name]
            row.setdefault(outcome.release, []).append(verdict.status)

    rows = [[Span("file"), Span("check"), *(Span(release or "result") for release in releases)]]
    rows += [
        [Span(file), Span(name), *(_cell(row.get(release, [])) for release in releases)]
        for (file, name), row in statuses.items()
    ]
    devices = sorted({o.stack["device"] for o in outcomes if "device" in o.stack})
    footer = ["", one_line(f"Device: {'; '.join(devices)}.")] if devices else []
    return "\n".join([*_markdown(rows, color), *footer])


def _cell(statuses: Sequence[Status]) -> Span:
    """The worst status among the variants, and its share if not all that ran have it."""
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
