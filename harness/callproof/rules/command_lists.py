"""A command list goes from open to closed to submitted, and is left alone while it runs."""

from collections.abc import Iterator
from functools import partial

from callproof.api.semantics import Aspect
from callproof.findings import Severity
from callproof.order import CommandList, Handling, Order, Verb, unfinished
from callproof.rules.rule import Breach, Family, Rule, Undecided

_UNASKED = "no call of zeDeviceGetCommandQueueGroupProperties says which groups only copy"
_STATES, _COMMANDS = Aspect.LIST_STATES, Aspect.ZE_ORDER

APPEND_CLOSED = Rule(
    "command-lists.append-to-closed",
    Severity.ERROR,
    "an append to a closed list",
    _STATES,
    _COMMANDS,
)
DOUBLE_CLOSE = Rule(
    "command-lists.double-close",
    Severity.WARNING,
    "a second close, with no reset or update since the first",
    _STATES,
)
SUBMIT_OPEN = Rule(
    "command-lists.submit-open",
    Severity.ERROR,
    "a list is submitted that is not closed, or not closed again after an update",
    _STATES,
    _COMMANDS,
)
WRONG_TARGET = Rule(
    "command-lists.wrong-target",
    Severity.ERROR,
    "a submission of an immediate list, to a regular list, to the wrong kind of engine, or with"
    " another queue's fence",
    _STATES,
    _COMMANDS,
)
_IN_USE = {
    verb: Rule(f"command-lists.{done}-while-running", Severity.ERROR, summary, from_order=True)
    for verb, done, summary in (
        (Verb.RESET, "reset", "a list is reset while it may run"),
        (Verb.DESTROY, "destroyed", "a list, queue or graph is destroyed while it may run"),
        (Verb.SUBMIT, "resubmitted", "a list is submitted again while it may run"),
        (Verb.UPDATE, "updated", "a mutable list is updated while it may run"),
    )
}
KERNEL_ON_COPY = Rule(
    "command-lists.kernel-on-copy-list",
    Severity.ERROR,
    "a kernel is appended to a list of a copy-only queue group",
    _STATES,
    _COMMANDS,
)


def _find(order: Order) -> Iterator[Breach | Undecided]:
    for handling in order.device.handlings:
        if handling.verb is Verb.LAUNCH:
            yield _launch_on_copy_list(order, handling.cmdlist, handling.call)
        else:
            yield from _in_use(order, handling.cmdlist, handling)
            yield from _out_of_turn(order, handling.cmdlist, handling)


def _in_use(order: Order, cmdlist: CommandList, handling: Handling) -> Iterator[Breach]:
    rule, call = _IN_USE.get(handling.verb), handling.call
    step = next(unfinished(handling.running, order.start(call)), None) if handling.running else None
    # The driver keeps the replays of one graph apart by itself.
    if rule and step and not (handling.verb is Verb.SUBMIT and step.operation.capture):
        done = rule.id.partition(".")[2].partition("-")[0]
        message = f"{order.name(cmdlist)} is {done} while it may still run"
        yield rule.while_pending(order, call, step, message)


def _out_of_turn(
    order: Order, cmdlist: CommandList, handling: Handling
) -> Iterator[Breach | Undecided]:
    call, closed, update, target = (
        handling.call,
        handling.closed,
        handling.reopened,
        handling.target,
    )
    if handling.verb is Verb.APPEND:
        message = f"a command is appended to {order.name(cmdlist)}, which is closed"
        yield APPEND_CLOSED.broken(message, (call, "appends"), (closed, "closed it"))
    elif handling.verb is Verb.CLOSE and closed is not None and update is None:
        message = f"{order.name(cmdlist)} is closed twice"
        yield DOUBLE_CLOSE.broken(message, (call, "closes it again"), (closed, "closed it"))
    elif target and (misfit := _misfit(order, cmdlist, target, handling)):
        yield WRONG_TARGET.broken(
            f"{order.name(cmdlist)} is submitted to {order.name(target)}, {misfit}",
            (call, "submits it"),
            (cmdlist.seen, f"created {order.name(cmdlist)}"),
            (target.seen, f"created {order.name(target)}"),
        )
    elif target and (closed is None or update is not None):
        message = f"{order.name(cmdlist)} is submitted while it is open"
        yield SUBMIT_OPEN.broken(message, (call, "submits it"), (update, "opened it again"))
    elif target and _groups_unknown(cmdlist, target):
        names = f"{order.name(cmdlist)} and {order.name(target)}"
        yield Undecided((WRONG_TARGET,), f"{names} are of different queue groups, and {_UNASKED}")


def _misfit(order: Order, cmdlist: CommandList, target: CommandList, handling: Handling) -> str:
    if cmdlist.stream and cmdlist.ordinal is not None:
        return "but it is an immediate list"
    if not target.stream:
        return "which is a regular list"
    # Drivers run a list in any group of its kind, and UR's v1 adapter relies on that.
    if {cmdlist.copy_only, target.copy_only} == {True, False} or (
        _groups_unknown(cmdlist, target) and _refused_for_its_type(order, handling.call)
    ):
        return "but only one of them is for a copy engine"
    if (fence := handling.signal) and fence.queue and fence.queue is not target:
        return f"with {order.name(fence)}, which was made for {order.name(fence.queue)}"
    return ""


def _groups_unknown(cmdlist: CommandList, target: CommandList) -> bool:
    differ = None not in (cmdlist.ordinal, target.ordinal) and cmdlist.ordinal != target.ordinal
    return differ and None in (cmdlist.copy_only, target.copy_only)


def _refused_for_its_type(order: Order, call: int) -> bool:
    """The driver's own word on a queue group. A list that cannot join a capture gets it too."""
    if order.trace[call].result != "ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE":
        return False
    return all(it.call != call for capture in order.device.captures for it in capture.intrusions)


def _launch_on_copy_list(order: Order, cmdlist: CommandList, call: int) -> Breach | Undecided:
    name = order.name(cmdlist)
    if cmdlist.copy_only or _refused_for_its_type(order, call):
        return KERNEL_ON_COPY.broken(
            f"a kernel is appended to {name}, whose queue group {cmdlist.ordinal} only copies",
            (call, "launches the kernel"),
            (cmdlist.seen, f"created {name}"),
        )
    reason = f"{name} of queue group {cmdlist.ordinal} runs kernels, and {_UNASKED}"
    return Undecided((KERNEL_ON_COPY,), reason)


FAMILY = Family(
    "command-lists",
    (APPEND_CLOSED, DOUBLE_CLOSE, SUBMIT_OPEN, WRONG_TARGET, *_IN_USE.values(), KERNEL_ON_COPY),
    lambda order: partial(_find, order),
)
