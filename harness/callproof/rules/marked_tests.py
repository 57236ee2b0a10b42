"""Which test caused a finding, in the trace of a suite that marks each test as a region."""

from bisect import bisect_right

from callproof.findings import Finding
from callproof.recorder.regions import TEST_PREFIX
from callproof.trace import Trace


def charged_test(trace: Trace, finding: Finding) -> str:
    """Empty if none. A test owns the calls of all threads and processes while it runs."""
    times, names = trace.derived(_edges)
    if not times or _is_cached(trace, finding):
        return ""
    running = (names[bisect_right(times, trace.start.item(call))] for call in finding.calls)
    return next(filter(None, running), "")


def _is_cached(trace: Trace, finding: Finding) -> bool:
    """An adapter's list or slab serves many tests, and any of them may have kept it alive."""
    return finding.check == "lifetimes.alive-at-exit" and any(
        trace[call].api != "ur" and trace[trace.outermost(call)].api == "ur"
        for call in finding.calls[:1]
    )


def _edges(trace: Trace) -> tuple[list[int], list[str]]:
    """When the running test changes; and which it is before the first change, and after each."""
    times, running, names = [], [""], [""]
    for edge in trace.region_edges.between():
        if edge.region.name.startswith(TEST_PREFIX):
            name = edge.region.name.removeprefix(TEST_PREFIX)
            if edge.step > 0:
                running.append(name)
            else:
                running.remove(name)
            times.append(edge.time)
            names.append(running[-1])
    return times, names
