"""The things that device work is made of. Times are the trace's nanoseconds."""

from dataclasses import dataclass, field
from enum import Enum, auto

from callproof.api.semantics import CommandKind
from callproof.objects import Object
from callproof.order.placement import NOWHERE, Placement
from callproof.trace import NEVER


@dataclass(eq=False, slots=True)
class Named:
    """An object, by its handle in one call that used it."""

    handle: int
    seen: int
    label: str = field(default="", kw_only=True)


@dataclass(eq=False, slots=True)
class Period:
    """An event's life from one reset to the next."""

    reset: "Step | None"
    old_signal: int | None = None
    """The call of the first signal in the period before."""
    signals: list["Step"] = field(default_factory=list)
    waits: list["Step"] = field(default_factory=list)
    reads: list["Step"] = field(default_factory=list)
    overtakers: list["Step"] = field(default_factory=list)
    """Waits that only the new signal puts after the device's reset, so the old may pass them."""
    first_used: int = NEVER
    """When the host first saw complete one of the commands that have left `waits`."""
    forgot_waits: bool = False


@dataclass(eq=False, slots=True)
class Event(Named):
    """A pool event, fence or user event is `latching`: it stays signalled until it is reset.

    Any other names the command that was last told to signal it, and a wait copies that name.
    """

    latching: bool = False
    foreign: bool = False
    """Something that the trace does not show may signal it."""
    graph_external: bool = False
    stalls: bool = True
    """With a signal scope or timestamps, an appended signal or reset waits for earlier work."""
    signaller: "Operation | None" = None
    periods: list[Period] = field(default_factory=list)
    uses: list["Step"] = field(default_factory=list)
    """If latching, each submitted step that signals, resets, reads or waits for it."""
    used: bool = False
    queued: list["Step"] = field(default_factory=list)
    """The uses since the host's last reset that could not start when they were submitted."""
    parked: list["Step"] = field(default_factory=list)
    timeouts: list["Timeout"] = field(default_factory=list)
    """Since its last signal."""
    queue: "CommandList | None" = None
    """The one that a fence was made for."""
    destroyed: int | None = None
    """Ask `destruction`."""


@dataclass(eq=False, slots=True)
class MemoryValue(Event):
    """What a command writes to memory for a wait. The host or a kernel may write it too."""


class Verb(Enum):
    APPEND = auto()
    CLOSE = auto()
    RESET = auto()
    SUBMIT = auto()
    UPDATE = auto()
    DESTROY = auto()
    WAIT = auto()
    POLL = auto()
    SIGNAL = auto()
    CAPTURE = auto()
    """A capture is begun or ended."""
    LAUNCH = auto()
    """Of a kernel, on a list that may only copy."""


@dataclass(frozen=True, slots=True)
class Handling:
    """Something done or tried with a list or queue, and the state that it found it in."""

    call: int
    verb: Verb
    cmdlist: "CommandList"
    closed: int | None
    reopened: int | None
    running: tuple["Step", ...] = ()
    target: "CommandList | None" = None
    signal: Event | None = None


@dataclass(eq=False, slots=True)
class Stream:
    """The order that a list or queue imposes on the steps that pass through it."""

    in_order: bool
    gate: "Step | None" = None
    """The step that all later ones follow."""
    loose: list["Step"] = field(default_factory=list)
    overtakes: bool = False
    """OpenCL lets a command start while an earlier one still waits. A GPU's engine does not."""
    waiter: "Step | None" = None

    def tail(self) -> tuple["Step", ...]:
        """The steps whose end is the end of everything so far."""
        return (self.gate, *self.loose) if self.gate else tuple(self.loose)

    def place(self, step: "Step") -> None:
        operation = step.operation
        if self.in_order and not self.loose:
            step.after, self.gate = (self.gate,) if self.gate else (), step
            return
        if self.in_order or operation.joins:
            step.after = self.tail()
            self.loose.clear()
        elif self.gate:
            step.after = (self.gate,)
        if not (self.in_order or self.overtakes):
            step.behind = self.waiter if self.waiter and self.waiter.rank < 0 else None
            self.waiter = step if operation.waits else self.waiter
        if self.in_order or operation.blocks:
            self.gate = step
        else:
            self.loose.append(step)


@dataclass(eq=False, slots=True)
class CommandList(Named):
    """A command list, a queue or an executable graph. One with a `stream` runs what it is given."""

    in_order: bool = False
    stream: Stream | None = None
    is_queue: bool = False
    synchronous: bool = False
    device: int | None = None
    ordinal: int | None = None
    copy_only: bool | None = None
    recorded: list["Operation"] = field(default_factory=list)
    closed: int | None = None
    last_run: tuple["Step", ...] = ()
    reopened: int | None = None
    """The update since which it has not been closed again."""
    updated: int | None = None
    """Its first update."""
    capture: "Capture | None" = None

    def running(self) -> tuple["Step", ...]:
        return self.stream.tail() if self.stream else self.last_run


@dataclass(frozen=True, slots=True)
class Fork:
    call: int
    cmdlist: CommandList
    parent: CommandList


@dataclass(frozen=True, slots=True)
class Intrusion:
    """A call that touched a list or an event of an open capture without being captured."""

    call: int
    verb: Verb
    subject: CommandList | Event


@dataclass(eq=False, slots=True)
class Capture:
    begun: int
    root: CommandList
    ended: int | None = None
    paused: bool = False
    operations: list["Operation"] = field(default_factory=list)
    forks: list[Fork] = field(default_factory=list)
    intrusions: list[Intrusion] = field(default_factory=list)
    bypass: "Operation | None" = None
    """The first work that its thread gave to another list while nothing had been captured."""

    @property
    def active(self) -> bool:
        return self.ended is None and not self.paused


@dataclass(eq=False, slots=True)
class Operation:
    """A command as it was appended. It runs as a `Step` each time that it is submitted."""

    call: int
    kind: CommandKind
    cmdlist: CommandList | None
    waits: tuple[Event, ...] = ()
    bound: tuple["Operation | None", ...] = ()
    """For each wait, the command that it named at the time of the append, if it names one."""
    signal: Event | None = None
    resets: Event | None = None
    reads: tuple[Event, ...] = ()
    """The events whose timestamps it copies."""
    joins: bool = False
    """It follows all that came before it, even in an out-of-order list or queue."""
    blocks: bool = False
    """All that comes later follows it, even in an out-of-order list or queue."""
    capture: Capture | None = None
    hollow: bool = False
    """It is an edge of a submission and waits for nothing, so it ends with what it follows."""
    late: bool = False
    """It was appended to a closed list, where it never runs."""
    recorded: bool = False
    """It is in a list or a graph, and may run again."""
    enqueued: bool = False
    """A UR enqueue appended it, and its runs are that one's work whoever submits them."""
    awaited: bool = False
    """Another has it in `bound`."""
    placement: Placement = NOWHERE
    images: tuple[Object, ...] = ()
    """Among a kernel's arguments."""
    latest: "Step" = field(init=False)


class Chain:
    """Steps of which each follows the one before. The numbers are ranks."""

    __slots__ = ("first", "heralded", "last", "pending", "seen", "sightings")

    def __init__(self, first: int) -> None:
        self.first = self.last = first
        self.seen = self.heralded = -1
        """The host has seen it complete, or may have been told by a callback, up to here."""
        self.pending: list[Step] = []
        self.sightings: list[tuple[int, int]] | None = None
        """If someone asks by putting a list here: each new value of `seen`, and its witness."""


class ClockLayer(dict[Chain, int]):
    """A part of a vector clock."""

    done = heralded = False


@dataclass(eq=False, slots=True, weakref_slot=True)
class Step:
    """A node of the happens-before graph: one run of an operation."""

    operation: Operation
    submitter: int | None = None
    after: tuple["Step", ...] = ()
    """What it follows by the order of its list or queue."""
    behind: "Step | None" = None
    """A command of its list or queue that it need not follow, but whose waits hold it up."""
    sources: tuple["Step | None", ...] = ()
    """For each wait, the step whose signal lets it pass."""
    released: int = NEVER
    """When all that it needs had been submitted: the earliest that it can have started."""
    done: int = NEVER
    """When the host first knew that it had finished."""
    witness: int | None = None
    """The call that told the host."""
    heralded: int = NEVER
    """When a callback was arranged that may have told the host without any call."""
    enqueue: int | None = None
    """The UR call that it was made for."""
    retired: bool = False

    # The scheduler's and the vector clock's own.
    rank: int = -1
    unmet: int = 0
    followers: list["Step"] | None = None
    chain: Chain | None = None
    clock: tuple[ClockLayer, ...] = ()

    @property
    def call(self) -> int:
        return self.operation.call

    def ahead(self) -> tuple["Step", ...]:
        if self.behind and self.behind not in self.after:
            return (*self.after, self.behind)
        return self.after

    def predecessors(self) -> list["Step"]:
        return [*self.after, *filter(None, self.sources)]

    def retire(self) -> None:
        """Cuts the links to earlier steps. Once it is released, its clock says all they did."""
        operation = self.operation
        if not self.chain and self.done == NEVER:
            return  # a wait of the host that has yet to end
        if operation.hollow:
            commands = tuple([it for it in self.after if not it.operation.hollow])
            self.after = commands or tuple([step for it in self.after for step in it.after])
        else:
            self.after = ()
        self.sources, self.behind, self.retired = (), None, True
        if not operation.recorded:
            operation.waits = operation.bound = ()
            signal = operation.signal
            if not signal or not (operation.awaited or signal.signaller is operation):
                del operation.latest  # nobody can ask, and without the cycle it is freed at once


@dataclass(frozen=True, slots=True)
class Doubt:
    """From `call` on, work may be ordered by something that the model cannot follow."""

    call: int
    reason: str


@dataclass(frozen=True, slots=True)
class Assumption:
    """The call is taken to order the work of these lists, although it need not."""

    call: int
    cmdlists: tuple[CommandList, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class EarlyReset:
    """The host reset an event after a step that uses it was submitted, before it could start."""

    call: int
    event: Event
    step: Step
    served_others: bool
    """Whether the signal that it ended had let another wait pass."""


@dataclass(eq=False, slots=True)
class Timeout:
    """The first of a run of host waits on an event that gave up."""

    call: int
    event: Event
    period: Period | None
    signal: Step | None
    """The command last told to signal the event."""
    answered: bool = False
    """A latching event has had a signal since its last reset before the wait, or a later one."""

    @property
    def unexplained(self) -> bool:
        if self.period:
            return not self.answered
        return bool(self.signal and self.signal.submitter is None)
