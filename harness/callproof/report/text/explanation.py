"""The answers of `callproof why`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from callproof.report.style import Look, Span, Style, paint, wrapped
from callproof.report.text.backtrace import origin_lines
from callproof.report.text.rows import thread_label
from callproof.report.text.spelling import Speller
from callproof.trace import Trace

if TYPE_CHECKING:
    from callproof.order import Explanation, Relation


class Explainer:
    """Lays out calls, each above what is said of it."""

    def __init__(self, trace: Trace, look: Look) -> None:
        self._trace = trace
        self._look = look
        self._speller = Speller(trace)

    def tree(self, root: "Explanation") -> Iterator[str]:
        """A chain of single causes stays at one indentation, however long it is."""
        pending = [(root, "", "")]
        while pending:
            node, lead, margin = pending.pop()
            rail = "|   " if node.causes else "    "
            yield from self._statement(node, lead, margin + rail, "" if node.causes else "warn")
            if len(node.causes) == 1:
                pending.append((node.causes[0], margin, margin))
                continue
            for position, cause in enumerate(reversed(node.causes)):
                pending.append((cause, f"{margin}+- ", margin + ("|  " if position else "   ")))

    def relation(self, first: int, second: int, relation: "Relation") -> Iterator[str]:
        for call in (first, second):
            yield from self._call(call, "", "    ")
        yield ""
        yield paint([Span(f"{relation.ordering}: {relation.text}", "strong")], self._look.color)
        for number, link in enumerate(relation.chain, start=1):
            yield from self._statement(link, f"{number:>3}. ", " " * 9, "")

    def _statement(
        self, node: "Explanation", lead: str, margin: str, style: Style
    ) -> Iterator[str]:
        if node.call is not None:
            yield from self._call(node.call, lead, margin)
            lead = margin
        yield paint([Span(lead, "faint"), Span(node.text, style)], self._look.color)

    def _call(self, call_id: int, lead: str, margin: str) -> Iterator[str]:
        trace = self._trace
        call = trace[call_id]
        outermost = trace.outermost(call_id)
        place = f"#{call_id} {thread_label(trace, call.thread)}".rstrip()
        spans = self._speller.call(call)
        if outermost != call_id:
            spans += [Span(" "), Span(f"(in #{outermost} {trace[outermost].name})", "faint")]
        first = [Span(f"{lead}{place} ", "faint")]
        for line in wrapped(first, spans, self._look.width, f"{margin}    "):
            yield paint(line, self._look.color)
        for line in origin_lines(call.backtrace, self._look.backtraces):
            yield paint([Span(f"{margin}  ", "faint"), *line], self._look.color)
