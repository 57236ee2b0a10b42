"""Where the threads of a killed run were: one that polls may be as stuck as one that waits."""

from itertools import islice

from callproof.api.semantics import Trait
from callproof.trace import Call, Ending, Trace

_SPIN_CALLS = 64
_CALLS_SEARCHED = 4096


def last_driver_calls(trace: Trace) -> set[int]:
    if trace.info.ending in (Ending.EXITED, Ending.RUNNING):
        return set()
    found = set()
    for thread in trace.active_threads:
        last = islice(trace.last_calls(thread), _CALLS_SEARCHED)
        if calls := list(islice((it for it in last if trace[it].api != "ur"), _SPIN_CALLS)):
            found.update(_last_turn(trace, calls[::-1]))
    return found


def _last_turn(trace: Trace, calls: list[int]) -> list[int]:
    """The last turn of the loop that these calls end in, or else just the last call."""
    asked = [(trace.function[call], _subject(trace[call])) for call in calls]
    turns = (n for n in range(1, len(calls) // 3 + 1) if asked[-3 * n : -n] == asked[-2 * n :])
    turn = calls[-next(turns, 1) :]
    idle = all(row.blocks_host or row.has(Trait.QUERY) for row in map(trace.row, turn))
    return turn if idle else calls[-1:]


def _subject(call: Call) -> object:
    return next(iter(call.inputs.values()), None)
