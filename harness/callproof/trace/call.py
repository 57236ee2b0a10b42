"""One call of a trace, decoded as far as it is looked at."""

from collections.abc import Iterator, Mapping

from callproof.api.model import RETURNED, Function
from callproof.symbols import Backtrace, Frame
from callproof.trace.block import Block
from callproof.trace.contents import Contents
from callproof.trace.decode import CapturedMemory
from callproof.trace.layout import INJECTED, WORD, is_followed, is_read_at_entry
from callproof.trace.metadata import NEVER, TracedFunction
from callproof.trace.outcomes import status_of
from callproof.trace.values import UNWRITTEN, Enumerator, Value

UNTOLD_ERROR = -(1 << 31)
"""The status of an OpenCL call that returned null to a caller who passed no `errcode_ret`."""

_NO_MEMORY = CapturedMemory(b"", 0)


class Call:
    __slots__ = ("_args", "_block", "_contents", "_row", "id", "traced")

    def __init__(self, contents: Contents, id: int) -> None:
        self._contents, self._block = contents, contents.blocks.holding(id)
        self._row = id - self._block.first
        self._args: Arguments | None = None
        self.id = id
        self.traced: TracedFunction = contents.functions[self._block.function.item(self._row)]

    def __repr__(self) -> str:
        return f"<call {self.id}: {self.name}>"

    @property
    def name(self) -> str:
        return self.traced.function.name

    @property
    def api(self) -> str:
        return self.traced.api.name

    @property
    def function(self) -> Function:
        return self.traced.function

    @property
    def known(self) -> bool:
        """False if the model lacks the function: it had arguments, but `args` is empty."""
        return self.traced.known

    @property
    def parent(self) -> int | None:
        parent = self._block.parent.item(self._row)
        return None if parent < 0 else parent

    @property
    def thread(self) -> int:
        return self._block.thread.item(self._row)

    @property
    def process(self) -> int:
        return self._contents.threads[self.thread].process

    @property
    def tid(self) -> int:
        return self._contents.threads[self.thread].tid

    @property
    def pid(self) -> int:
        return self._contents.processes[self.process].pid

    @property
    def start(self) -> int:
        return self._block.start.item(self._row)

    @property
    def end(self) -> int | None:
        end = self._block.end.item(self._row)
        return None if end == NEVER else end

    @property
    def result(self) -> Enumerator | None:
        """None if the call never returned."""
        if self.end is None:
            return None
        status = self._status
        if self.api == "cl" and (status == UNTOLD_ERROR or not self.known):
            return Enumerator("unknown error" if status else "unknown", status)
        return self.traced.decoder.enumerator(self.traced.api.status, status)

    @property
    def failed(self) -> bool:
        status = self._status
        return status != 0 and status not in self.traced.api.answers

    @property
    def injected(self) -> bool:
        """Whether `--inject` gave it its result, so that the driver never saw it."""
        return self._status != 0 and self._block.exit(self._row).endswith(INJECTED)

    @property
    def repeats(self) -> int:
        """How many more calls like this one followed: polls that were counted, not stored."""
        repeats = self._contents.repeats
        call: Call | None = self if repeats else None
        while call and call.id not in repeats:
            call = None if call.parent is None else Call(self._contents, call.parent)
        return repeats[call.id].times if call else 0

    @property
    def backtrace(self) -> Backtrace:
        """Innermost first. Empty if none was recorded, as for a poll or a plain query."""
        return self._contents.call_tree.backtrace(self._backtrace_numbers())

    @property
    def site(self) -> Frame | None:
        """The innermost frame in the user's own code."""
        return self._contents.call_tree.site(self._backtrace_numbers())

    def _backtrace_numbers(self) -> tuple[int, ...]:
        """Its own, then those of the calls around it."""
        if not self._contents.call_tree:
            return ()
        call, numbers = self, [self._block.backtrace.item(self._row)]
        while (parent := call.parent) is not None:
            call = Call(self._contents, parent)
            numbers.append(call._block.backtrace.item(call._row))
        return tuple(numbers)

    @property
    def args(self) -> "Arguments":
        """By the header's parameter names. An output has the value that the call wrote."""
        if self._args is None:
            self._args = Arguments(self._block, self._row, self.traced, at_exit=True)
        return self._args

    @property
    def inputs(self) -> "Arguments":
        """The arguments as they were at entry."""
        return Arguments(self._block, self._row, self.traced, at_exit=False)

    @property
    def raw(self) -> tuple[bytes, bytes]:
        """The stored words of the entry and the exit: equal words decode to equal arguments."""
        return self.args.entry, self.args.exit

    @property
    def _status(self) -> int:
        return status_of(self.traced, self._block.code.item(self._row))


class Arguments(Mapping[str, Value]):
    __slots__ = (
        "_after",
        "_at_exit",
        "_before",
        "_block",
        "_row",
        "_traced",
        "_written",
        "entry",
    )

    def __init__(self, block: Block, row: int, traced: TracedFunction, at_exit: bool) -> None:
        self._block, self._row, self._traced = block, row, traced
        self._at_exit = at_exit
        self._written = at_exit and block.end.item(row) != NEVER and not block.code.item(row)
        self._before: CapturedMemory | None = None
        self._after: CapturedMemory | None = None
        self.entry = block.entry(row)

    @property
    def exit(self) -> bytes:
        return self._block.exit(self._row)

    def __getitem__(self, name: str) -> Value:
        member, read = self._traced.readers[name]
        if name == RETURNED:
            return read(self.exit, 0, _NO_MEMORY) if self._written else UNWRITTEN
        if not is_followed(member):
            has_pointers = not member.depth and self._traced.api.types[member.type].fields
            return read(self.entry, 0, self._memory_before() if has_pointers else _NO_MEMORY)
        if member.direction != "in" and self._written:
            return read(self.entry, 0, self._memory_after())
        null = not any(self.entry[member.offset : member.offset + WORD])
        as_passed = not self._at_exit and is_read_at_entry(self._traced.api, member)
        if member.direction == "in" or null or as_passed:
            return read(self.entry, 0, self._memory_before())
        return UNWRITTEN

    def __iter__(self) -> Iterator[str]:
        return iter(self._traced.layout.members)

    def __len__(self) -> int:
        return len(self._traced.layout.members)

    def __contains__(self, name: object) -> bool:
        return name in self._traced.layout.members

    def __repr__(self) -> str:
        return repr(dict(self))

    def _memory_before(self) -> CapturedMemory:
        if self._before is None:
            self._before = CapturedMemory(self.entry, self._traced.layout.entry_words * WORD)
        return self._before

    def _memory_after(self) -> CapturedMemory:
        if self._after is None:
            at = self._traced.layout.exit_words * WORD
            self._after = CapturedMemory(self.exit, at, self._memory_before())
        return self._after
