"""No two commands touch the same bytes in no order, if one of them writes."""

from collections import defaultdict
from collections.abc import Iterator

from callproof.api.semantics import Aspect
from callproof.findings import Severity
from callproof.objects import Allocation
from callproof.order import Access, Order, Overlap, Step
from callproof.order.images import ANY_TEXELS
from callproof.rules.hazards import Concurrency, Hazard, Shadow
from callproof.rules.rule import Breach, Fate, Rule

RACE = Rule(
    "memory.race",
    Severity.ERROR,
    "commands touch the same bytes, one of them writes, and nothing orders them",
    Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS | Aspect.DEVICE_ORDER,
    Aspect.ACCESSES,
    from_order=True,
)


class Races:
    def __init__(self, order: Order) -> None:
        self._order = order
        self.outdated: set[int] = set()
        """The launches that an update may have changed."""
        self._concurrency = Concurrency()
        self._shadows: dict[Allocation | None, Shadow] = defaultdict(
            lambda: Shadow(order.kernels.examine)
        )

    def __call__(self) -> Iterator[Breach]:
        order, shadows = self._order, self._shadows
        steps = order.device.scheduler.released
        for step in filter(order.kernels.is_outdated, steps):
            if any(it.through and it.width for it in step.operation.placement.accesses):
                self.outdated.add(step.call)
        for step in self._concurrency.contested(steps, order.now.time):
            worst: tuple[Access, Hazard] | None = None
            for access in step.operation.placement.accesses:
                if not access.width or (access.through and order.kernels.is_outdated(step)):
                    continue
                hazard = shadows[access.backing].touch(step, access)
                if hazard and (not worst or hazard.overlap.proven > worst[1].overlap.proven):
                    worst = access, hazard
            if worst:
                yield _race(order, step, *worst)
        for backing in [it for it, shadow in shadows.items() if shadow.forget(order.now.time)]:
            del shadows[backing]


def describe_overlap(order: Order, step: Step, access: Access, hazard: Hazard) -> str:
    other, theirs, overlap = hazard
    block = access.block or theirs.block
    place = block.name if block else "host memory"
    if not (access.through or theirs.through):
        return f"a {_verb(theirs)} and a {_verb(access)} of {place} overlap"
    both = f"{_deed(order, other, theirs)} and {_deed(order, step, access)}"
    if overlap.proven:
        return f"{both} overlap in {_bytes(overlap, block)} of {place}"
    return f"{both} may overlap in {place}"


def _race(order: Order, step: Step, access: Access, hazard: Hazard) -> Breach:
    other, theirs, overlap = hazard
    cmdlists = dict.fromkeys(order.name(it.operation.cmdlist) for it in (other, step))
    message = describe_overlap(order, step, access, hazard)
    message += f", and nothing orders them on {' and '.join(cmdlists)}"
    message += "" if overlap.proven else f"; {_why_unproven(access, theirs)}"
    breach = RACE.broken(
        message,
        Fate(step, f"{_note(access)} it: "),
        Fate(other, f"{_note(theirs)} it: "),
        doubt="a callback may have ordered them" if other.heralded <= step.released else "",
    )
    return breach if overlap.proven else breach.as_warning()


def _verb(access: Access) -> str:
    return "write" if access.writes else "read"


def _note(access: Access) -> str:
    return (
        "is given" if access.through and not access.through.launch.kernel else f"{_verb(access)}s"
    )


def _deed(order: Order, step: Step, access: Access) -> str:
    if not (through := access.through):
        return f"a {_verb(access)} by {order.function(step.call).name}"
    what = f"{'an atomic' if through.reach.use.atomic else 'a'} {_verb(access)}"
    kernel = kernel_and_argument(order, step.call, access)
    return f"{what if through.launch.kernel else 'a use'} by {kernel}"


def kernel_and_argument(order: Order, call: int, access: Access) -> str:
    name, pointer = order.kernel(call), access.through and access.through.pointer
    return (f'kernel "{name}"' if name else "a kernel") + f" ({pointer})" * bool(pointer)


def _bytes(overlap: Overlap, block: Allocation | None) -> str:
    runs = overlap.runs
    if not block:
        return f"{runs.size:,} bytes"
    span = f"bytes {runs.start - block.base} to {runs.end - block.base}"
    return span if len(runs) == 1 else f"{runs.size:,} of the {span}"


def _why_unproven(*accesses: Access) -> str:
    launches = [it.through.launch for it in accesses if it.through and it.partial]
    if not all(it.kernel for it in launches):
        return "the kernel's code is not known"
    if any(it.through and it.through.reach in ANY_TEXELS.values() for it in accesses):
        return "which texels a kernel touches is not known"
    if not all(it.nd_range for it in launches):
        return "the size of the launch is not known"
    if all(it.footprint.final for it in launches):
        return "whether they do depends on data, or on the driver"
    return "working out all addresses would take too long"
