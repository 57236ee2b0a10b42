"""While a graph is captured, its commands are stored, and nothing else happens to its lists."""

from collections.abc import Iterator
from functools import partial

from callproof.api.semantics import Aspect
from callproof.findings import Severity
from callproof.order import Capture, Event, Intrusion, Order, Verb
from callproof.rules.rule import (
    CUT_SHORT,
    Breach,
    Family,
    Rule,
    RunEnd,
    Undecided,
    ending,
)

_NEEDS = Aspect.ZE_ORDER

FLUSH = Rule("capture.flush", Severity.ERROR, "lists are submitted to a capturing list", _NEEDS)
HOST_WAIT = Rule(
    "capture.host-wait",
    Severity.ERROR,
    "the host waits for a capturing list or a captured event",
    _NEEDS,
)
POLL = Rule(
    "capture.poll",
    Severity.WARNING,
    "the host polls a captured event, which says nothing of a command that is only stored",
    _NEEDS,
)
ESCAPED = Rule(
    "capture.escaped-command",
    Severity.ERROR,
    "a command that belongs in the graph is not captured",
    _NEEDS | Aspect.UR_ORDER,
)
INTERRUPTED = Rule(
    "capture.interrupted",
    Severity.ERROR,
    "a capturing list is closed, reset, destroyed or captured again, or a fork ends the capture",
    _NEEDS,
)
UNJOINED = Rule(
    "capture.unjoined-fork",
    Severity.ERROR,
    "a capture ends before a forked list's work has rejoined its parent",
    _NEEDS,
)
EMPTY = Rule(
    "capture.empty",
    Severity.WARNING,
    "nothing is captured, while the same thread gives work to another list",
    _NEEDS,
)
NEVER_ENDED = Rule("capture.never-ended", Severity.WARNING, "a capture is never ended", _NEEDS)


def _find(order: Order) -> Iterator[Breach | Undecided]:
    captures = order.device.captures
    for capture in (it for it in captures if it.ended is not None or order.finished):
        for intrusion in capture.intrusions:
            yield _intruded(order, capture, intrusion)
        if capture.ended is not None:
            yield from _unjoined(order, capture)
            yield from _bypassed(order, capture)
        elif ending(order) is RunEnd.EXITED:
            message = f"the capture on {order.name(capture.root)} is never ended"
            yield NEVER_ENDED.broken(message, (capture.begun, "begins it"))
        else:
            reason = f"{CUT_SHORT}, and the capture begun by #{capture.begun} was still open"
            yield Undecided((UNJOINED, NEVER_ENDED), reason)
    for ur_op, begun in order.runtime.strays if order.device.has_captured else ():
        step = ur_op.work[0]
        yield ESCAPED.broken(
            f"{order.function(ur_op.call).name} on a capturing queue goes to"
            f" {order.name(step.operation.cmdlist)} and is not captured",
            (step.call, "is not captured"),
            (begun, "began the capture"),
            (ur_op.call, "enqueued it"),
        )


def _intruded(order: Order, capture: Capture, intrusion: Intrusion) -> Breach:
    call, verb, name = intrusion.call, intrusion.verb, order.name(intrusion.subject)
    if verb is Verb.WAIT:
        rule, message = HOST_WAIT, f"the host waits for {name} during a capture"
    elif verb is Verb.POLL:
        rule, message = POLL, f"the host polls {name}, whose command is captured and does not run"
    elif verb is Verb.SUBMIT and "graph" not in order.row(call).uses:
        rule, message = FLUSH, f"work is flushed to {name} during its capture"
    elif verb is Verb.SIGNAL:
        rule, message = ESCAPED, f"{name} belongs to a capture, and is signalled outside it"
    elif isinstance(intrusion.subject, Event):
        rule, message = (
            ESCAPED,
            f"{name} belongs to a capture, and a list that cannot join it waits for it",
        )
    elif verb in (Verb.SUBMIT, Verb.APPEND):
        rule = ESCAPED
        message = f"{order.function(call).name} cannot be captured, so {name} runs it at once"
    else:
        rule, message = INTERRUPTED, f"{order.function(call).name} on {name} during its capture"
    owner = order.owner(call)
    return rule.broken(
        message,
        (call, "comes during the capture"),
        (capture.begun, "began the capture"),
        (owner if owner >= 0 else None, "caused it"),
        (capture.ended, "ends the capture"),
    )


def _unjoined(order: Order, capture: Capture) -> Iterator[Breach]:
    for fork in capture.forks:
        own = [op for op in capture.operations if op.cmdlist is fork.cmdlist]
        last = max((op.call for op in own if op.kind.is_work), default=fork.call)
        waited = (op.bound for op in capture.operations if op.cmdlist is fork.parent)
        if not any(
            op and op.cmdlist is fork.cmdlist and op.call >= last for ops in waited for op in ops
        ):
            child, parent = order.name(fork.cmdlist), order.name(fork.parent)
            yield UNJOINED.broken(
                f"the capture ends before {parent} has waited for all the work forked to {child}",
                (capture.ended, "ends the capture"),
                (fork.call, f"forks {child}"),
                (last, f"the last work on {child}"),
            )


def _bypassed(order: Order, capture: Capture) -> Iterator[Breach]:
    if capture.bypass and not capture.operations:
        yield EMPTY.broken(
            f"the capture on {order.name(capture.root)} is empty, while work went to"
            f" {order.name(capture.bypass.cmdlist)}",
            (capture.bypass.call, "is not captured"),
            (capture.begun, "began the capture"),
            (capture.ended, "ends it"),
        )


FAMILY = Family(
    "capture",
    (FLUSH, HOST_WAIT, POLL, ESCAPED, INTERRUPTED, UNJOINED, EMPTY, NEVER_ENDED),
    lambda order: partial(_find, order),
)
