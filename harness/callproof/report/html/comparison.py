"""The report of `callproof diff`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from callproof.findings import Evidence
from callproof.report.html.markup import Children, Markup, styled, tag
from callproof.report.html.page import MAX_DETAIL_BYTES, facts, mishaps, table, write_page
from callproof.report.html.stretch import stretch
from callproof.report.run_header import mishap
from callproof.report.style import counted, shortened
from callproof.report.text.costs import NO_COSTS, trend_style
from callproof.report.text.difference import (
    cause_lines,
    causes_by_head,
    conclusion,
    context_of,
    headlines,
    remarks,
    tone,
)
from callproof.report.text.excerpt import Extent, excerpt
from callproof.trace import Coverage, Trace

if TYPE_CHECKING:
    from callproof.differ import Cause, Difference

_MAX_CAUSES = 20
_MAX_COSTS = 15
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
    for head, causes in causes_by_head(difference).items():
        cards.append(tag("h2", f"Changes to {head}"))
        shown = 0
        while shown < min(len(causes), _MAX_CAUSES) and sum(map(len, cards)) < MAX_DETAIL_BYTES:
            is_open = len(cards) <= _OPEN_CARDS
            cards.append(_card(causes[shown], difference, before, after, is_open))
            shown += 1
        if rest := len(causes) - shown:
            left_out.append(f"{counted(rest, 'more change')} to {head}, which --json lists.")
    left_out.append("Every call but those around the first occurrence of each change.")
    content: list[Children] = [
        mishaps(f"{side}: {text}" for side, trace in sides.items() if (text := mishap(trace))),
        [facts(trace.info.stack, side) for side, trace in sides.items()],
        _headlines(difference),
        _costs(difference, left_out),
        cards,
        [(tag("h2", title), _lines(texts)) for title, texts in remarks(difference).items()],
        list(_context(difference, left_out)),
    ]
    write_page(path, conclusion(difference), tone(difference), content, left_out)


def _headlines(difference: "Difference") -> Children:
    rows = [
        tag(
            "tr",
            tag("td", tag(f"span.badge.{it.severity}", it.severity)),
            tag("td", tag("b", it.topic)),
            tag("td", shortened(it.text, _MAX_TEXT)),
        )
        for it in headlines(difference)
    ]
    return [tag("h2", "What matters most"), _brief((), rows)] if rows else None


def _costs(difference: "Difference", left_out: list[str]) -> Iterator[Markup]:
    rows = [
        tag(
            "tr",
            tag("td", shortened(it.name, _MAX_TEXT)),
            (tag("td", text) for text in (*it.amounts, it.growth)),
            tag("td", tag(f"span.{trend_style(it)}", it.trend)),
        )
        for it in difference.costs[:_MAX_COSTS]
    ]
    if rest := difference.costs[_MAX_COSTS:]:
        left_out.append(f"{counted(len(rest), 'more cost')}, which --json lists.")
    if rows or not difference.unknown:
        yield tag("h2", "Costs")
        yield _brief(("", "A", "B", "change", ""), rows) if rows else tag("p.faint", NO_COSTS)
    yield from (tag("p.faint", text) for text in difference.notes)


def _lines(texts: list[str]) -> Markup:
    rows = (tag("tr", tag("td", shortened(it, _MAX_TEXT))) for it in texts[:_MAX_VALUES])
    return _brief((), rows)


def _brief(headings: Sequence[str], rows: Children) -> Markup:
    head = tag("thead", tag("tr", (tag("th", it) for it in headings))) if headings else None
    return tag("div.card", tag("table.brief", head, tag("tbody", rows)))


def _card(
    cause: "Cause", difference: "Difference", before: Trace, after: Trace, is_open: bool
) -> Markup:
    change = cause.as_change()
    sides = (
        _side("A", before, change.before, [(edit.before, edit.kind) for edit in change.edits]),
        _side("B", after, change.after, [(edit.after, edit.kind) for edit in change.edits]),
    )
    account = tag("pre", ([styled(line), "\n"] for line in cause_lines(cause, difference)))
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
