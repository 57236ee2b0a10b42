"""The difference between two traces, for a terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, NamedTuple

from callproof.findings import Severity, Status
from callproof.report.run_header import mishap, stack_json, warning_lines
from callproof.report.style import Span, Style, counted, paint, shortened
from callproof.report.text.backtrace import backtraces_json, origin_lines
from callproof.report.text.costs import cost_lines
from callproof.report.text.verdicts import STATUS_STYLES, left_out
from callproof.symbols import Backtrace
from callproof.trace import Trace

if TYPE_CHECKING:
    from callproof.differ import Altered, Cause, Difference

_MAX_HEADLINES = 6
_MAX_CAUSES = 15
_MAX_EDITS = 12
_MAX_VALUES = 6
_MAX_CONTEXT = 15
_MAX_TEXT = 240
_EDIT_STYLES: dict[str, Style] = {"added": "string", "removed": "bad", "changed": "warn"}


WORK, SET_UP = "the device's work", "set-up"


class Headline(NamedTuple):
    """One of the first lines of a comparison."""

    severity: Severity
    topic: str
    text: str


def render_difference(
    difference: "Difference",
    color: bool = False,
    traces: tuple[Trace, Trace] | None = None,
    backtraces: bool = False,
) -> str:
    """What matters most, the changes, what else differs between the stacks, and the costs."""
    blocks: list[list[list[Span]]] = []
    sides = list(zip(("A: ", "B: "), traces or (), strict=False))
    blocks.append([[Span(f"{side}{trace.info.stack}", "faint")] for side, trace in sides])
    blocks.append([[Span(side + text, "bad")] for side, it in sides if (text := mishap(it))])
    if difference.findings or len(difference.causes) > 1:
        blocks.append([_headline(it) for it in headlines(difference)])
    blocks.append([line for side, trace in sides for line in warning_lines(trace, side)])
    for head, causes in causes_by_head(difference).items():
        first, *rest = (
            list(cause_lines(it, difference, backtraces)) for it in causes[:_MAX_CAUSES]
        )
        blocks += [[[Span(f"changes to {head}:", "strong")], *first], *rest]
        blocks.append(left_out(len(causes) - _MAX_CAUSES, "cause"))
    for title, texts in remarks(difference).items():
        blocks.append([[Span(f"{title}:", "strong")], *_listed(texts, _MAX_CONTEXT, "  ")])
    for title, values in context_of(difference).items():
        blocks.append([[Span(f"{title}:", "strong")], *_listed(values, _MAX_CONTEXT, "  ")])
    if difference.costs or not difference.unknown:
        blocks.append(list(cost_lines(difference.costs)))
    blocks.append([[Span(f"note: {text}", "faint")] for text in difference.notes])
    blocks.append([[Span(f"not compared: {reason}", "warn")] for reason in difference.unknown])
    blocks.append([[Span(conclusion(difference), STATUS_STYLES[tone(difference)])]])
    return "\n\n".join("\n".join(paint(line, color) for line in block) for block in blocks if block)


def headlines(difference: "Difference") -> list[Headline]:
    """The first of each topic, and as many more as fit."""
    work, set_up = (
        [
            Headline(Severity.ERROR, head, _gist(it))
            for it in causes_by_head(difference).get(head, ())
        ]
        for head in (WORK, SET_UP)
    )
    found = [Headline(it.severity, it.check, it.message) for it in difference.findings]
    lines, seen = [*work, *found, *set_up], Counter[str]()
    places = []
    for index, line in enumerate(lines):
        places.append((seen[line.topic], index))
        seen[line.topic] += 1
    return [lines[it] for it in sorted(index for _, index in sorted(places)[:_MAX_HEADLINES])]


def _gist(cause: "Cause") -> str:
    change = cause.as_change()
    edits = (f"{it} ({it.values[0]})" if it.values else str(it) for it in change.edits)
    return f"{change.heading}: {change.note or ', '.join(edits)}"


def _headline(line: Headline) -> list[Span]:
    style: Style = "bad" if line.severity is Severity.ERROR else "warn"
    return [Span(f"{line.severity}: {line.topic}: ", style), Span(shortened(line.text, _MAX_TEXT))]


def causes_by_head(difference: "Difference") -> dict[str, list["Cause"]]:
    heads: dict[str, list[Cause]] = {}
    for cause in difference.causes:
        heads.setdefault(WORK if cause.touches_work else SET_UP, []).append(cause)
    return heads


def remarks(difference: "Difference") -> dict[str, list[str]]:
    """The lines of output, the probes and what was accepted, under their titles."""
    output = next((it for it in difference.findings if it.check == "output"), None)
    found = {
        "output": [output.message, *output.details] if output and output.details else [],
        "start-up probes and the like, which do not count": [
            f"{it.heading}: {', '.join(map(str, it.edits))}" for it in difference.probes
        ],
        "accepted": [
            f"{it.source.path}:{it.source.line}: {it.reason}" for it in difference.accepted
        ],
    }
    return {title: texts for title, texts in found.items() if texts}


def context_of(difference: "Difference") -> dict[str, Sequence["Altered"]]:
    """What differs without making the runs differ, under its titles."""
    context = {
        "versions": difference.versions,
        "extensions": difference.extensions,
        "answers to queries": difference.answers,
    }
    return {title: values for title, values in context.items() if values}


def is_worth_telling(difference: "Difference") -> bool:
    """Among the checks of a suite, where one that found nothing takes a line."""
    has_news = any(it.trend in ("shrank", "not judged") for it in difference.costs)
    return tone(difference) != Status.PASSED or has_news or bool(difference.accepted)


def tone(difference: "Difference") -> Status:
    """A comparison with a warning passes, but is not shown in green."""
    has_warning = difference.status == Status.PASSED and difference.findings
    return Status.UNDECIDED if has_warning else difference.status


def conclusion(difference: "Difference") -> str:
    found = counted(len(difference.changes), "change")
    if not difference.changes:
        found = "no change" if difference.findings or difference.unknown else "no difference"
        found = f"undecided: {found}" if difference.status == Status.UNDECIDED else found
    before, after = difference.compared
    parts = [f"{found} in {before:,} and {after:,} calls compared"]
    for severity in Severity:
        if own := [it.check for it in difference.findings if it.severity is severity]:
            parts.append(f"{counted(len(own), severity)} ({', '.join(dict.fromkeys(own))})")
    if difference.noise:
        parts.append(f"{counted(len(difference.noise), 'change')} put down to noise")
    if difference.accepted:
        parts.append(f"{counted(len(difference.accepted), 'change')} accepted")
    return "; ".join(parts)


def cause_lines(
    cause: "Cause", difference: "Difference", whole: bool = False
) -> Iterator[list[Span]]:
    change = cause.as_change()
    sides = (("A", change.before), ("B", change.after))
    places = ", ".join(f"call {call} of {side}" for side, call in sides if call is not None)
    first = "first at " if change.count > 1 else ""
    yield [
        Span(f"{change.heading}:", "strong"),
        Span(f"  ({first}{places})" if places else "", "faint"),
    ]
    outermost = difference.backtraces_of(change)
    said = [line for it in outermost for line in origin_lines(it, whole)]
    yield from _origins(outermost, whole, "  ", [])
    if change.note:
        yield [Span(f"  {change.note}", "bad")]
    for edit in change.edits[:_MAX_EDITS]:
        yield [Span("  "), Span(str(edit), _EDIT_STYLES[edit.kind])]
        yield from _listed(edit.values, _MAX_VALUES, "      ")
        yield from _origins(difference.backtraces_of(edit), whole, "      ", said)
    yield from left_out(len(change.edits) - _MAX_EDITS, "edit", "  ")
    if cause.elsewhere:
        yield [Span(shortened(f"  also in {', '.join(cause.elsewhere)}", _MAX_TEXT), "faint")]


def _origins(
    pair: tuple[Backtrace, Backtrace], whole: bool, indent: str, said: list[list[Span]]
) -> Iterator[list[Span]]:
    """Where a call was made in each trace, less the lines that are already `said`."""
    a, b = ([it for it in origin_lines(frames, whole) if it not in said] for frames in pair)
    sides = [("A: ", a), ("B: ", b)] if all(pair) and a != b else [("", a or b)]
    for lead, lines in sides:
        for number, line in enumerate(lines):
            yield [Span(indent + (" " * len(lead) if number else lead), "faint"), *line]


def _listed(values: Sequence[object], limit: int, indent: str) -> list[list[Span]]:
    lines = [[Span(indent + shortened(str(value), _MAX_TEXT))] for value in values[:limit]]
    return lines + left_out(len(values) - limit, "value", indent)


def difference_json(
    difference: "Difference", traces: tuple[Trace, Trace] | None = None
) -> dict[str, object]:
    """The object that `diff --json` prints."""
    places = {change: index for index, change in enumerate(difference.changes)}
    plain = asdict(replace(difference, causes=(), findings=(), accepted=(), backtraces={}))
    del plain["backtraces"]
    return {
        "passed": difference.status == Status.PASSED,
        **plain,
        "changes": [
            asdict(it) | backtraces_json(difference.backtraces_of(it)) for it in difference.changes
        ],
        "causes": [
            {
                "touches_work": it.touches_work,
                "changes": [places[change] for change in it.changes],
                "edits": list(map(asdict, it.edits)),
            }
            for it in difference.causes
        ],
        "findings": [
            {
                "check": it.check,
                "severity": it.severity,
                "message": it.message,
                "details": it.details,
            }
            for it in difference.findings
        ],
        "accepted": [{"source": str(it.source), "reason": it.reason} for it in difference.accepted],
        "stacks": [stack_json(trace.info.stack) for trace in traces or ()],
    }
