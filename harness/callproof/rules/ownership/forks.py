"""A forked child does not use the runtime that its parent had started.

It has a copy of the runtime's memory, but none of its threads, and it shares the device's state
with the parent.
"""

from collections.abc import Iterator

import numpy as np

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.objects import Objects
from callproof.objects.parts import by_function
from callproof.order import Order
from callproof.rules.rule import Breach, Rule
from callproof.trace import Ints, Trace, TracedFunction

FORKED_RUNTIME = Rule(
    "ownership.forked-runtime",
    Severity.ERROR,
    "a child uses the runtime that it inherited through fork",
    Aspect.LIFETIMES,
    Aspect.CALLS,
)

_TITLES = {"ur": "UR", "ze": "Level Zero", "cl": "OpenCL"}
_REMEDY = "; fork before the first call, or start the child with exec"


class Inheritance:
    """One finding for each child: the first call that is surely wrong, or else a warning."""

    def __init__(self, order: Order) -> None:
        self._order, self._trace = order, order.trace
        self._apis = set(order.trace.processes[order.process].inherited or ())
        self._restarted = len(order.trace)
        """The call with which the child initialises Level Zero for itself, as it is meant to."""
        self._doubtful: int | None = None

    def used(self) -> Iterator[Breach]:
        if not self._apis:
            return
        trace, calls = self._trace, self._order.calls
        restarts = trace.where(lambda it: it.row.has(Trait.INITIALISES), calls)
        self._restarted = int(restarts.min(initial=self._restarted))
        calls = trace.where(lambda it: it.api.name in self._apis, calls)
        stale = trace.where(lambda it: it.api.name == "ze", calls[calls < self._restarted])
        borrowed = dict(self._borrowed(calls))
        suspects = np.union1d(stale, np.fromiter(borrowed, np.int64))
        if len(certain := trace.where(_acts, suspects)):
            self._apis.clear()
            yield self._breach(certain.item(0), borrowed.get(certain.item(0)))
            return
        others = trace.where(lambda it: it.api.name != "ze", calls)
        if self._doubtful is None and len(doubtful := np.union1d(suspects, others)):
            self._doubtful = doubtful.item(0)
        if self._order.finished and self._doubtful is not None:
            yield self._breach(self._doubtful, None).as_warning()

    def _borrowed(self, calls: Ints) -> Iterator[tuple[int, int]]:
        """For each parameter, the first call with another process's object, and what made that."""
        trace = self._trace
        counted = {it.type: it for it in Objects.of(trace).counted}
        for traced, places in by_function(trace, calls):
            for param in traced.function.params:
                if param.direction == "in" and (lifetimes := counted.get(param.base)):
                    made, own = lifetimes.generations, calls[places]
                    rows, handles = trace.elements(own, param.name)
                    unmade = np.flatnonzero(made.find(own[rows], handles) < 0)
                    for row in unmade[np.isin(handles[unmade], made.handles)][:1].tolist():
                        call = own.item(rows[row])
                        makers = made.created[
                            (made.handles == handles[row]) & (made.created < call)
                        ]
                        yield from ((call, it) for it in makers[-1:].tolist())

    def _breach(self, call: int, created: int | None) -> Breach:
        trace = self._trace
        outer = trace[trace.outermost(call)]
        message = (
            f"{outer.name} uses the {_TITLES[outer.api]} runtime that process {outer.pid}"
            " inherited through fork"
        )
        return FORKED_RUNTIME.broken(
            message + _REMEDY,
            (outer.id, "runs in the child"),
            (call, "calls the driver, which the child has not initialised"),
            (created, "made its object in the parent"),
        )


def _acts(traced: TracedFunction) -> bool:
    """A child that leaves through `exit` releases what it inherited without having asked to."""
    tidies = not {"retains", "releases", "destroys", "frees"}.isdisjoint(traced.row.uses)
    asks = traced.row.has(Trait.QUERY | Trait.PROBE | Trait.BOOKKEEPING | Trait.LOADER_ONLY)
    return not (tidies or asks)


def caveat(trace: Trace) -> str:
    unknown = len(trace.processes) > 1 and any(it.inherited is None for it in trace.processes)
    return "the trace is too old to say which processes were forked" if unknown else ""
