"""Commands stay inside live allocations, and do not race for the same bytes."""

from collections.abc import Iterator
from itertools import pairwise

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.objects import Allocation, Allocations
from callproof.order import (
    Access,
    LaunchCache,
    Order,
    Suspect,
    chained,
)
from callproof.rules.frees import FREED_IN_USE, FreesInUse, mapped_again
from callproof.rules.host_accesses import DEVICE_ONLY, HOST_RACE, host_accesses
from callproof.rules.luck import lucky_races
from callproof.rules.mappings import NOT_MAPPED, NotMapped
from callproof.rules.races import RACE, Races, kernel_and_argument
from callproof.rules.residency import NOT_RESIDENT, NotResident
from callproof.rules.rule import Breach, Family, Rule, Undecided
from callproof.rules.system_memory import NOT_USM, ordinary_memory_in_kernels
from callproof.trace import Trace

_PLACES = Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS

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
    "a copy, a fill or a kernel goes outside its allocation or buffer",
    Aspect.ALLOCATIONS,
    Aspect.ACCESSES | Aspect.KERNEL_ARGUMENTS,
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


class _MemoryFinder:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._blamed: set[int] = set()
        self._suspects: list[Suspect] = []
        self._frees, self._races = FreesInUse(order), Races(order)
        self._not_resident, self._not_mapped = NotResident(order), NotMapped(order)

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
        yield from self._not_resident()
        yield from self._not_mapped()
        yield from ordinary_memory_in_kernels(order)
        if order.finished:
            yield from self._bad_frees()
            yield from host_accesses(order)
            yield from () if order.device.strict else lucky_races(order.trace, order.process)
            LaunchCache.of(order.trace).count(
                order.process, order.kernels.counts, len(self._races.outdated)
            )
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
    call, function, through = suspect.call, order.function(suspect.call).name, access.through
    if through:
        function = kernel_and_argument(order, call, access)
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
    remapped = suspect.operation and mapped_again(order, block, suspect.operation.latest)
    if remapped or _may_be_malloc(order, suspect, access, block):
        return None
    message = f"{function} is given {block.name}, which was freed"
    evidence = (call, "uses it"), (block.destroyed, "freed it"), (block.created, "allocated it")
    if through and not through.sure:
        return USE_AFTER_FREE.perhaps_broken(f"{message}, and may touch it", *evidence)
    pointer = through and not through.reach.must and through.pointer
    if before := pointer and suspect.ends.get(pointer.address):
        message += f", unless the address only marks the end of {before.name}"
        return USE_AFTER_FREE.perhaps_broken(message, *evidence)
    return USE_AFTER_FREE.broken(message, *evidence)


def _may_be_malloc(order: Order, suspect: Suspect, access: Access, block: Allocation) -> bool:
    """Whether a freed address may have become ordinary host memory since."""
    backing = access.backing or block
    if chained(order.trace[backing.created].args.get("host_desc"), "EXTERNAL_MEMMAP_SYSMEM"):
        return True  # it was the program's own memory all along
    on_device = order.row(backing.created).has(Trait.DEVICE_ONLY)
    stack = order.trace.info.stack
    apart = (on_device and stack.has_own_memory) or (backing.api == "ze" and stack.keeps_addresses)
    if apart or not backing.freed_before(suspect.call):
        return False
    # Then a copy to or from it is an ordinary one. OpenCL on a CPU shares malloc's heap, so there
    # even a block's first address soon comes back.
    is_copy = len(order.row(suspect.call).operands) > 1
    return is_copy and (backing.api == "cl" or access.start != block.base)


def _overlapping_copy(order: Order, suspect: Suspect) -> Iterator[Breach]:
    for target, source in pairwise(suspect.accesses):
        if target.backing != source.backing or not target.writes or target.through:
            continue
        # A copy onto itself changes nothing, in whichever order its bytes move.
        moves = (target.start, target.strides) != (source.start, source.strides)
        if moves and target.overlaps(source):
            place = target.block.name if target.block else "host memory"
            message = f"{order.function(suspect.call).name} overwrites its own source in {place}"
            yield OVERLAPPING_COPY.broken(message, (suspect.call, "copies"))


def _caveat(trace: Trace) -> str:
    return LaunchCache.of(trace).caveat()


FAMILY = Family(
    "memory",
    (
        FREED_IN_USE,
        USE_AFTER_FREE,
        OUT_OF_BOUNDS,
        BAD_FREE,
        OVERLAPPING_COPY,
        RACE,
        NOT_RESIDENT,
        NOT_MAPPED,
        NOT_USM,
        HOST_RACE,
        DEVICE_ONLY,
    ),
    _MemoryFinder,
    _caveat,
)
