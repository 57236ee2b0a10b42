"""The threads of a hang or a crash, each with its backtrace."""

from collections.abc import Iterator

from callproof.report.style import Span, counted
from callproof.report.text.backtrace import backtrace_lines
from callproof.trace.thread_dump import ThreadDump
from callproof.trace.whereabouts import alike, heading, is_telling

_MAX_GROUPS = 32
_MAX_LINES = 24
_INDENT = Span("    ")


def dump_lines(dump: ThreadDump, unfold: bool = False) -> Iterator[list[Span]]:
    """Unless `unfold`, threads that are only in the platform's code are just counted."""
    groups = alike(dump.threads)
    shown = groups if unfold else [it for it in groups if is_telling(it[0])] or groups
    shown = shown if unfold else shown[:_MAX_GROUPS]
    several = len({it.pid for it in dump.threads}) > 1
    for group in shown:
        pids = {it.pid for it in group}
        whose = f"process {group[0].pid}" if len(pids) == 1 else f"{len(pids):,} processes"
        title = Span(heading(group), "bad" if group[0].fault else "strong")
        yield [title, Span(f" ({whose})" if several else "", "faint")]
        lines = list(backtrace_lines(group[0].backtrace, unfold))
        if not unfold and lines[_MAX_LINES:]:
            lines[_MAX_LINES:] = [[Span("... and further out", "faint")]]
        yield from ([_INDENT, *line] for line in lines)
        yield []
    if rest := len(dump.threads) - sum(map(len, shown)):
        text = f"{counted(rest, 'more thread')}, which `why --backtraces` shows with every frame"
        yield [Span(text, "faint")]
    yield from ([Span(note, "warn")] for note in dump.notes)


def dump_json(dump: ThreadDump) -> dict[str, object]:
    return {
        "threads": [
            {
                "pid": it.pid or None,
                "tid": it.tid,
                "name": it.name,
                "fault": it.fault or None,
                "backtrace": [frame.as_json() for frame in it.backtrace],
            }
            for it in dump.threads
        ],
        "notes": dump.notes,
    }
