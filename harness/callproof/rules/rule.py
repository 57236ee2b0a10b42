"""What a family of rules is made of."""

import signal
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from callproof.api.model import Function
from callproof.findings import Evidence, Finding, Severity
from callproof.order import CommandKind, Order, Step, fate, held_up, shapes_order
from callproof.trace import Trace

Needs = Callable[[Trace, Function], bool]

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)


def nothing(trace: Trace, function: Function) -> bool:
    return False


def everything(trace: Trace, function: Function) -> bool:
    return True


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    summary: str
    needs: Needs = shapes_order
    """The functions whose every call it must see before it can blame any."""
    inspects: Needs = nothing
    """Further functions whose calls can break it, so that it cannot pass without them."""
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
    trace = order.trace
    status = trace.info.status
    if status is None or trace.gaps_of(order.process):
        return RunEnd.OPEN
    if status - 128 in _CRASHES and not trace.info.timed_out:
        return RunEnd.OPEN
    killed = trace.info.timed_out or 0 < status - 128 < signal.NSIG
    return RunEnd.STOPPED if killed or not trace.finished[order.ids].all() else RunEnd.EXITED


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
