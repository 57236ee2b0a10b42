"""The lines of a listing or an excerpt, and their layout in a terminal."""

from dataclasses import dataclass
from pathlib import PurePath

from callproof.report.run_header import origin
from callproof.report.style import Look, Span, Style, paint, wrapped
from callproof.report.text.backtrace import origin_lines
from callproof.report.text.spelling import Detail, Speller
from callproof.symbols import Backtrace
from callproof.trace import Trace
from callproof.trace.durations import duration


@dataclass(frozen=True, slots=True)
class CallRow:
    call: int
    depth: int
    mark: str = ""
    """`>` for the call to blame, `*` for another that matters."""
    note: str = ""
    backtrace: Backtrace = ()


@dataclass(frozen=True, slots=True)
class Remark:
    """A line that stands for calls left out, the edge of a region, or a gap."""

    text: str
    depth: int = 0
    style: Style = "faint"
    thread: int | None = None


Row = CallRow | Remark


def thread_label(trace: Trace, thread: int) -> str:
    """`t2` is the second thread of the trace; `--thread` takes it."""
    return f"t{thread + 1}" if len(trace.threads) > 1 else ""


def thread_name(trace: Trace, thread: int) -> str:
    """The thread as the system knew it."""
    process = trace.processes[trace.threads[thread].process]
    program = PurePath(process.executable).name
    return f"thread {trace.threads[thread].tid} of process {process.pid} ({program})"


class RowLayout:
    """Columns of id, thread, optionally times, and the call indented by its depth."""

    def __init__(
        self, trace: Trace, look: Look, *, times: bool = False, detail: Detail = "brief"
    ) -> None:
        self._trace = trace
        self._color, self._width = look.color, look.width
        self._times, self._whole_backtraces = times, look.backtraces
        self._origin = origin(trace)
        self._speller = Speller(trace, detail)
        self._id_width = max(len(str(len(trace))), len("id"))
        self._thread_width = len(thread_label(trace, len(trace.threads) - 1))

    def heading(self) -> str:
        return paint(
            [Span(f"  {self._columns('id', '', 'seconds', 'took')}call", "faint")], self._color
        )

    def lines(self, row: Row) -> list[str]:
        indent = "  " * row.depth
        if isinstance(row, Remark):
            thread = "" if row.thread is None else thread_label(self._trace, row.thread)
            margin = Span(f"  {self._columns('', thread)}{indent}", "faint")
            return [paint([margin, Span(row.text, row.style)], self._color)]
        call = self._trace[row.call]
        columns = self._columns(
            str(call.id),
            thread_label(self._trace, call.thread),
            f"{(call.start - self._origin) / 1e9:.6f}",
            "" if call.end is None else duration(call.end - call.start),
        )
        style: Style = "bad" if row.mark == ">" else "warn"
        mark = Span(f"{row.mark} ", style) if row.mark else Span("  ")
        hanging = " " * len(f"  {columns}{indent}    ")
        lines = wrapped(
            [mark, Span(columns + indent, "faint")], self._speller.call(call), self._width, hanging
        )
        if run := self._trace.repeats.get(call.id):
            took = duration(run.until - (call.end or call.start))
            text = f"... {run.times:,} more like call {call.id}, counted and not stored ({took})"
            lines.append([Span(f"  {self._columns()}{indent}{text}", "faint")])
        if row.note:
            lines.append([Span(f"  {self._columns()}{indent}"), Span(f"^ {row.note}", style)])
        for line in origin_lines(row.backtrace, self._whole_backtraces) if row.backtrace else ():
            lines.append([Span(f"  {self._columns()}{indent}  "), *line])
        return [paint(line, self._color) for line in lines]

    def _columns(self, call: str = "", thread: str = "", start: str = "", took: str = "") -> str:
        text = f"{call:>{self._id_width}}  "
        if self._thread_width:
            text += f"{thread:<{self._thread_width}}  "
        return f"{text}{start:>9} {took:>8}  " if self._times else text
