"""A stretch of a trace as a table."""

from collections.abc import Iterator, Sequence

from callproof.report.html.backtrace import origin
from callproof.report.html.markup import Markup, prose, styled, tag
from callproof.report.style import counted
from callproof.report.text.rows import Remark, Row, thread_label
from callproof.report.text.spelling import Speller
from callproof.trace import Trace

_MARKS = {">": "blamed", "*": "evidence", "": ""}


def stretch(trace: Trace, rows: Sequence[Row], title: str = "Trace") -> Markup:
    shown = sum(not isinstance(row, Remark) for row in rows)
    caption = tag("h4", title, tag("small", f"{shown} of {counted(len(trace), 'call')}"))
    return tag("div.stretch", caption, tag("table.calls", _rows(trace, rows)))


def _rows(trace: Trace, rows: Sequence[Row]) -> Iterator[Markup]:
    speller = Speller(trace)
    for row in rows:
        indent = f"--depth:{row.depth}"
        if isinstance(row, Remark):
            yield tag("tr.remark", tag("td"), tag("td", row.text, style=indent))
            continue
        call = trace[row.call]
        line = tag("div.call", styled(speller.call(call)))
        yield tag(
            f"tr.{_MARKS[row.mark]}",
            tag("td.id", f"{call.id} {thread_label(trace, call.thread)}".rstrip()),
            tag(
                "td",
                line,
                row.note and tag("span.note", prose(row.note)),
                origin(row.backtrace),
                style=indent,
            ),
            data_call=call.id,
        )
