"""Commands stay inside live allocations, and do not race for the same bytes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from callproof.api.semantics import Action, Aspect, CommandKind, Trait
from callproof.findings import Severity
from callproof.objects import Allocation, Allocations
from callproof.order import (
    Access,
    Order,
    Step,
    UrOperation,
    Verb,
    fate,
    precedes,
)
from callproof.rules.hazards import Shadow
from callproof.rules.rule import Breach, Family, Rule, Undecided
from callproof.trace import Trace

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


def find(order: Order) -> Iterator[Breach | Undecided]:
    memory = order.memory
    for call in memory.unsized[:1]:
        reason = (
            f"the trace does not say how many bytes #{call}, {order.function(call).name}, moves"
        )
        yield Undecided((OUT_OF_BOUNDS, RACE), reason)
    blamed: set[int] = set()
    for index, access in enumerate(memory.accesses):
        block = access.block
        if block and _in_slab_only(order, access, block):
            yield OUT_OF_BOUNDS.broken(
                f"{order.function(access.call).name} is given an address in no allocation, in the"
                f" pool's slab {block.name}",
                (access.call, "uses it"),
                (block.created, "allocated the slab"),
            )
        elif block and (_outside(block, access) or block.freed_before(access.call)):
            near = memory.accesses[max(index - 1, 0) : index + 2]
            breach = _misplaced(order, access, block, [it for it in near if it.call == access.call])
            if breach and int(order.owner[access.call]) not in blamed:
                blamed.add(access.call)
                yield breach
    for call, address, block in Allocations.of(order.trace).stray_frees(order.process):
        if (block and block.freed_before(call)) or int(order.owner[call]) in blamed:
            continue
        blamed.add(call)
        if block:
            yield BAD_FREE.broken(
                f"an address {address - block.base} bytes into {block.name} is freed",
                (call, "frees it"),
                (block.created, "allocated it"),
            )
        else:
            yield BAD_FREE.broken("an address in no allocation is freed", (call, "is refused"))
    yield from _overlapping_copies(order)
    yield from _freed_in_use(order)
    yield from _races(order)


def _outside(block: Allocation, access: Access) -> bool:
    return access.start < block.base or access.end > block.end


def _in_slab_only(order: Order, access: Access, block: Allocation) -> bool:
    # With buffers about, the address may be that of one, mapped or taken as a native handle.
    if block.api == "ur" or block.freed_before(access.call) or order.memory.buffers:
        return False
    owner = int(order.owner[block.created])
    if owner < 0 or order.trace[access.call].api != "ur":
        return False
    return "allocates" in order.function(owner).uses


def _misplaced(
    order: Order, access: Access, block: Allocation, transfer: list[Access]
) -> Breach | None:
    call, function = access.call, order.function(access.call).name
    if not block.freed_before(access.call):
        if not block.size:
            return None
        early = access.start < block.base
        excess = block.base - access.start if early else access.end - block.end
        where = "before the start" if early else "past the end"
        return OUT_OF_BOUNDS.broken(
            f"{function} {'writes' if access.writes else 'reads'} {excess} byte{'s' * (excess > 1)}"
            f" {where} of {block.name}, which has {block.size}",
            (call, f"touches bytes {access.start - block.base} to {access.end - block.base}"),
            (block.created, "allocated it"),
        )
    runs = order.device.runs(call) if block.mapped else ()
    remapped = runs and all(_mapped_again(order, block, it) for it in runs)
    if remapped or _may_be_malloc(order, access, block, transfer):
        return None
    return USE_AFTER_FREE.broken(
        f"{function} is given {block.name}, which was freed",
        (call, "uses it"),
        (block.destroyed, "freed it"),
        (block.created, "allocated it"),
    )


def _mapped_again(order: Order, block: Allocation, step: Step) -> bool:
    """A recorded command needs its range to be mapped only once it is submitted."""
    spaces = Allocations.of(order.trace).mappings if block.mapped else ()
    call = step.submitter or step.call
    found = (space.at(call, block.base) for space in spaces)
    return any(it and block.freed_before(it.created) and not it.freed_before(call) for it in found)


def _may_be_malloc(order: Order, access: Access, block: Allocation, transfer: list[Access]) -> bool:
    """Whether a freed address may have become ordinary host memory since."""
    backing = access.backing or block
    on_device = order.row(backing.created).has(Trait.DEVICE_ONLY)
    if not backing.freed_before(access.call) or (
        on_device and order.trace.info.stack.has_own_memory
    ):
        return False
    # Then a copy between it and a live allocation is just an upload or a download. OpenCL on a CPU
    # shares malloc's heap, so there even a block's first address soon comes back.
    usual = any(other.block and not other.block.freed_before(other.call) for other in transfer)
    return usual and (backing.api == "cl" or access.start != block.base)


def _overlapping_copies(order: Order) -> Iterator[Breach]:
    for target, source in pairwise(order.memory.accesses):
        if target.call != source.call or target.backing is not source.backing or not target.writes:
            continue
        # A copy onto itself changes nothing, in whichever order its bytes move.
        if (target.start, target.strides) != (source.start, source.strides) and target.overlaps(
            source
        ):
            place = target.block.name if target.block else "host memory"
            message = f"{order.function(target.call).name} overwrites its own source in {place}"
            yield OVERLAPPING_COPY.broken(message, (target.call, "copies"))


def _awaited_by_frees(order: Order) -> dict[int, set[Step]]:
    """For each UR enqueue without work, such as a free: the pending work that it follows."""
    awaited: dict[UrOperation, set[Step]] = {}
    for ur_op in order.runtime.operations:
        if not ur_op.work and not ur_op.captured:
            steps = (step for need in ur_op.needs for step in need.work or awaited.get(need, ()))
            now = order.start[ur_op.call]
            awaited[ur_op] = {step for step in steps if step.done > now}
    return {ur_op.call: steps for ur_op, steps in awaited.items()}


def _freed_in_use(order: Order) -> Iterator[Breach]:
    updated = {
        cmdlist: updates[0]
        for cmdlist in order.device.cmdlists
        if (updates := [it.call for it in cmdlist.log if it.verb is Verb.UPDATE])
    }
    awaited = cache(lambda: _awaited_by_frees(order))

    def queued_behind(step: Step, call: int) -> bool:
        """Whether the free is itself a command, and follows the step."""
        if order.trace[call].api == "ur" and order.row(call).action is Action.COMMAND:
            ahead = awaited().get(call)
            return ahead is None or step in ahead or any(precedes(step, it) for it in ahead)
        return any(precedes(step, free) for free in order.device.runs(call))

    reported: set[int] = set()
    users = order.memory.users
    freed = [(it.destroyed, it) for it in users if it.destroyed is not None]
    for call, block in sorted(freed, key=lambda pair: pair[0]):
        for step in (run for user in users[block] for run in order.device.runs(user)):
            submitter, cmdlist = step.submitter, step.operation.cmdlist
            if submitter is None or step.done <= order.start[call]:
                continue
            # An update may have given the command other memory.
            if cmdlist in updated and updated[cmdlist] < submitter:
                continue
            if (
                queued_behind(step, call)
                or _mapped_again(order, block, step)
                or (block in order.memory.waited and submitter < call)
                or int(order.owner[call]) in reported
            ):
                continue
            if submitter < call and step.done <= order.end[call] and _inside(order, step, call):
                continue
            reported.add(call)
            message = f"{block.name} is freed while a command may still use it"
            yield FREED_IN_USE.while_pending(order, call, step, message)
            break


def _inside(order: Order, step: Step, call: int) -> bool:
    """Whether the free itself waited for the step."""
    return step.witness is not None and order.owner[step.witness] == call


def _races(order: Order) -> Iterator[Breach]:
    touches = [
        (step, access)
        for access in order.memory.accesses
        if access.width
        for step in order.device.runs(access.call)
        if step.rank >= 0
    ]
    touches.sort(key=lambda touch: touch[0].rank)
    shadows: dict[Allocation | None, Shadow] = defaultdict(Shadow)
    for step, access in touches:
        if rival := shadows[access.backing].touch(step, access):
            other, theirs = rival.step, rival.access
            place = access.block.name if access.block else "host memory"
            cmdlists = dict.fromkeys(order.name(it.operation.cmdlist) for it in (other, step))
            mine, yours = ("write" if it.writes else "read" for it in (access, theirs))
            told = other.heralded <= step.released
            yield RACE.broken(
                f"a {yours} and a {mine} of {place} overlap, and nothing orders them"
                f" on {' and '.join(cmdlists)}",
                (step.call, f"{mine}s it: {fate(order, step)}"),
                (other.call, f"{yours}s it: {fate(order, other)}"),
                doubt="a callback may have ordered them" if told else "",
            )


def _caveat(trace: Trace) -> str:
    launches = trace.where(lambda it: it.api.name != "ur" and it.row.kind is CommandKind.KERNEL)
    if not len(launches):
        return ""
    return f"what kernels read and write is not known; the trace has {len(launches)} launches"


FAMILY = Family(
    "memory",
    (FREED_IN_USE, USE_AFTER_FREE, OUT_OF_BOUNDS, BAD_FREE, OVERLAPPING_COPY, RACE),
    find,
    _caveat,
)
