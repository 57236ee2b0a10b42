"""The report of `callproof diff`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.findings import Evidence
from callproof.report.html.markup import Children, Markup, styled, tag
from callproof.report.html.page import MAX_DETAIL_BYTES, facts, mishaps, table, write_page
from callproof.report.html.stretch import stretch
from callproof.report.run_header import mishap
from callproof.report.style import counted, shortened
from callproof.report.text.difference import change_lines, conclusion, context_of
from callproof.report.text.excerpt import Extent, excerpt
from callproof.trace import Coverage, Trace

if TYPE_CHECKING:
    from callproof.differ import Change, Difference

_MAX_CHANGES = 40
_OPEN_CARDS = 3
_EXTENT = Extent(evidence=12, before=1, after=1, inside=8)
_MAX_VALUES = 100
_MAX_TEXT = 300


def write_difference_html(
    path: Path, difference: "Difference", before: Trace, after: Trace
) -> None:
    sides = {"A": before, "B": after}
    left_out = [f"Not compared: {reason}" for reason in difference.unknown[:_MAX_VALUES]]
    left_out += [f"{side}: {text}" for side, t in sides.items() for text in Coverage.of(t).warnings]
    cards: list[Markup] = []
    for change in difference.changes[:_MAX_CHANGES]:
        if sum(map(len, cards)) < MAX_DETAIL_BYTES:
            cards.append(_card(change, before, after, is_open=len(cards) < _OPEN_CARDS))
    if rest := len(difference.changes) - len(cards):
        left_out.append(f"{counted(rest, 'more change')}, which --json lists.")
    left_out.append("Every call but those around the first occurrence of each change.")
    content: list[Children] = [
        mishaps(f"{side}: {text}" for side, trace in sides.items() if (text := mishap(trace))),
        [facts(trace.info.stack, side) for side, trace in sides.items()],
        [tag("h2", "Changes"), *cards] if cards else None,
        list(_context(difference, left_out)),
    ]
    write_page(path, conclusion(difference), difference.status, content, left_out)


def _card(change: "Change", before: Trace, after: Trace, is_open: bool) -> Markup:
    sides = (
        _side("A", before, change.before, [(edit.before, edit.kind) for edit in change.edits]),
        _side("B", after, change.after, [(edit.after, edit.kind) for edit in change.edits]),
    )
    account = tag("pre", ([styled(line), "\n"] for line in change_lines(change)))
    return tag(
        "details.card.change",
        tag("summary", account),
        tag("div.sides", sides),
        open="" if is_open else None,
    )


def _side(
    title: str, trace: Trace, outermost: int | None, edits: list[tuple[int | None, str]]
) -> Markup:
    evidence = [Evidence(call, kind) for call, kind in edits if call is not None]
    if not evidence and outermost is not None:
        evidence = [Evidence(outermost)]
    rows = excerpt(trace, evidence, _EXTENT, blame=False)
    shown = (
        stretch(trace, rows, title)
        if rows
        else tag("p.faint", f"{title} has nothing in this place.")
    )
    return tag("div.scope", shown)


def _context(difference: "Difference", left_out: list[str]) -> Iterator[Markup]:
    for title, values in context_of(difference).items():
        rows = (
            tag("tr", (tag("td", _side_text(text)) for text in (v.name, v.before, v.after)))
            for v in values[:_MAX_VALUES]
        )
        yield tag("h2", title.capitalize())
        yield table(("", "A", "B"), rows)
        if rest := values[_MAX_VALUES:]:
            left_out.append(f"{len(rest):,} more {title}, which --json lists.")


def _side_text(text: str | None) -> str:
    return tag("span.faint", "absent") if text is None else shortened(text, _MAX_TEXT)
