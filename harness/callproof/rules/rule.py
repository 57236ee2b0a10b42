"""What a family of rules is made of."""

import signal
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from callproof.api.semantics import Aspect
from callproof.findings import Evidence, Finding, Severity
from callproof.order import CommandKind, Order, Step, fate, held_up
from callproof.trace import Ending, Trace

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    summary: str
    needs: Aspect = Aspect.DEVICE_ORDER
    """What it must know in full before it can blame any call."""
    inspects: Aspect = Aspect.NONE
    """What else it must know in full before it can pass."""
    from_order: bool = False
    """It concludes from the absence of an order, which the model may have failed to follow."""

    def broken(self, message: str, *evidence: tuple[int | None, str], doubt: str = "") -> "Breach":
        """The first piece of evidence is the call to blame. Those without a call are dropped."""
        notes: dict[int, str] = {}
        for call, note in evidence:
            if call is not None:
                notes.setdefault(call, note)
        found = tuple(Evidence(call, note) for call, note in notes.items())
        return Breach(self, Finding(self.id, self.severity, message, found), doubt)

    def while_pending(self, order: Order, call: int, step: Step, message: str) -> "Breach":
        """The host did something that had to wait for `step`."""
        told = step.heralded <= order.start[call]
        afterwards = step.submitter is not None and step.submitter > call
        return self.broken(
            message + ": its list is submitted afterwards" * afterwards,
            (call, "comes before the submission" if afterwards else "does not wait for it"),
            (step.call, fate(order, step)),
            (step.submitter, "submits it"),
            doubt="a callback may have told the host that the work was done" if told else "",
        )


@dataclass(frozen=True)
class Breach:
    rule: Rule
    finding: Finding
    doubt: str = ""
    """Why it may be no breach after all. That leaves the rule undecided."""


@dataclass(frozen=True)
class Undecided:
    rules: tuple[Rule, ...]
    reason: str


@dataclass(frozen=True)
class Family:
    name: str
    rules: tuple[Rule, ...]
    find: Callable[[Order], Iterable[Breach | Undecided]]
    caveat: Callable[[Trace], str] = lambda trace: ""
    """What a pass does not cover."""


class RunEnd(Enum):
    EXITED = auto()
    STOPPED = auto()
    """Ended from outside, or with calls under way: a wait that had not returned was a hang."""
    OPEN = auto()
    """Crashed, still running or not recorded to its end: anything might have come next."""


def ending(order: Order) -> RunEnd:
    trace, info = order.trace, order.trace.info
    crashed = info.ending is Ending.SIGNALLED and info.signal in _CRASHES
    if crashed or info.ending is Ending.RUNNING or trace.gaps_of(order.process):
        return RunEnd.OPEN
    exited = info.ending is Ending.EXITED and trace.finished[order.ids].all()
    return RunEnd.EXITED if exited else RunEnd.STOPPED


def hung_on(order: Order) -> dict[Step, int]:
    """Each step that can never start and that a host wait hung on or passed, with that wait."""
    stopped = ending(order) is RunEnd.STOPPED
    hosts = (s for s in order.device.steps if s.rank < 0 and s.operation.kind is CommandKind.HOST)
    return {
        step: host.call
        for host in hosts
        if stopped or host.witness is not None
        for step in held_up(host)
    }


CUT_SHORT = "the run did not reach its end"
