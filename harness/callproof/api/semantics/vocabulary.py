"""What a row of the tables can say about a function."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, Flag, StrEnum, auto
from functools import cached_property
from typing import Literal, NamedTuple, cast

from callproof.api.semantics.operands import Operand

Part = Literal[
    "creates",  # an output: a new object, or an array of them
    "also_creates",
    "retains",
    "releases",
    "destroys",
    "allocates",  # an output: the address of new memory, of `size` bytes
    "frees",
    "maps",  # `size` bytes of a reserved range get memory behind them
    "unmaps",
    "protects",  # `size` bytes of a reserved range get a new `access`
    "access",  # what a device may do with a mapping
    "reveals",  # an output: the address of memory that no call allocated
    "address",  # memory that it names without reading or writing it, as a hint does
    "word",  # memory that it waits on, or writes, with `value`, to order two lists
    "exports",  # the event or pool that it shares with other processes
    "shares",  # an output: an IPC handle for `address`, or for what it `exports`
    "opens",  # an IPC handle
    "puts",  # the IPC handle that it gives back
    "size",
    "target",  # the command list or queue that the call works on
    "signals",  # the event that tells of the command's end
    "waits",  # the events that the command, or the host, waits for
    "resets",
    "reads_events",  # events whose timestamps the command reads
    "event",  # the event or fence that the host asks about or changes
    "fence",  # signalled at the end of a submission
    "lists",  # the command lists that are submitted, or the executable graph
    "graph",
    "command_buffer",
    "command",  # the id of a command in a mutable list
    "blocking",  # true if the call returns only when its command is complete
    "timeout",
    "query",  # which of many things a general query asks
    "count",  # with 0 here, a query only asks how many results there are
    "callback",  # if given, it is called in place of the free
    "device",
    "root_devices",  # an output: devices that are no part of another
    "sub_devices",  # an output: the parts of `device`
    "parent_device",  # an output: the whole of which `device` is a part
    "peer",  # `result` tells whether `device` can access this device's memory
    "capabilities",  # an output: which kinds of memory a device can use
    "enables_peer",
    "disables_peer",
    "source_context",  # the other context that a copy reads from
    "builds",  # the program that it compiles for the devices that it names
    "code",  # the binaries of a new module or program, or the descriptor that holds them
    "links",  # the modules or programs that it links
    "program",  # the module or program that a kernel or a constant belongs to
    "kernel",
    "groups",  # of a launch: how many in each dimension
    "group_size",
    "work_size",  # of a launch: how many work-items in each dimension
    "work_offset",
    "x",  # of a size or an offset that is given as three numbers
    "y",
    "z",
    "configures",  # the kernel whose next launches it shapes, as with a group size
    "index",  # of a kernel's argument
    "value",  # of a kernel's argument, or of a `word`
    "arguments",  # all of a kernel's arguments, in one array
    "descriptor",  # how the new object is to behave
    "source",  # what the new object is made from: a pool, a queue, a list, a buffer
    "result",  # an output: an answer, or an object that exists already
]
"""What a parameter is for."""


class Aspect(Flag):
    """A kind of knowledge about a run. A rule lacks it if a call that adds to it is missing."""

    NONE = 0
    LIST_STATES = auto()
    """Whether a command list is open, and which engine it is for."""
    ZE_ORDER = auto()
    CL_ORDER = auto()
    DEVICE_ORDER = ZE_ORDER | CL_ORDER
    """The drivers' commands, events and waits."""
    UR_ORDER = auto()
    """The order that UR promises."""
    LIFETIMES = auto()
    ALLOCATIONS = auto()
    ACCESSES = auto()
    """The memory that commands read and write."""
    KERNEL_ARGUMENTS = auto()
    """And their code and sizes."""
    CALLS = auto()
    """Any call can fail, or be given an object that is gone."""


class Action(Enum):
    """What a call does to the order of work, or to the memory that work uses."""

    NONE = auto()
    NOT_MODELLED = auto()
    """It does something that callproof cannot follow. Rules that depend on it are undecided."""

    LIST_DEVICES = auto()
    DESCRIBE_ENGINES = auto()
    TRANSLATE_HANDLE = auto()
    CREATE_LIST = auto()
    CREATE_IMMEDIATE_LIST = auto()
    CLONE_LIST = auto()
    CREATE_QUEUE = auto()
    CREATE_EVENT_POOL = auto()
    CREATE_EVENT = auto()
    CREATE_COUNTER_EVENT = auto()
    CREATE_FENCE = auto()
    DESTROY_EVENT = auto()
    DESTROY_LIST = auto()

    COMMAND = auto()
    """It appends or enqueues one command."""
    RECORD = auto()
    """It adds a command to a UR command buffer, where UR's order is not followed."""
    CLOSE = auto()
    RESET_LIST = auto()
    SUBMIT = auto()
    FLUSH = auto()
    NUMBER_COMMAND = auto()
    UPDATE = auto()
    UPDATE_SIGNAL = auto()
    UPDATE_WAITS = auto()

    BEGIN_CAPTURE = auto()
    END_CAPTURE = auto()
    PAUSE_CAPTURE = auto()
    RESUME_CAPTURE = auto()
    GET_GRAPH = auto()
    INSTANTIATE = auto()

    HOST_SIGNAL = auto()
    HOST_RESET = auto()
    SIGNAL_LATER = auto()
    """The driver will signal the event at a time of its own."""
    SET_CALLBACK = auto()

    # What success tells the host:
    WAIT_EVENTS = auto()
    WAIT_TARGET = auto()
    """All that the list or queue was given is complete."""
    WAIT_DEVICE = auto()
    POLL = auto()
    """The event is signalled, if the answer to its `question`, where it has one, says so."""
    POLL_TARGET = auto()
    READ_TIMESTAMPS = auto()
    """The event is signalled, since only then does it have any."""

    CREATE_BUFFER = auto()
    CREATE_SUB_BUFFER = auto()
    CREATE_IMAGE = auto()
    MAKE_RESIDENT = auto()
    EVICT = auto()
    REGISTER = auto()
    """It makes ordinary host memory known to the driver."""
    UNREGISTER = auto()
    DESTROY_PHYSICAL = auto()

    CREATE_PROGRAM = auto()
    LINK = auto()
    """Modules that exist already get each other's functions."""
    SET_CONSTANT = auto()
    CREATE_KERNEL = auto()
    SET_ARGUMENT = auto()
    SET_GROUP_SIZE = auto()
    SET_OFFSET = auto()
    ALLOW_INDIRECT = auto()


class CommandKind(Enum):
    KERNEL = auto()
    TRANSFER = auto()
    HOST_FUNCTION = auto()
    TIMESTAMP = auto()
    BATCH = auto()
    """A UR command that stands for many: a command buffer, a graph or native commands."""
    BARRIER = auto()
    WAIT = auto()
    SIGNAL = auto()
    RESET = auto()
    OTHER = auto()
    # No row has the rest; the order model adds them.
    OPENING = auto()
    """Where a submission of lists or of a graph begins: it carries the waits."""
    CLOSING = auto()
    """Where it ends: it carries the signal or the fence."""
    HOST = auto()
    """A wait, signal or reset made by the host itself."""

    @cached_property
    def is_work(self) -> bool:
        """Whether it is what a program asked for, as opposed to the synchronisation around it."""
        return self.value <= CommandKind.BATCH.value


class MemoryKind(StrEnum):
    """What a call takes from the machine. A view, a reservation and an import take nothing."""

    DEVICE = "device"
    HOST = "host"
    SHARED = "shared"
    BUFFER = "buffer"
    """Buffers and images, which the runtime places."""
    PHYSICAL = "physical"


class Trait(Flag):
    NONE = 0
    FOLLOWS_ALL = auto()
    """The command follows all earlier ones, even in an out-of-order list or queue."""
    MARKER = auto()
    """It follows all earlier ones if its wait list is empty."""
    HOLDS_ALL = auto()
    """All later commands follow it, even in an out-of-order list or queue."""
    WAITS_OUTSIDE = auto()
    """It waits for what the trace does not show: another API's semaphore."""
    UNCAPTURABLE = auto()
    """The driver runs it at once, even during a graph capture."""
    DEVICE_ONLY = auto()
    """UR cannot do this command on the host, or this memory is never the host's."""
    RESERVES = auto()
    """It allocates only addresses, for mappings."""
    BLOCKING_FREE = auto()
    """It waits for the work that uses the memory."""
    MUST_WAIT = auto()
    """The specification says that it does. The driver calls inside it tell whether it did."""
    REUSABLE = auto()
    """An enqueue that is given this event returns it without another reference."""
    FLUSHES = auto()
    """It flushes the queue that it releases."""
    INITIALISES = auto()
    """It starts the drivers, which each process must do for itself."""
    LOADER_ONLY = auto()
    """It works even after the drivers are gone."""

    # These only decide what a listing folds and what a comparison puts down to timing.
    QUERY = auto()
    VOLATILE = auto()
    """Its answer belongs to one run, not to the stack: a time, an address, a binary."""
    PROBE = auto()
    """Asking is how a caller finds out what there is, so a failure is an answer."""
    BOOKKEEPING = auto()
    """SYCL makes it as often as its caches happen to miss."""
    CACHED = auto()
    """An adapter makes it only when a cache or a pool happens to be empty or full."""
    DEFERRED = auto()
    """Its caller may put it off until it next finds the device's work complete."""
    ENDS_BATCH = auto()
    """v1 makes it early when it finds the queue idle, or is polled about an open batch."""


class Question(NamedTuple):
    """Makes a general query a poll: if its `query` is `asked`, its `result` may be `complete`."""

    asked: int
    complete: int


_HOST_WAITS = (Action.WAIT_EVENTS, Action.WAIT_TARGET, Action.WAIT_DEVICE)
_SCHEDULING = (
    *_HOST_WAITS,
    *(Action.COMMAND, Action.CLOSE, Action.SUBMIT, Action.FLUSH),
    *(Action.BEGIN_CAPTURE, Action.END_CAPTURE),
)
_LIST_STATES = (
    *(Action.CREATE_LIST, Action.CREATE_IMMEDIATE_LIST, Action.CLONE_LIST, Action.CREATE_QUEUE),
    *(Action.CLOSE, Action.RESET_LIST, Action.UPDATE, Action.UPDATE_SIGNAL, Action.UPDATE_WAITS),
    *(Action.DESCRIBE_ENGINES, Action.CREATE_FENCE, Action.TRANSLATE_HANDLE),
)
_FOLLOWS_ALL, _FOLLOWS_ALL_UNLESS_TOLD = Trait.FOLLOWS_ALL, Trait.FOLLOWS_ALL | Trait.MARKER
_ORDERS = {"ur": Aspect.UR_ORDER, "ze": Aspect.ZE_ORDER, "cl": Aspect.CL_ORDER}
_ON_ALLOCATIONS = (
    *(Action.CREATE_BUFFER, Action.CREATE_SUB_BUFFER, Action.CREATE_IMAGE, Action.DESTROY_PHYSICAL),
    *(Action.MAKE_RESIDENT, Action.EVICT, Action.REGISTER, Action.UNREGISTER),
)
_ON_KERNELS = (
    *(Action.CREATE_PROGRAM, Action.LINK, Action.SET_CONSTANT, Action.CREATE_KERNEL),
    *(Action.SET_ARGUMENT, Action.SET_GROUP_SIZE, Action.SET_OFFSET, Action.ALLOW_INDIRECT),
)
_MEMORY = {
    **dict.fromkeys(_ON_ALLOCATIONS, Aspect.ALLOCATIONS),
    **dict.fromkeys(_ON_KERNELS, Aspect.KERNEL_ARGUMENTS),
}
_COUNTING = {"creates", "also_creates", "retains", "releases", "destroys", "allocates", "frees"}
_SHARING = {"shares", "opens", "puts"}
_PLACING = {"allocates", "frees", "maps", "unmaps", "protects", "reveals"}


@dataclass(frozen=True)
class Semantics:
    """One row."""

    action: Action = Action.NONE
    uses: Mapping[Part, str] = field(default_factory=dict)
    """The parameter that plays each part."""
    kind: CommandKind = CommandKind.OTHER
    traits: Trait = Trait.NONE
    operands: tuple[Operand, ...] = ()
    """The memory that it reads and writes; a copy's target comes first."""
    question: Question | None = None
    memory: MemoryKind | None = None

    @property
    def parameters(self) -> set[str]:
        """Those that it names. It does not fit a build in which the function lacks one."""
        named = (it for operand in self.operands for it in vars(operand).values())
        return {*self.uses.values(), *(it for it in named if isinstance(it, str))}

    def has(self, trait: Trait) -> bool:
        return trait._value_ & self.traits._value_ != 0  # several times as fast as `in`

    def follows_all(self, has_waits: bool) -> bool:
        return self.has(_FOLLOWS_ALL if has_waits else _FOLLOWS_ALL_UNLESS_TOLD)

    @property
    def blocks_host(self) -> bool:
        return self.action in _HOST_WAITS

    @property
    def asks_for_completion(self) -> bool:
        return self.blocks_host or self.action is Action.POLL

    @property
    def is_question(self) -> bool:
        """It asks what there is, so a refusal is an answer."""
        return self.has(Trait.QUERY | Trait.PROBE) and not self.asks_for_completion

    @property
    def schedules(self) -> bool:
        """Whether it decides what the device runs, or when."""
        return self.action in _SCHEDULING

    @property
    def may_wait_in_free(self) -> bool:
        """Always, or if its `descriptor` says so."""
        return "frees" in self.uses and ("descriptor" in self.uses or self.has(Trait.BLOCKING_FREE))

    def aspects(self, api: str) -> Aspect:
        """What is no longer known of a run if a call of this function is missing."""
        order = _ORDERS[api]
        states = Aspect.LIST_STATES if api == "ze" else Aspect.NONE
        found = Aspect.CALLS
        if self.action is Action.NOT_MODELLED:
            return found | order | states | Aspect.LIFETIMES | Aspect.ALLOCATIONS | Aspect.ACCESSES
        if self.action is not Action.NONE:
            found |= _MEMORY.get(self.action, order)
        if self.may_wait_in_free:
            found |= order
        if self.action in _LIST_STATES:
            found |= states
        if not (_COUNTING | _SHARING).isdisjoint(self.uses):
            found |= Aspect.LIFETIMES
        if not _PLACING.isdisjoint(self.uses):
            found |= Aspect.ALLOCATIONS
        if self.operands or self.kind is CommandKind.KERNEL:
            found |= Aspect.ACCESSES
        return found


Cell = Action | CommandKind | MemoryKind | Trait | Operand | Question


def row(*cells: Cell, **parts: str) -> Semantics:
    """A row from whatever there is to say, in any order; `parts` name parameters."""
    action, kind, traits, operands, question = Action.NONE, CommandKind.OTHER, Trait.NONE, [], None
    memory = None
    for cell in cells:
        match cell:
            case Action():
                action = cell
            case CommandKind():
                kind = cell
            case MemoryKind():
                memory = cell
            case Trait():
                traits |= cell
            case Operand():
                operands.append(cell)
            case Question():
                question = cell
    uses = cast(Mapping[Part, str], {part: name for part, name in parts.items() if name})
    return Semantics(action, uses, kind, traits, tuple(operands), question, memory)


NO_EFFECT = row()
NOT_MODELLED = row(Action.NOT_MODELLED)


def each(semantics: Semantics, names: str) -> dict[str, Semantics]:
    """The same row for several functions."""
    return dict.fromkeys(names.split(), semantics)
