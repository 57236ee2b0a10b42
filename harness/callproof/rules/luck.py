"""Races that did not show, because another thread happened to wait at the right time.

The model takes any thread's wait to order all that follows. That is true only if the threads
speak to each other, which a trace does not show. So the start of the trace is gone through again,
as the thread that submits most knows it.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from callproof.api.semantics import Aspect
from callproof.findings import Layer
from callproof.objects import Allocation
from callproof.order import Access, Order, Step
from callproof.rules.hazards import Concurrency, Hazard, Shadow
from callproof.rules.races import RACE, describe_overlap
from callproof.rules.rule import Breach
from callproof.trace import Trace

_CALLS = 100_000
_ASPECTS = Aspect.DEVICE_ORDER | Aspect.UR_ORDER | Aspect.ACCESSES


def lucky_races(trace: Trace, process: int) -> Iterator[Breach]:
    first = next(trace.batches(process=process)).item(0)
    batches = list(trace.batches(process=process, within=range(first, first + _CALLS)))
    calls = np.concatenate(batches)
    work = trace.where(lambda it: it.api.name != "ur" and it.row.kind.is_work, calls)
    waits = trace.where(lambda it: it.row.asks_for_completion, calls)
    if (
        not len(work)
        or (trace.thread[waits] == (thread := np.bincount(trace.thread[work]).argmax())).all()
    ):
        return
    order = Order(trace, process, _ASPECTS, listener=int(thread), keeps_waits=False)
    # By the program's allocation: the next one in its place does follow another thread's free.
    shadows: dict[Allocation, Shadow] = defaultdict(lambda: Shadow(order.kernels.examine))
    concurrency = Concurrency()
    for _ in order.pauses(batches=batches):
        for step in concurrency.contested(order.device.scheduler.released, order.now.time):
            if trace.thread.item(step.call) != thread or order.kernels.is_outdated(step):
                continue
            for access in step.operation.placement.accesses:
                block = access.block
                if block and access.width and not order.memory.addresses.is_slab(block):
                    hazard = shadows[block].touch(step, access)
                    if hazard and hazard.overlap.proven and hazard.step.heralded <= step.released:
                        yield _warning(order, step, access, hazard)


def _warning(order: Order, step: Step, access: Access, hazard: Hazard) -> Breach:
    return RACE.perhaps_broken(
        f"{describe_overlap(order, step, access, hazard)}, and only a wait on another thread came"
        " between them: that is luck, unless that thread told this one",
        (step.call, "does not wait for it"),
        (hazard.step.call, "was not seen complete by this thread"),
    ).blaming(Layer.PROGRAM)
