"""The difference between two traces, for a terminal and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from callproof.findings import Status
from callproof.report.run_header import mishap, stack_json, warning_lines
from callproof.report.style import Span, Style, counted, paint, shortened
from callproof.report.text.verdicts import STATUS_STYLES, left_out
from callproof.trace import Trace

if TYPE_CHECKING:
    from callproof.differ import Altered, Change, Difference

_MAX_CHANGES = 30
_MAX_EDITS = 12
_MAX_VALUES = 6
_MAX_CONTEXT = 15
_MAX_TEXT = 240
_EDIT_STYLES: dict[str, Style] = {"added": "string", "removed": "bad", "changed": "warn"}


def render_difference(
    difference: "Difference", color: bool = False, traces: tuple[Trace, Trace] | None = None
) -> str:
    """The changes, then what else differs between the stacks, then the conclusion."""
    blocks: list[list[list[Span]]] = []
    if traces:
        sides = list(zip(("A: ", "B: "), traces, strict=True))
        blocks.append([[Span(f"{side}{trace.info.stack}", "faint")] for side, trace in sides])
        blocks.append([[Span(side + text, "bad")] for side, it in sides if (text := mishap(it))])
        blocks.append([line for side, trace in sides for line in warning_lines(trace, side)])
    blocks += [list(change_lines(change)) for change in difference.changes[:_MAX_CHANGES]]
    blocks.append(left_out(len(difference.changes) - _MAX_CHANGES, "change"))
    for title, values in context_of(difference).items():
        blocks.append([[Span(f"{title}:", "strong")], *_value_lines(values, _MAX_CONTEXT, "  ")])
    blocks.append([[Span(f"not compared: {reason}", "warn")] for reason in difference.unknown])
    blocks.append([[Span(conclusion(difference), STATUS_STYLES[difference.status])]])
    return "\n\n".join("\n".join(paint(line, color) for line in block) for block in blocks if block)


def context_of(difference: "Difference") -> dict[str, Sequence["Altered"]]:
    """What differs without making the runs differ, under its titles."""
    context = {
        "versions": difference.versions,
        "extensions": difference.extensions,
        "answers to queries": difference.answers,
    }
    return {title: values for title, values in context.items() if values}


def conclusion(difference: "Difference") -> str:
    found = counted(len(difference.changes), "change")
    if not difference.changes:
        found = "no difference" if difference.status == Status.PASSED else "undecided: no change"
    before, after = difference.compared
    noise = f"; {counted(len(difference.noise), 'change')} put down to noise"
    return f"{found} in {before:,} and {after:,} calls compared{noise if difference.noise else ''}"


def change_lines(change: "Change") -> Iterator[list[Span]]:
    sides = (("A", change.before), ("B", change.after))
    places = ", ".join(f"call {call} of {side}" for side, call in sides if call is not None)
    first = "first at " if change.count > 1 else ""
    yield [
        Span(f"{change.heading}:", "strong"),
        Span(f"  ({first}{places})" if places else "", "faint"),
    ]
    if change.note:
        yield [Span(f"  {change.note}", "bad")]
    for edit in change.edits[:_MAX_EDITS]:
        yield [Span("  "), Span(str(edit), _EDIT_STYLES[edit.kind])]
        yield from _value_lines(edit.values, _MAX_VALUES, "      ")
    yield from left_out(len(change.edits) - _MAX_EDITS, "edit", "  ")


def _value_lines(values: Sequence["Altered"], limit: int, indent: str) -> list[list[Span]]:
    lines = [[Span(indent + shortened(str(value), _MAX_TEXT))] for value in values[:limit]]
    return lines + left_out(len(values) - limit, "value", indent)


def difference_json(
    difference: "Difference", traces: tuple[Trace, Trace] | None = None
) -> dict[str, object]:
    """The object that `diff --json` prints."""
    return {
        "passed": difference.status == Status.PASSED,
        **asdict(difference),
        "stacks": [stack_json(trace.info.stack) for trace in traces or ()],
    }
