"""What went wrong in a run: the answer of a plain `callproof why`."""

from dataclasses import asdict, dataclass

import numpy as np

from callproof import order
from callproof.api.semantics.results import fatality
from callproof.order.in_flight import Launches, kernels_in_flight
from callproof.report.run_header import ending, last_polls, outermost_unfinished
from callproof.report.text.threads import dump_json
from callproof.trace import Ending, Trace
from callproof.trace.thread_dump import ThreadDump
from callproof.trace.whereabouts import last_calls, last_site

_MAX_EXPLAINED = 32
_MAX_PROCESSES = 8


@dataclass(frozen=True)
class Fatal:
    """The first fatal result of a process."""

    call: int
    report: str
    in_flight: list[Launches]


@dataclass(frozen=True)
class Diagnosis:
    trace: Trace
    fatal: list[Fatal]
    waiting: list[order.Explanation]
    """The calls that did not return, and the last poll of each thread that was spinning."""
    unexplained: int
    in_flight: list[Launches]
    """At the end of a run that was cut short, in the processes without a fatal result."""
    dump: ThreadDump
    last_calls: list[int]
    """Of the threads of such a run that are neither in `waiting` nor in `dump`."""

    @property
    def found_something(self) -> bool:
        return bool(self.fatal or self.waiting or self.dump.threads)


def diagnose(trace: Trace, live: ThreadDump | None = None) -> Diagnosis:
    """`live` stands in for the trace's own dump, while the workload runs."""
    fatal = [
        Fatal(call, report, kernels_in_flight(trace, process, call))
        for process, (call, report) in first_fatal_results(trace).items()
    ]
    stuck = outermost_unfinished(trace) + last_polls(trace)
    waiting = order.explanations(trace, stuck[:_MAX_EXPLAINED])
    dump = live or trace.thread_dump
    in_flight, last = [], []
    if trace.info.ending is not Ending.EXITED:
        failed = {trace.process[it.call] for it in fatal}
        for process in sorted({trace.threads[it].process for it in trace.active_threads} - failed):
            in_flight += kernels_in_flight(trace, process)
        last = [it for it in last_calls(trace, dump) if it not in stuck][:_MAX_EXPLAINED]
    return Diagnosis(trace, fatal, waiting, len(stuck) - len(waiting), in_flight, dump, last)


def first_fatal_results(trace: Trace) -> dict[int, tuple[int, str]]:
    """By process: the call, and what it reports. Of nested calls, the inner one reports first."""
    found: dict[int, tuple[int, str]] = {}
    for ids in trace.failures():
        ids = ids[np.argsort(trace.end[ids], kind="stable")]
        kinds = np.stack([trace.process[ids], trace.function[ids], trace.status[ids]])
        for call in map(trace.__getitem__, ids[np.sort(np.unique(kinds, True, axis=1)[1])]):
            report = fatality(call.traced.row, str(call.result))
            if report and len(found) < _MAX_PROCESSES:
                found.setdefault(call.process, (call.id, report))
    return found


def needs_diagnosis(trace: Trace) -> bool:
    cut_short = trace.info.ending is not Ending.EXITED
    return bool(cut_short or trace.thread_dump.threads or first_fatal_results(trace))


def diagnosis_json(diagnosis: Diagnosis) -> dict[str, object]:
    trace = diagnosis.trace
    return {
        "ending": ending(trace),
        "signal": trace.info.signal_name if trace.info.ending is Ending.SIGNALLED else None,
        "fatal": [
            {
                "call": it.call,
                "result": trace[it.call].result,
                "in_flight": list(map(_launches_json, it.in_flight)),
            }
            for it in diagnosis.fatal
        ],
        "waiting": list(map(asdict, diagnosis.waiting)),
        "in_flight": list(map(_launches_json, diagnosis.in_flight)),
        "last_calls": [_last_call_json(trace, it) for it in diagnosis.last_calls],
        **dump_json(diagnosis.dump),
    }


def _last_call_json(trace: Trace, call: int) -> dict[str, object]:
    site = last_site(trace, call)
    return {"tid": trace[call].tid, "call": call, "last_site": site and site.as_json()}


def _launches_json(launches: Launches) -> dict[str, object]:
    return {
        "kernel": launches.kernel,
        "call": launches.first,
        "launches": launches.count,
        "blocked": launches.blocked,
    }
