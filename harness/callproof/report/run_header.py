"""Where a trace comes from, and what it is known to lack."""

import shlex
from collections.abc import Iterator
from itertools import islice

from callproof.api.semantics import Action
from callproof.report.style import Span, counted, paint, shortened
from callproof.trace import Call, Coverage, Ending, Gap, StackInfo, Trace

_MAX_COMMAND = 200
_MAX_LISTED = 8
_SPINNING = 5


def origin(trace: Trace) -> int:
    """The moment from which reports count time: the entry of the first call."""
    return int(trace.start[0]) if len(trace) else 0


def stack_json(stack: StackInfo) -> dict[str, object]:
    device = {"device": stack.device_used, "device_name": stack.reported.device_name}
    return {**stack.labels, **device, "simulated": stack.simulated}


def command_line(trace: Trace) -> str:
    return shlex.join(trace.info.command)


def ending(trace: Trace) -> str:
    return {
        Ending.EXITED: f"exit status {trace.info.status}",
        Ending.SIGNALLED: f"ended by {trace.info.signal_name}",
        Ending.TIMED_OUT: "stopped by the timeout",
        Ending.RUNNING: "still running, or its recorder was killed",
    }[trace.info.ending]


def mishap(trace: Trace) -> str | None:
    """How the workload ended, unless it was with status 0."""
    if trace.info.status == 0:
        return None
    return f"{shortened(command_line(trace), _MAX_COMMAND)}: {ending(trace)}"


def warning_lines(trace: Trace, whose: str = "") -> list[list[Span]]:
    texts = Coverage.of(trace).warnings
    if len(texts) > _MAX_LISTED:
        texts[_MAX_LISTED:] = [f"and {len(texts) - _MAX_LISTED:,} more"]
    return [[Span(f"{whose}warning: {text}", "warn")] for text in texts]


def gap_text(trace: Trace, gap: Gap) -> str:
    whose = "" if gap.process is None else f" of process {trace.processes[gap.process].pid}"
    seconds = max(gap.start - origin(trace), 0) / 1e9
    return f"nothing is known{whose} from {seconds:.6f} s on: {gap.reason}"


def unfinished_text(trace: Trace, call: Call) -> str:
    """What can be said of a call that has no end in the trace."""
    gaps = trace.gaps_of(call.process)
    if not gaps:
        return "did not return"
    only_ongoing = trace.info.ending is Ending.RUNNING and len(gaps) == 1
    return "has not returned" if only_ongoing else "no return recorded"


def introduction(trace: Trace, color: bool = False) -> list[str]:
    """What to know before reading any call: the run, the stack, and what is amiss."""
    return [paint(line, color) for line in _introduction(trace)]


def _introduction(trace: Trace) -> Iterator[list[Span]]:
    yield [Span(shortened(command_line(trace), _MAX_COMMAND), "strong"), Span(f": {ending(trace)}")]
    yield [Span(str(trace.info.stack))]
    size = (
        f"{counted(trace.calls_made, 'call')} on {counted(len(trace.threads), 'thread')}"
        f" of {counted(len(trace.processes), 'process', 'processes')}"
    )
    failed = trace.count_failures(lambda it: not it.row.is_question)
    yield [Span(size), Span(f", {failed:,} failed" if failed else "", "warn")]
    if trace.info.device_times:
        yield [
            Span("recorded with --device-times: the driver got calls that are not shown", "faint")
        ]
    for injection in trace.info.inject:
        yield [Span(f"recorded with --inject {injection}", "warn")]
    yield from warning_lines(trace)
    stuck = outermost_unfinished(trace)
    for call in stuck[:_MAX_LISTED]:
        yield [
            Span(f"{unfinished_text(trace, trace[call])}: call {call}, {trace[call].name}", "bad")
        ]
    if rest := stuck[_MAX_LISTED:]:
        yield [Span(f"... and {counted(len(rest), 'more call')}", "bad")]
    for call in last_polls(trace)[:_MAX_LISTED]:
        yield [Span(f"still polling: call {call}, {trace[call].name}", "bad")]


def outermost_unfinished(trace: Trace) -> list[int]:
    """The calls in which the threads were when the trace ends."""
    calls = trace.unfinished
    parents = trace.parent[calls]
    return [int(call) for call in calls[(parents < 0) | trace.finished[parents]]]


def last_polls(trace: Trace) -> list[int]:
    """The last call of each thread that was spinning when its run was cut short."""
    if trace.info.ending is Ending.EXITED:
        return []
    found = []
    for thread in trace.active_threads:
        last = list(islice(_last_outermost(trace, thread), _SPINNING))
        if len(last) == _SPINNING and all(_polls(trace, call) for call in last):
            found += [last[0]] if trace.finished[last[0]] else []
    return sorted(found)


def _last_outermost(trace: Trace, thread: int) -> Iterator[int]:
    """From the last backwards, without going through the calls inside them."""
    call = len(trace)
    while (inner := next(trace.last_calls(thread, before=call), None)) is not None:
        yield (call := trace.outermost(inner))


def _polls(trace: Trace, call: int) -> bool:
    gave_up = trace.status[call] and not trace.failed[call]  # such as a wait that timed out
    return bool(gave_up) or trace.row(call).action is Action.POLL
