"""The commands that touch memory: how each is spelled, and what it does to the data."""

from collections.abc import Callable
from dataclasses import dataclass, field

from callproof.explore.fuzz.script import CallStatement

HALF = 32
"""Integers in half of an array. A sub-buffer that begins there is aligned for any device."""
_ROWS = 4


@dataclass(eq=False)
class ModelMemory:
    name: str
    kind: str
    """host, shared, device, pooled or buffer."""
    halves: list[int | None] = field(default_factory=lambda: [None, None])
    """The value of all integers in each, once the commands so far are complete."""
    verified: bool = True
    sub_buffer: str = ""
    queue_slot: int = 0
    """Where it was first used. Device memory is on that queue's device."""

    @property
    def handles(self) -> list[str]:
        return [it for it in (self.sub_buffer, self.name) if it]

    @property
    def host_can_touch(self) -> bool:
        return self.kind in ("host", "shared")


@dataclass(frozen=True)
class ModelOperand:
    memory: ModelMemory
    halves: range = range(2)
    is_sub_buffer: bool = False

    @property
    def is_buffer(self) -> bool:
        return self.memory.kind == "buffer"

    @property
    def count(self) -> int:
        return HALF * len(self.halves)

    @property
    def size(self) -> int:
        return 4 * self.count

    @property
    def offset(self) -> int:
        return 0 if self.is_sub_buffer else 4 * HALF * self.halves.start

    @property
    def values(self) -> list[int | None]:
        return [self.memory.halves[it] for it in self.halves]

    def store(self, values: list[int | None]) -> None:
        self.memory.halves[self.halves.start : self.halves.stop] = values
        self.memory.verified = False

    def set(self, value: int) -> None:
        self.store([value] * len(self.halves))

    def add(self, amount: int) -> None:
        self.store([None if it is None else it + amount for it in self.values])

    def __str__(self) -> str:
        if self.is_buffer or len(self.halves) == 2:
            return self.memory.sub_buffer if self.is_sub_buffer else self.memory.name
        return f"{self.memory.name}.part({HALF * self.halves.start}, {HALF})"


@dataclass(frozen=True)
class Work:
    enqueued: CallStatement
    appended: CallStatement | None = None
    """None if a command buffer cannot hold it."""
    reads: tuple[object, ...] = ()
    writes: tuple[object, ...] = ()
    effect: Callable[[], None] = lambda: None
    blocks: bool = False


def fill(target: ModelOperand, value: int, rows: bool) -> Work:
    pattern, size = f"int32({value})", target.size
    if target.is_buffer:
        arguments = ("MemBufferFill", target, pattern, target.offset, size)
        enqueued, appended = _enqueue(*arguments), _append(*arguments)
    else:
        enqueued = CallStatement("device.fill", (target, value))
        appended = _append("USMFill", target, pattern, size)
        if rows:
            enqueued = _enqueue("USMFill2D", target, size // _ROWS, pattern, size // _ROWS, _ROWS)
    return Work(enqueued, appended, writes=(target.memory,), effect=lambda: target.set(value))


def copy(target: ModelOperand, source: ModelOperand, rows: bool, blocking: bool) -> Work:
    """With `rows`, the same bytes go as a rectangle. It takes whole operands."""
    size = target.size
    width = size // _ROWS
    region = f'{{"width": {width}, "height": {_ROWS}, "depth": 1}}'
    rectangle, rect = ("{}", "{}", region, width, size, width, size), "Rect" * rows
    if target.is_buffer and source.is_buffer:
        name, where = f"MemBufferCopy{rect}", (source.offset, target.offset, size)
        arguments = (source, target, *(rectangle if rows else where))
        enqueued, appended = _enqueue(name, *arguments), _append(name, *arguments)
        blocking = False
    elif target.is_buffer or source.is_buffer:
        buffer, host = (target, source) if target.is_buffer else (source, target)
        name = f"MemBuffer{'Write' if target.is_buffer else 'Read'}{rect}"
        rest = (*(rectangle if rows else (buffer.offset, size)), host)
        enqueued, appended = _enqueue(name, buffer, blocking, *rest), _append(name, buffer, *rest)
    else:
        enqueued = CallStatement("device.copy", (target, source, *["blocking=True"] * blocking))
        appended = _append("USMMemcpy", target, source, size)
        if rows:
            enqueued = _enqueue("USMMemcpy2D", blocking, target, width, source, width, width, _ROWS)

    def effect() -> None:
        target.store(source.values)

    return Work(enqueued, appended, (source.memory,), (target.memory,), effect, blocking)


def launch(kernel: str, target: ModelOperand, amount: int) -> Work:
    arguments = (kernel, target.count, target, amount)
    enqueued, appended = (
        CallStatement("device.launch", arguments),
        CallStatement("device.append_launch", arguments),
    )
    return Work(enqueued, appended, writes=(target.memory,), effect=lambda: target.add(amount))


def host_task(target: ModelOperand, amount: int) -> Work:
    task = f"lambda _: {target}.write(it + {amount} for it in {target}.read())"
    enqueued = _enqueue("HostTaskExp", task)
    return Work(enqueued, writes=(target.memory,), effect=lambda: target.add(amount))


def hint(kind: str, target: ModelOperand) -> Work:
    prefetch = ("USMPrefetch", "flags=1")  # to the device; the releases name it differently
    name, flag = prefetch if kind == "prefetch" else ("USMAdvise", '"SET_READ_MOSTLY"')
    arguments = (target, target.size, flag)
    return Work(_enqueue(name, *arguments), _append(name, *arguments), reads=(target.memory,))


def ordering(kind: str) -> Work:
    return Work(_enqueue("EventsWaitWithBarrier" if kind == "barrier" else "EventsWait"))


def _enqueue(name: str, *arguments: object) -> CallStatement:
    return CallStatement(f"ur.urEnqueue{name}", arguments)


def _append(name: str, *arguments: object) -> CallStatement:
    return CallStatement(f"ur.urCommandBufferAppend{name}Exp", arguments)
