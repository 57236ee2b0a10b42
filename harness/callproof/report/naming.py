"""The names that stand in for handles and addresses."""

from collections.abc import Iterator

from callproof.api.semantics import Action, CommandKind
from callproof.objects import Allocations, Object, Objects
from callproof.objects.kernels import KERNEL_TYPES, Kernels
from callproof.report.style import Span
from callproof.trace import NEVER, Call, Handle, Trace

_POINTER_SIZE = 8
_LOWEST_POINTER = 0x10000
_READ_AHEAD, _GROWTH = 1 << 15, 4


class Names:
    """Names for one report.

    Memory that no traced call allocated is `ptr#N`, numbered as the report comes across it.
    """

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._objects, self._heads = Objects.of(trace), trace.derived(_Heads)
        self._pointers: dict[tuple[int, int], int] = {}

    def handle(self, call: Call, handle: Handle) -> Span:
        return _named(self._object(call, handle).name)

    def launched(self, call: Call, handle: Handle) -> str | None:
        """The kernel's own name, if this is a launch and the handle is its kernel."""
        row = call.traced.row
        launches = row.kind is CommandKind.KERNEL or row.action is Action.RECORD
        if not launches or handle.type not in KERNEL_TYPES:
            return None
        return Kernels.of(self._trace).name(self._object(call, handle))

    def kernel(self, call: Call) -> str | None:
        """The name of the kernel that a call launches."""
        member = Kernels.of(self._trace).parameters.get(call.traced)
        handle = member and call.inputs[member.name]
        return self.launched(call, handle) if isinstance(handle, Handle) else None

    def symbol(self, call: Call, text: str) -> str | None:
        """The name of the kernel that the call creates or asks about, if this is its symbol."""
        kernels = Kernels.of(self._trace)
        if call.traced.row.action is Action.CREATE_KERNEL:
            return kernels.of_symbol(text, call.id)
        member = kernels.parameters[call.traced]
        handle = member and call.inputs[member.name]
        name = kernels.name(self._object(call, handle)) if isinstance(handle, Handle) else None
        return name if name and name.symbol == text else None

    def address(self, call: Call, address: int) -> Span:
        if address < _LOWEST_POINTER:
            return Span(f"{address:#x}")  # a placeholder or an offset, never memory
        if known := self.allocated(call, address):
            return known
        number = self._pointers.setdefault((call.process, address), len(self._pointers) + 1)
        return _named(f"ptr#{number}")

    def allocated(self, call: Call, address: int) -> Span | None:
        memory = Allocations.of(self._heads.covering(call.id)).meant(call, address)
        return Span(memory.place(address), "object", memory.name) if memory else None

    def in_bytes(self, call: Call, data: bytes) -> Span | None:
        """What a kernel argument stands for, if it is a pointer or a driver's handle."""
        value = as_pointer(data)
        if value is None:
            return None
        if known := self.allocated(call, value):
            return known
        native = None if call.api == "ur" else self._native(call, value)
        return _named(native.name) if native else None

    def _object(self, call: Call, handle: Handle) -> Object:
        """One that is not created is numbered after all that are, so it is the whole trace's."""
        lifetimes = self._objects.by_type[handle.type]
        if lifetimes.is_native:
            return self._native(call, handle) or self._objects.at(call.id, handle)
        one = Objects.of(self._heads.covering(call.id)).at(call.id, handle)
        return lifetimes.found(one.process, one.handle) if one.created is None else one

    def _native(self, call: Call, value: int) -> Object | None:
        """The driver's object with this handle, among those known when the call returns."""
        stop = self._trace.start.searchsorted(call.end or NEVER)
        created = Objects.of(self._heads.covering(stop - 1)).created_native(call.id, value)
        return created or self._objects.found_native(call.id, value, stop)


class _Heads:
    """The name of what a call created depends only on the beginning of the trace up to there."""

    def __init__(self, trace: Trace) -> None:
        self._trace = self._head = trace
        self._calls = self._good_until = 0

    def covering(self, call: int) -> Trace:
        trace = self._trace
        while call >= self._good_until:
            self._calls = max(call + call // 16 + _READ_AHEAD, _GROWTH * self._calls)
            self._head = trace if self._calls >= len(trace) else trace.head(self._calls)
            self._good_until = next(self._unsettled(), len(self._head))
        return self._head

    def _unsettled(self) -> Iterator[int]:
        """Whether a call creates an object or hands one out again is settled when it returns."""
        trace, stop = self._trace, len(self._head)
        for block in trace.blocks(range(stop)) if stop < len(trace) else ():
            for call, end in trace.outlasting(block).items():
                if trace.start.item(stop) < end < NEVER and "creates" in trace.row(call).uses:
                    yield call


def as_pointer(data: object) -> int | None:
    if not isinstance(data, bytes) or len(data) != _POINTER_SIZE:
        return None
    value = int.from_bytes(data, "little")
    return value if value >= _LOWEST_POINTER else None


def _named(name: str) -> Span:
    return Span(name, "object", name)
