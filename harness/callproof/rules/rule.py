"""What a family of rules is made of."""

import signal
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from callproof.api.semantics import Aspect
from callproof.findings import Evidence, Finding, Layer, Severity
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

    def broken(self, message: str, *evidence: "Note | Fate", doubt: str = "") -> "Breach":
        """The first piece of evidence is the call to blame. Those without a call are dropped."""
        notes: dict[int, Note | Fate] = {}
        for item in evidence:
            if (call := item.step.call if isinstance(item, Fate) else item[0]) is not None:
                notes.setdefault(call, item)
        found = tuple(Evidence(call, it[1]) for call, it in notes.items())
        fates = {call: it.step for call, it in notes.items() if isinstance(it, Fate)}
        return Breach(self, Finding(self.id, self.severity, message, found), doubt, fates)

    def perhaps_broken(self, message: str, *evidence: "Note | Fate") -> "Breach":
        """A warning, where the same calls could also come from a correct program."""
        return self.broken(message, *evidence).as_warning()

    def while_pending(self, order: Order, call: int, step: Step, message: str) -> "Breach":
        """The host did something that had to wait for `step`."""
        told = step.heralded <= order.start(call)
        afterwards = step.submitter is not None and step.submitter > call
        return self.broken(
            message + ": its list is submitted afterwards" * afterwards,
            (call, "comes before the submission" if afterwards else "does not wait for it"),
            Fate(step),
            (step.submitter, "submits it"),
            doubt="a callback may have told the host that the work was done" if told else "",
        )


Note = tuple[int | None, str]


class Fate(NamedTuple):
    """Evidence that ends with what became of a step, which only the end of the trace can tell."""

    step: Step
    lead: str = ""


@dataclass(frozen=True)
class Breach:
    rule: Rule
    finding: Finding
    doubt: str
    """Why it may be no breach after all. That leaves the rule undecided."""
    fates: Mapping[int, Step]
    size: int = 0
    """The bytes that it is about. Those of like findings are summed."""

    def as_warning(self) -> "Breach":
        return replace(self, finding=replace(self.finding, severity=Severity.WARNING))

    def blaming(self, layer: Layer) -> "Breach":
        """For a rule that knows better than `layers` who is at fault."""
        return replace(self, finding=replace(self.finding, layer=layer))

    def told(self, order: Order) -> Finding:
        """The finding with its fates."""
        evidence = tuple(
            replace(it, note=it.note + fate(order, self.fates[it.call]))
            if it.call in self.fates
            else it
            for it in self.finding.evidence
        )
        return replace(self.finding, evidence=evidence)


@dataclass(frozen=True)
class Undecided:
    rules: tuple[Rule, ...]
    reason: str


Finder = Callable[[], Iterable[Breach | Undecided]]
"""Called at each pause of one process's order, for what is new. The last has `order.finished`."""


@dataclass(frozen=True)
class Family:
    name: str
    rules: tuple[Rule, ...]
    finder: Callable[[Order], Finder]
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
    exited = info.ending is Ending.EXITED and order.process not in trace.process[trace.unfinished]
    return RunEnd.EXITED if exited else RunEnd.STOPPED


def hung_on(order: Order) -> dict[Step, int]:
    """Each step that can never start and that a host wait hung on or passed, with that wait."""
    stopped = ending(order) is RunEnd.STOPPED
    hosts = (s for s in order.device.scheduler.stuck() if s.operation.kind is CommandKind.HOST)
    return {
        step: host.call
        for host in hosts
        if stopped or host.witness is not None
        for step in held_up(host)
    }


CUT_SHORT = "the run did not reach its end"
