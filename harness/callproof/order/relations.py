"""Whether two calls are ordered, and by what. A call that gives the device work stands for it."""

from itertools import pairwise

from callproof.api.semantics import Action, Aspect, CommandKind
from callproof.order.answers import Explanation, Ordering, Relation
from callproof.order.entities import Step
from callproof.order.explanation import fate
from callproof.order.model import Order
from callproof.order.nearby import Nearby, inside, nearby
from callproof.order.scheduler import held_up
from callproof.order.vector_clock import path, precedes
from callproof.trace import Coverage, Trace

_LINKS = 12

Links = tuple[Explanation, ...]


def relation(trace: Trace, a: int, b: int) -> Relation:
    if inside(trace, max(a, b), outer := min(a, b)):
        text = "they are one call" if a == b else f"#{max(a, b)} runs inside #{outer}"
        return Relation(Ordering.NESTED, text)
    together = trace.process[a] == trace.process[b]
    first = nearby(trace, (a, b) if together else (a,))
    second = first if together else nearby(trace, (b,))
    work = {a: _work(first, a), b: _work(second, b)}
    if first is not second and (work[a] or work[b]):
        return Relation(Ordering.UNKNOWN, "device work is not compared across processes")
    for near, call in ((first, a), (second, b)):
        for step in work[call]:
            if step.submitter is None:
                link = Explanation(step.call, fate(near.order, step))
                return Relation(Ordering.UNORDERED, f"the work of #{call} never runs", (link,))
    label = {call: f"the work of #{call}" if work[call] else f"#{call}" for call in (a, b)}
    for ordering, earlier, later in ((Ordering.BEFORE, a, b), (Ordering.AFTER, b, a)):
        if chain := _chain(first, earlier, work[earlier], later, work[later]):
            return Relation(ordering, f"{label[earlier]} happens before {label[later]}", chain)
    states = tuple(Explanation(s[-1].call, fate(first.order, s[-1])) for s in work.values() if s)
    if states and (doubt := first.order.device.doubt) and doubt.call <= max(a, b):
        text = f"nothing in the trace orders them, but #{doubt.call} might: {doubt.reason}"
        return Relation(Ordering.UNKNOWN, text, states)
    if states and Coverage.of(trace).lacks(first.order.process, Aspect.DEVICE_ORDER):
        return Relation(Ordering.UNKNOWN, "nothing orders them, but the trace lacks calls", states)
    return Relation(Ordering.UNORDERED, f"nothing orders {label[a]} and {label[b]}", states)


def _work(near: Nearby, call: int) -> list[Step]:
    order = near.order
    if (ur_op := near.ur_ops.get(call)) and ur_op.work and not ur_op.captured:
        return list(ur_op.work)
    steps = [s for s in near.under(call) if s.operation.kind is not CommandKind.HOST]
    if order.trace[call].api == "ur" and order.row(call).action is not Action.COMMAND:
        steps = [step for step in steps if step.call >= call]
    first_runs = {step.operation: step for step in reversed(steps)}
    steps = list(reversed(first_runs.values()))
    return [step for step in steps if step.operation.kind.is_work] or steps


def _chain(near: Nearby, earlier: int, before: list[Step], later: int, after: list[Step]) -> Links:
    order = near.order
    if not before:
        begins = min((step.released for step in after), default=order.start(later))
        if order.end(earlier) > begins or (after and earlier > later and after[0].rank < 0):
            return ()
        if links := path(near.under(earlier), after):
            return _links(order, links)
        same = order.trace.thread[earlier] == order.trace.thread[later]
        how = "on the same thread" if same else "on another thread, at least in this run"
        return Explanation(earlier, "returned"), Explanation(later, f"came afterwards {how}")
    last = max(before, key=lambda step: step.done)
    seen = Explanation(last.call, fate(order, last))
    if not after:
        if last.witness is None or last.done > order.end(later):
            return ()
        if last.done > order.start(later) and not _waited(near, later, before):
            return ()
        return seen, Explanation(last.witness, "tells the host"), Explanation(later, "follows")
    if any(step.rank < 0 for step in after):
        if linked := path(before, after):
            return _links(order, linked)
        # What cannot start is still linked, back to the released steps that it follows.
        behind = (it for step in after for held in held_up(step) for it in held.predecessors())
        after = [it for it in behind if it.rank >= 0 and precedes(last, it)][:1]
        if not after:
            return ()
    if not all(precedes(one, other) for one in before for other in after):
        return ()
    if last.witness is None or last.done > after[0].released:
        too_many = Explanation(after[0].call, "follows it through more links than are kept")
        return _links(order, path(before, after)) or (seen, too_many)
    return _links(order, path(before, after)) or (
        seen,
        Explanation(last.witness, "tells the host"),
        Explanation(after[0].call, f"can start only afterwards: {fate(order, after[0])}"),
    )


def _waited(near: Nearby, call: int, steps: list[Step]) -> bool:
    awaited = [it for wait in near.under(call) for it in wait.predecessors() if it.rank >= 0]
    return any(step is it or precedes(step, it) for step in steps for it in awaited)


def _links(order: Order, steps: list[Step]) -> Links:
    links = [Explanation(step.call, fate(order, step)) for step in steps[:1]]
    in_line = False
    for earlier, later in pairwise(steps):
        if earlier in later.sources:
            event = order.name(later.operation.waits[later.sources.index(earlier)])
            text, in_line = f"waits for {event}, which #{earlier.call} signals", False
        else:
            if in_line:
                links.pop()
            text, in_line = f"follows it on {order.name(later.operation.cmdlist)}", True
        links.append(Explanation(later.call, text))
    if len(links) > _LINKS:
        half = _LINKS // 2
        links[half:-half] = [Explanation(None, f"{len(links) - _LINKS} more links")]
    return tuple(links)
