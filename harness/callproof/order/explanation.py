"""What a call waits for: through lists and events, back to work that was or was not submitted."""

from collections import deque
from collections.abc import Iterator, Sequence

from callproof.api.semantics import Action, CommandKind
from callproof.order.answers import Explanation
from callproof.order.entities import Event, Step
from callproof.order.memory_waits import describe_wait
from callproof.order.model import Order
from callproof.order.nearby import Nearby, nearby
from callproof.order.scheduler import coming_signals, lacking, obstacles
from callproof.order.ur_dependencies import UrOperation
from callproof.order.vector_clock import unfinished
from callproof.trace import NEVER, Trace

_WIDTH = 4
_DEPTH = 8
_STEPS = 40


def explain(trace: Trace, call: int) -> Explanation:
    return explanations(trace, [call])[0]


def explanations(trace: Trace, calls: Sequence[int]) -> list[Explanation]:
    """From one pass over each process."""
    found: dict[int, Explanation] = {}
    for process in {trace.process.item(call) for call in calls}:
        own = [call for call in calls if trace.process[call] == process]
        near = nearby(trace, own, {it for call in own for it in _waits_under(trace, call)})
        found |= {call: _WaitTracer(near, call).about(call) for call in own}
    return [found[call] for call in calls]


def _waits_under(trace: Trace, call: int) -> list[int]:
    """The model keeps no record of waits that gave up, or had nothing to wait for, unless asked."""
    span = range(call, trace.nested_end(call))
    last = deque[int](maxlen=_WIDTH)
    for ids in trace.batches(lambda it: it.row.asks_for_completion, within=span):
        last += ids[trace.thread[ids] == trace.thread[call]][-_WIDTH:].tolist()
    return [call, *last] if last else []


def fate(order: Order, step: Step) -> str:
    """What became of a command, as far as the trace tells."""
    operation = step.operation
    cmdlist = order.name(operation.cmdlist)
    if operation.kind is CommandKind.HOST:
        return "on the host"
    if step.submitter is None:
        if operation.capture:
            return f"captured on {cmdlist}, and the graph was never run"
        if operation.late:
            return f"appended to {cmdlist} after its close, so it never runs"
        if operation.cmdlist and operation not in operation.cmdlist.recorded:
            return f"appended to {cmdlist}, which was reset and never submitted with it"
        state = (
            "closed but" if operation.cmdlist and operation.cmdlist.closed else "still open and was"
        )
        return f"appended to {cmdlist}, which is {state} never submitted"
    where = f"on {cmdlist}" + (f", submitted by #{step.submitter}" * (step.submitter != step.call))
    if step.witness is not None:
        return f"{where}, seen complete by #{step.witness}"
    return f"{where}, cannot start" if step.rank < 0 else f"{where}, never seen complete"


class _WaitTracer:
    def __init__(self, near: Nearby, call: int) -> None:
        self.near, self.order = near, near.order
        self.since = near.order.start(call)
        self.told: set[Step] = set()
        self.path: set[Step] = set()

    def about(self, call: int) -> Explanation:
        order, trace = self.order, self.order.trace
        ur_op = self.near.ur_ops.get(call)
        causes: list[Explanation] = []
        if order.returned(call):
            steps = [
                s for s in self.near.under(call) if s.operation.kind is not CommandKind.CLOSING
            ]
            text = f"returned {trace[call].result}" if trace.status[call] else "returned"
            if not (steps or ur_op):
                text += "; it waits for no device work"
        else:
            inner = trace.unfinished[trace.parent[trace.unfinished] == call].tolist()
            causes = [self.about(child) for child in inner]
            steps = [] if inner else self.near.under(call)
            steps = [s for s in steps if s.operation.kind is CommandKind.HOST] or steps
            text = "never returned"
            if not (steps or inner):
                text += "; it is no wait for device work that the trace shows"
        for step in steps[:_WIDTH]:
            if step.operation.kind is not CommandKind.HOST:
                causes.append(self._step(step, "its command", 0))
            elif step.call == call:
                text += f"; {self._host_text(step)}"
                causes += self._causes(step, 0)
            else:
                below = tuple(self._causes(step, 0))
                causes.append(Explanation(step.call, self._host_text(step), below))
        causes += _more(len(steps) - _WIDTH, "commands and waits")
        causes += self._promised(ur_op) if ur_op else []
        return Explanation(call, text, tuple(causes))

    def _host_text(self, step: Step) -> str:
        operation, name = step.operation, self.order.name
        if operation.signal or operation.resets:
            verb = "signals" if operation.signal else "resets"
            return f"it {verb} {name(operation.signal or operation.resets)}"
        if operation.waits:
            verb = "polls" if self.order.row(step.call).action is Action.POLL else "waits for"
            return f"it {verb} {', '.join(map(name, operation.waits))}"
        cmdlists = dict.fromkeys(other.operation.cmdlist for other in step.after)
        return (
            f"it waits for all work on {', '.join(map(name, cmdlists)) or 'an idle list or queue'}"
        )

    def _promised(self, ur_op: UrOperation) -> Iterator[Explanation]:
        """What UR owes the caller, whatever the driver was told."""
        stack, seen, owed = list(ur_op.needs), set(ur_op.needs), []
        while stack:
            earlier = stack.pop()
            if not earlier.work:
                stack += [need for need in earlier.needs if need not in seen]
                seen.update(earlier.needs)
            elif earlier.work[-1] in self.told:
                continue
            elif earlier in ur_op.listed or earlier.work[-1].done > self.since:
                owed.append(earlier)
        owed.sort(key=lambda earlier: (earlier.work[-1].rank >= 0, earlier.call))
        for earlier in owed[:_WIDTH]:
            step = earlier.work[-1]
            work = Explanation(step.call, f"its work: {fate(self.order, step)}")
            yield Explanation(earlier.call, "UR promises that this comes first", (work,))
        yield from _more(len(owed) - _WIDTH, "enqueues")

    def _step(self, step: Step, role: str, depth: int) -> Explanation:
        text = f"{role}: {fate(self.order, step)}"
        if step in self.path:
            return Explanation(step.call, f"{role}: this closes a cycle, so none of them can start")
        if step in self.told:
            return Explanation(step.call, f"{text} (see above)")
        self.told.add(step)
        if step.done <= self.since and depth:
            return Explanation(step.call, text)
        self.path.add(step)
        causes = tuple(self._causes(step, depth + 1))
        self.path.remove(step)
        if self._waits_on_memory(step):
            text += f"; {describe_wait(self.order.trace, step.call)}"
            if not (step.operation.waits or step.retired):
                text += "; the trace does not show what is to write that"
        elif step.retired and not step.operation.hollow:
            text += "; what it follows is too far back to be shown"
        elif step.rank >= 0 and step.done == NEVER and not self._holders(step):
            text += "; nothing holds it up, so it is still running or the device lost it"
        return Explanation(step.call, text, causes)

    def _causes(self, step: Step, depth: int) -> Iterator[Explanation]:
        if step.submitter is None or (step.retired and not step.operation.hollow):
            return
        name = self.order.name
        if (depth > _DEPTH or len(self.told) > _STEPS) and self._holders(step):
            origin, distance = self._origin(step)
            yield self._step(origin, f"at the start of a chain of {distance} commands", depth)
            return
        absent = lacking(step)
        found = []
        for event, source in zip(step.operation.waits, step.sources, strict=True):
            if event in absent:
                found.append(self._absent(event, depth))
            elif source and (step.rank >= 0 or source.rank < 0):
                found.append(self._step(source, f"signals {name(event)}", depth))
            elif step.rank >= 0:
                state = "signalled from outside the trace" if event.foreign else "never signalled"
                found.append(Explanation(None, f"{name(event)} is {state}"))
        yield from found
        ahead = [other for other in step.ahead() if self._holds(other, step)]
        for other in ahead[:_WIDTH]:
            first, skipped = self._head_of_line(other)
            role = "is pending" if step.operation.kind is CommandKind.HOST else "comes first"
            if first in self.path or first not in self.told:
                behind = f", with {skipped} more behind it" if skipped else ""
                yield self._step(first, role + behind, depth)
        yield from _more(len(ahead) - _WIDTH, "commands")

    def _absent(self, event: Event, depth: int) -> Explanation:
        name = self.order.name(event)
        if coming := coming_signals(event):
            return self._step(coming[0], f"would signal {name}", depth)
        if event.signaller and event.signaller.latest.submitter is None:
            return self._step(event.signaller.latest, f"would signal {name}", depth)
        if reset := event.periods[-1].reset:
            return Explanation(reset.call, f"resets {name}, and nothing signals it afterwards")
        return Explanation(event.seen, f"creates {name}, which nothing signals")

    def _waits_on_memory(self, step: Step) -> bool:
        return step.operation.kind is CommandKind.WAIT and "word" in self.order.row(step.call).uses

    def _holds(self, earlier: Step, later: Step) -> bool:
        return earlier.rank < 0 if later.rank < 0 else any(unfinished([earlier], self.since))

    def _holders(self, step: Step) -> list[Step]:
        if step.rank < 0:
            return obstacles(step)
        return [other for other in step.predecessors() if self._holds(other, step)]

    def _head_of_line(self, step: Step) -> tuple[Step, int]:
        """Skip the commands that are only in line behind another."""
        skipped = 0
        while step not in self.path and not self._waits_on_memory(step):
            holders = self._holders(step)
            if not holders or any(other not in step.ahead() for other in holders):
                break
            if holders[0].operation.kind is CommandKind.OPENING and not (
                lacking(holders[0]) or self._holders(holders[0])
            ):
                break
            skipped += step.operation.kind not in (CommandKind.OPENING, CommandKind.CLOSING)
            step = holders[0]
        return step, skipped

    def _origin(self, step: Step) -> tuple[Step, int]:
        seen = set(self.path)
        while holders := self._holders(step):
            step = holders[0]
            if step in seen:
                self.path.add(step)
                break
            seen.add(step)
        return step, len(seen - self.path)


def _more(count: int, what: str) -> list[Explanation]:
    return [Explanation(None, f"and {count} more {what}")] if count > 0 else []
