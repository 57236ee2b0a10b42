"""A timeline in the JSON trace event format, which ui.perfetto.dev opens."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import PurePath
from typing import TextIO

from callproof import order, progress
from callproof.objects.usage import Level, Usage
from callproof.report.export.jsonl import JsonArguments
from callproof.report.naming import Names
from callproof.report.run_header import command_line, gap_text, origin
from callproof.report.style import one_line
from callproof.trace import NEVER, Handle, Trace

_TraceEvent = dict[str, object]

_APPENDED = "A command is drawn where the host appended it, not where it ran."
_CLOCK = f"Host times only. {_APPENDED}"
_CLOCKS = f"Device times on the tracks that say so. On the others: {_APPENDED}"
_COUNTER_POINTS = 100_000
_ALLOCATORS = {Level.UR: "UR", Level.DRIVER: "the driver"}
_FIRST_MADE_UP_TRACK = 1 << 22  # above any id that Linux gives a thread


def write_perfetto(trace: Trace, file: TextIO) -> None:
    clock = _CLOCKS if trace.info.device_times else _CLOCK
    facts = {"clock": clock, "command": command_line(trace), **trace.info.stack.labels}
    file.write(f'{{"displayTimeUnit":"ns","otherData":{json.dumps(facts)},"traceEvents":[')
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    for index, event in enumerate(_Tracks(trace).events()):
        file.write((",\n" if index else "\n") + encode(event))
    file.write("\n]}\n")


class _Tracks:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._arguments = JsonArguments(trace)
        self._object_names = Names(trace)
        self._origin = origin(trace)
        ends = trace.end[trace.finished[:]]
        self._close = max(int(trace.start[:].max(initial=0)), int(ends.max(initial=0))) + 1000
        self._tracks: dict[tuple[int, str], _TraceEvent] = {}
        self._arrow_ids = count(1)

    def events(self) -> Iterator[_TraceEvent]:
        yield from self._calls()
        yield from self._regions_and_gaps()
        with progress.task("following the device's work"):
            yield from self._commands()
        yield from self._runs()
        yield from self._memory()
        yield from self._names()

    def _calls(self) -> Iterator[_TraceEvent]:
        with progress.task("exporting calls", len(self._trace)) as work:
            for work.done, call in enumerate(self._trace):
                name = call.name if call.end is not None else f"{call.name} (did not return)"
                details = {"call": call.id, "result": call.result, **self._arguments.of(call)}
                details |= {"injected": True} if call.injected else {}
                track = self._thread(call.thread)
                yield self._slice(track, name, call.api, *self._times(call.id), details)

    def _regions_and_gaps(self) -> Iterator[_TraceEvent]:
        trace = self._trace
        for region in trace.regions:
            thread = trace.threads[region.thread]
            track = self._track(thread.process, f"regions of thread {thread.tid}")
            yield self._slice(track, one_line(region.name), "region", region.start, region.end, {})
        for gap in trace.gaps if trace.processes else ():
            track = self._track(gap.process or 0, "not recorded")
            start = min(max(gap.start, self._origin), self._close)
            yield self._slice(track, gap_text(trace, gap), "gap", start, NEVER, {})

    def _commands(self) -> Iterator[_TraceEvent]:
        cmdlists: dict[int, _TraceEvent] = {}
        waits: dict[tuple[int, int, str], None] = {}
        for command in order.commands(self._trace):
            if command.call not in cmdlists:  # a list that runs again is drawn once
                cmdlists[command.call] = self._track(
                    command.process, f"{command.cmdlist} (host times)"
                )
                yield self._command(command, cmdlists[command.call])
            for wait in command.waits:
                if wait.signaller is not None:
                    waits[wait.signaller, command.call, wait.event] = None
            if (
                command.signals
                and command.completed is not None
                and self._asks_for(command.completed, command.signals)
            ):
                waits[command.call, command.completed, command.signals] = None
        for signaller, waiter, event in waits:
            if signaller != waiter:
                yield from self._arrow(event, signaller, waiter, cmdlists)

    def _asks_for(self, call_id: int, event: str) -> bool:
        """Whether a call of the host names the event, rather than learning of it in passing."""
        values = self._arguments.of(self._trace[call_id]).values()
        return any(event in (it if isinstance(it, list) else [it]) for it in values)

    def _command(self, command: order.Command, track: _TraceEvent) -> _TraceEvent:
        call = self._trace[command.call]
        name = one_line(self._object_names.kernel(call) or call.name)
        details = {
            "call": command.call,
            "waits": [wait.event for wait in command.waits],
            "signals": command.signals,
            "submitted by call": command.submitted,
            "seen complete by call": command.completed,
            "clock": _CLOCK,
        }
        return self._slice(track, name, "command", *self._times(command.call), details)

    def _arrow(
        self, event: str, signaller: int, waiter: int, cmdlists: dict[int, _TraceEvent]
    ) -> Iterator[_TraceEvent]:
        source, target = (
            cmdlists.get(call) or self._thread(int(self._trace.thread[call]))
            for call in (signaller, waiter)
        )
        leaves, (began, ended) = self._times(signaller)[0], self._times(waiter)
        if ended <= leaves:
            # Perfetto draws no arrow backwards in time, so this one gets a slice to end on.
            label = f"call {waiter} gets its {event}"
            yield self._slice(target, label, "command", leaves + 1, leaves + 2, {"call": waiter})
        arrow = {"name": event, "cat": "event", "id": next(self._arrow_ids)}
        yield {"ph": "s", **arrow, **source, "ts": self._stamp(leaves)}
        yield {"ph": "f", "bp": "e", **arrow, **target, "ts": self._stamp(max(began, leaves + 1))}

    def _runs(self) -> Iterator[_TraceEvent]:
        """Each on the track of the queue or list that ran it, with an arrow from its submission."""
        trace, names, times = self._trace, Names(self._trace), self._trace.device_times
        lanes: dict[tuple[int, str], list[int]] = defaultdict(list)
        with progress.task("exporting the device's times", len(times)) as work:
            for work.done, row in enumerate(times.start.argsort(kind="stable")):
                call, submission = trace[times.call[row]], trace[times.submission[row]]
                start, end = times.start.item(row), times.end.item(row)
                target = submission.inputs.get(submission.traced.row.uses.get("target", ""))
                where = names.handle(submission, target).text if isinstance(target, Handle) else "?"
                lane = _free_lane(lanes[call.process, where], start, end)
                beside = f", lane {lane + 1}" if lane else ""
                track = self._track(call.process, f"{where} (device times{beside})")
                details = {"call": call.id, "submitted by call": submission.id}
                name = one_line(names.kernel(call) or call.name)
                yield self._slice(track, name, "device", start, end, details)
                arrow = {"name": "runs", "cat": "device", "id": next(self._arrow_ids)}
                source = self._thread(submission.thread)
                yield {"ph": "s", **arrow, **source, "ts": self._stamp(submission.start)}
                yield {"ph": "f", "bp": "e", **arrow, **track, "ts": self._stamp(start)}

    def _memory(self) -> Iterator[_TraceEvent]:
        trace = self._trace
        for index, process in enumerate(trace.processes):
            for level, kind, gauge in Usage.of(trace).memory_gauges(index):
                calls, amounts = gauge.series(_COUNTER_POINTS)
                name = f"{kind} memory from {_ALLOCATORS[level]}"
                for moment, amount in zip(
                    trace.start[calls].tolist(), amounts.tolist(), strict=True
                ):
                    place = {"pid": process.pid, "ts": self._stamp(moment)}
                    yield {"ph": "C", "name": name, **place, "args": {"bytes": amount}}

    def _names(self) -> Iterator[_TraceEvent]:
        trace = self._trace
        device = trace.info.stack.labels["device"]
        clock = "" if trace.info.device_times else ", host times"
        for process in trace.processes:
            name = one_line(f"{PurePath(process.executable).name} on {device}{clock}")
            yield {"ph": "M", "name": "process_name", "pid": process.pid, "args": {"name": name}}
        tracks = [(f"t{index + 1}", self._thread(index)) for index in range(len(trace.threads))]
        tracks += [(name, track) for (_, name), track in self._tracks.items()]
        for name, track in tracks:
            yield {"ph": "M", "name": "thread_name", **track, "args": {"name": name}}

    def _thread(self, index: int) -> _TraceEvent:
        thread = self._trace.threads[index]
        return {"pid": self._trace.processes[thread.process].pid, "tid": thread.tid}

    def _track(self, process: int, name: str) -> _TraceEvent:
        """A track that is no thread, though the format knows only threads."""
        tid = _FIRST_MADE_UP_TRACK + len(self._tracks)
        pid = self._trace.processes[process].pid
        return self._tracks.setdefault((process, name), {"pid": pid, "tid": tid})

    def _times(self, call: int) -> tuple[int, int]:
        return int(self._trace.start[call]), int(self._trace.end[call])

    def _slice(
        self, track: _TraceEvent, name: str, category: str, start: int, end: int, details: object
    ) -> _TraceEvent:
        took = max((self._close if end == NEVER else end) - start, 0)
        times = {"ts": self._stamp(start), "dur": took / 1000}
        return {"ph": "X", "name": name, "cat": category, **track, **times, "args": details}

    def _stamp(self, moment: int) -> float:
        return max(moment - self._origin, 0) / 1000


def _free_lane(ends: list[int], start: int, end: int) -> int:
    """Slices of one track must not overlap. `ends` has that of each lane's last, and is updated."""
    lane = next((it for it, busy_until in enumerate(ends) if busy_until <= start), len(ends))
    ends[lane : lane + 1] = [end]
    return lane
