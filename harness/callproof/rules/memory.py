"""Commands stay inside live allocations, and do not race for the same bytes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from callproof.api.semantics import Action, Aspect, CommandKind, Semantics, Trait
from callproof.findings import Severity
from callproof.objects import Allocation, Allocations
from callproof.order import (
    Access,
    Order,
    Step,
    Suspect,
    chained,
    latest,
    precedes,
)
from callproof.rules.hazards import Shadow
from callproof.rules.rule import Breach, Family, Fate, Rule, Undecided
from callproof.trace import NEVER, Trace

_PLACES = Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS
_PLACES_AND_ORDER = _PLACES | Aspect.DEVICE_ORDER

FREED_IN_USE = Rule(
    "memory.freed-in-use",
    Severity.ERROR,
    "memory is freed while a copy, a fill or a kernel that was given it may still run",
    _PLACES_AND_ORDER | Aspect.UR_ORDER,
    Aspect.ACCESSES,
    from_order=True,
)
USE_AFTER_FREE = Rule(
    "memory.use-after-free",
    Severity.ERROR,
    "a copy, a fill or a kernel is given memory that was freed",
    _PLACES,
    Aspect.ACCESSES,
)
OUT_OF_BOUNDS = Rule(
    "memory.out-of-bounds",
    Severity.ERROR,
    "a copy or a fill goes outside its allocation or buffer",
    Aspect.ALLOCATIONS,
    Aspect.ACCESSES,
)
BAD_FREE = Rule(
    "memory.bad-free",
    Severity.ERROR,
    "a free of an address that does not begin an allocation",
    Aspect.ALLOCATIONS,
)
OVERLAPPING_COPY = Rule(
    "memory.overlapping-copy",
    Severity.ERROR,
    "a copy's source and target partly overlap",
    Aspect.ALLOCATIONS,
    Aspect.ACCESSES,
)
RACE = Rule(
    "memory.race",
    Severity.ERROR,
    "copies or fills overlap, one of them writes, and nothing orders them",
    _PLACES_AND_ORDER,
    Aspect.ACCESSES,
    from_order=True,
)


class _MemoryFinder:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._blamed: set[int] = set()
        self._suspects: list[Suspect] = []
        self._frees, self._races = _FreesInUse(order), _Races(order)

    def __call__(self) -> Iterator[Breach | Undecided]:
        order = self._order
        suspects, self._suspects = [*self._suspects, *order.memory.suspects], []
        for it in suspects:
            # A recorded command needs its range to be mapped only once it is submitted.
            waits = it.operation and it.operation.latest.submitter is None and not order.finished
            if waits and any(access.block and access.block.mapped for access in it.accesses):
                self._suspects.append(it)
            else:
                yield from self._astray(it)
                yield from _overlapping_copy(order, it)
        yield from self._frees()
        yield from self._races()
        if order.finished:
            yield from self._bad_frees()
        if call := order.memory.unsized:
            function = order.function(call).name
            reason = f"the trace does not say how many bytes #{call}, {function}, moves"
            yield Undecided((OUT_OF_BOUNDS, RACE), reason)

    def _astray(self, suspect: Suspect) -> Iterator[Breach]:
        order, call = self._order, suspect.call
        for access in suspect.accesses:
            block = access.block
            if block and _in_slab_only(order, call, block):
                refused = order.trace.failed[call]
                yield (OUT_OF_BOUNDS.perhaps_broken if refused else OUT_OF_BOUNDS.broken)(
                    f"{order.function(call).name} is given an address in no allocation, in the"
                    f" pool's slab {block.name}",
                    (call, "uses it"),
                    (block.created, "allocated the slab"),
                )
            elif block and (_outside(block, access) or block.freed_before(call)):
                breach = _misplaced(order, suspect, access, block)
                if breach and order.owner(call) not in self._blamed:
                    self._blamed.add(call)
                    yield breach

    def _bad_frees(self) -> Iterator[Breach]:
        order = self._order
        for call, address, block in Allocations.of(order.trace).stray_frees(order.process):
            if (block and block.freed_before(call)) or order.owner(call) in self._blamed:
                continue
            self._blamed.add(call)
            if block:
                yield BAD_FREE.broken(
                    f"an address {address - block.base} bytes into {block.name} is freed",
                    (call, "frees it"),
                    (block.created, "allocated it"),
                )
            else:
                yield BAD_FREE.broken("an address in no allocation is freed", (call, "is refused"))


def _outside(block: Allocation, access: Access) -> bool:
    return access.start < block.base or access.end > block.end


def _in_slab_only(order: Order, call: int, block: Allocation) -> bool:
    if block.api == "ur" or block.freed_before(call) or order.trace[call].api != "ur":
        return False
    # With buffers about, the address may be that of one, mapped or taken as a native handle.
    owner = -1 if order.memory.buffers else order.owner(block.created)
    return owner >= 0 and "allocates" in order.function(owner).uses


def _misplaced(order: Order, suspect: Suspect, access: Access, block: Allocation) -> Breach | None:
    call, function = suspect.call, order.function(suspect.call).name
    if not block.freed_before(call):
        if not block.size:
            return None
        early = access.start < block.base
        excess = block.base - access.start if early else access.end - block.end
        where = "before the start" if early else "past the end"
        amount = (
            f"{excess} byte{'s' * (excess > 1)} {where} of {block.name}, which has {block.size}"
        )
        span = f"bytes {access.start - block.base} to {access.end - block.base}"
        made = block.created, "allocated it"
        if order.trace.failed[call]:
            message = f"{function} is refused; it asks for {amount}"
            return OUT_OF_BOUNDS.perhaps_broken(message, (call, f"asks for {span}"), made)
        message = f"{function} {'writes' if access.writes else 'reads'} {amount}"
        return OUT_OF_BOUNDS.broken(message, (call, f"touches {span}"), made)
    remapped = suspect.operation and _mapped_again(order, block, suspect.operation.latest)
    if remapped or _may_be_malloc(order, suspect, access, block):
        return None
    message = f"{function} is given {block.name}, which was freed"
    evidence = (call, "uses it"), (block.destroyed, "freed it"), (block.created, "allocated it")
    if before := suspect.ends.get(access.start):
        message += f", unless the address only marks the end of {before.name}"
        return USE_AFTER_FREE.perhaps_broken(message, *evidence)
    return USE_AFTER_FREE.broken(message, *evidence)


def _mapped_again(order: Order, block: Allocation, step: Step) -> bool:
    spaces = Allocations.of(order.trace).mappings if block.mapped else ()
    call = step.submitter or step.call
    found = (space.at(call, block.base) for space in spaces)
    return any(it and block.freed_before(it.created) and not it.freed_before(call) for it in found)


def _may_be_malloc(order: Order, suspect: Suspect, access: Access, block: Allocation) -> bool:
    """Whether a freed address may have become ordinary host memory since."""
    backing = access.backing or block
    if chained(order.trace[backing.created].args.get("host_desc"), "EXTERNAL_MEMMAP_SYSMEM"):
        return True  # it was the program's own memory all along
    on_device = order.row(backing.created).has(Trait.DEVICE_ONLY)
    if not backing.freed_before(suspect.call) or (
        on_device and order.trace.info.stack.has_own_memory
    ):
        return False
    # Then a copy to or from it is an ordinary one. OpenCL on a CPU shares malloc's heap, so there
    # even a block's first address soon comes back.
    is_copy = len(order.row(suspect.call).operands) > 1
    return is_copy and (backing.api == "cl" or access.start != block.base)


def _overlapping_copy(order: Order, suspect: Suspect) -> Iterator[Breach]:
    for target, source in pairwise(suspect.accesses):
        if target.backing is not source.backing or not target.writes:
            continue
        # A copy onto itself changes nothing, in whichever order its bytes move.
        moves = (target.start, target.strides) != (source.start, source.strides)
        if moves and target.overlaps(source):
            place = target.block.name if target.block else "host memory"
            message = f"{order.function(suspect.call).name} overwrites its own source in {place}"
            yield OVERLAPPING_COPY.broken(message, (suspect.call, "copies"))


class _FreesInUse:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._reported: set[int] = set()
        self._deferred: list[tuple[Allocation, list[Step]]] = []
        self._ahead: dict[int, tuple[Step, ...]] = {}
        """For each free that is itself a command, the steps whose end it waits for."""
        self._enqueued: set[int] = set()
        """Those for which all these have ended."""
        self._enqueues_frees = any(_is_enqueued_free(it.row) for it in order.trace.functions)

    def __call__(self) -> Iterator[Breach]:
        order = self._order
        undecided = self._note_enqueued_frees() if self._enqueues_frees else set()
        freed, self._deferred = [*self._deferred, *order.memory.freed(order.until)], []
        for block, users in sorted(freed, key=lambda it: it[0].destroyed or 0):
            call = block.destroyed or 0
            if not order.finished and (order.end(call) > order.now.time or call in undecided):
                self._deferred.append((block, users))
                continue
            time = order.start(call)
            pending = (it for it in users if it.done > time and self._is_a_use(block, call, it))
            if (step := next(pending, None)) and self._reported.isdisjoint(
                (call, order.owner(call))
            ):
                self._reported.add(call)
                message = f"{block.name} is freed while a command may still use it"
                yield FREED_IN_USE.while_pending(order, call, step, message)
        for call in self._ahead.keys() - {block.destroyed for block, _ in self._deferred}:
            if not latest(self._ahead[call], order.now.time):
                del self._ahead[call]
                self._enqueued.add(call)

    def _note_enqueued_frees(self) -> set[int]:
        """Returns those of which it cannot yet be said what they follow."""
        order, scheduler = self._order, self._order.device.scheduler
        for ur_op in order.runtime.settled:
            if _is_enqueued_free(ur_op.row) and not (ur_op.work or ur_op.captured):
                self._ahead[ur_op.call] = ur_op.stands_for or ()
        calls = set(order.trace.where(lambda it: _is_enqueued_free(it.row), order.calls).tolist())
        self._ahead |= {it.call: (it,) for it in scheduler.prepared if it.call in calls}
        stuck = (call for call, steps in self._ahead.items() if any(it.rank < 0 for it in steps))
        return {*stuck, *(it.call for it in order.runtime.unsettled)}

    def _is_a_use(self, block: Allocation, call: int, step: Step) -> bool:
        """Whether a step that was pending at the free may meet the freed memory."""
        order, submitter, cmdlist = self._order, step.submitter or 0, step.operation.cmdlist
        if cmdlist and (cmdlist.updated or NEVER) < submitter:
            return False  # an update may have given the command other memory
        if (ahead := self._ahead.get(call, () if call in self._enqueued else None)) is None:
            if order.trace[call].api == "ur" and _is_enqueued_free(order.row(call)):
                return False
        elif any(step is it or precedes(step, it) for it in ahead):
            return False
        waited = step.witness is not None and order.owner(step.witness) == call
        excused = submitter < call and (waited or call in order.memory.waiting_frees)
        return not (excused or _mapped_again(order, block, step))


def _is_enqueued_free(row: Semantics) -> bool:
    return row.action is Action.COMMAND and "frees" in row.uses


class _Races:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._shadows: dict[Allocation | None, Shadow] = defaultdict(Shadow)

    def __call__(self) -> Iterator[Breach]:
        order, shadows = self._order, self._shadows
        for step in order.device.scheduler.released:
            for access in step.operation.accesses:
                if access.width and (rival := shadows[access.backing].touch(step, access)):
                    yield _race(order, step, access, rival.step, rival.access)
        for backing in [it for it, shadow in shadows.items() if shadow.forget(order.now.time)]:
            del shadows[backing]


def _race(order: Order, step: Step, access: Access, other: Step, theirs: Access) -> Breach:
    place = access.block.name if access.block else "host memory"
    cmdlists = dict.fromkeys(order.name(it.operation.cmdlist) for it in (other, step))
    mine, yours = ("write" if it.writes else "read" for it in (access, theirs))
    return RACE.broken(
        f"a {yours} and a {mine} of {place} overlap, and nothing orders them"
        f" on {' and '.join(cmdlists)}",
        Fate(step, f"{mine}s it: "),
        Fate(other, f"{yours}s it: "),
        doubt="a callback may have ordered them" if other.heralded <= step.released else "",
    )


def _caveat(trace: Trace) -> str:
    batches = trace.batches(lambda it: it.api.name != "ur" and it.row.kind is CommandKind.KERNEL)
    if not (launches := sum(map(len, batches))):
        return ""
    return f"what kernels read and write is not known; the trace has {launches} launches"


FAMILY = Family(
    "memory",
    (FREED_IN_USE, USE_AFTER_FREE, OUT_OF_BOUNDS, BAD_FREE, OVERLAPPING_COPY, RACE),
    _MemoryFinder,
    _caveat,
)
