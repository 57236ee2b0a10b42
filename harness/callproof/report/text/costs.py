"""The table of what grew or shrank between two runs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from callproof.report.style import Span, Style, shortened
from callproof.report.text.verdicts import left_out

if TYPE_CHECKING:
    from callproof.differ import Cost

NO_COSTS = "nothing grew or shrank"
_MAX_ROWS = 12
_MAX_NAME = 160
_STYLES: dict[str, Style] = {"grew": "warn", "shrank": "good"}


def trend_style(cost: "Cost") -> Style:
    return _STYLES.get(cost.trend, "faint")


def cost_lines(costs: Sequence["Cost"]) -> Iterator[list[Span]]:
    if not costs:
        yield [Span("costs:", "strong"), Span(f" {NO_COSTS}")]
        return
    yield [Span("costs:", "strong")]
    yield [Span(_columns("A", "B", "change").rstrip(), "faint")]
    for cost in costs[:_MAX_ROWS]:
        figures, name = _columns(*cost.amounts, cost.growth), shortened(cost.name, _MAX_NAME)
        yield [Span(figures + name), Span(f": {cost.trend}", trend_style(cost))]
    yield from left_out(len(costs) - _MAX_ROWS, "cost", "  ")


def _columns(*cells: str) -> str:
    return "".join(f"{cell:>12}" for cell in cells) + "  "
