"""Each object is released once, after its last use."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from callproof.api.model import Function
from callproof.api.semantics import Action, Aspect, Trait
from callproof.findings import Severity
from callproof.objects import Allocations, Lifetimes, Object, Objects
from callproof.objects.parts import playing
from callproof.order import Order
from callproof.rules.leaks import Leaks
from callproof.rules.rule import (
    CUT_SHORT,
    Breach,
    Family,
    Rule,
    RunEnd,
    Undecided,
    ending,
)
from callproof.trace import NEVER, Ints

_QUERIES_SEARCHED = 256

LEAK = Rule(
    "lifetimes.leak",
    Severity.ERROR,
    "a driver object outlives its UR owner and all the owner's children",
    Aspect.LIFETIMES,
)
ALIVE_AT_EXIT = Rule(
    "lifetimes.alive-at-exit",
    Severity.WARNING,
    "an object or allocation is never released",
    Aspect.LIFETIMES,
)
DOUBLE_RELEASE = Rule(
    "lifetimes.double-release",
    Severity.ERROR,
    "a release, destroy or free of what is already gone",
    Aspect.LIFETIMES,
)
USE_AFTER_RELEASE = Rule(
    "lifetimes.use-after-release",
    Severity.ERROR,
    "a call is given an object after its last release, or after its Level Zero parent's",
    Aspect.LIFETIMES,
    Aspect.CALLS,
)
OUTLIVED_CONTEXT = Rule(
    "lifetimes.outlived-context",
    Severity.WARNING,
    "a Level Zero object is destroyed after its context, as SYCL 2025.3 does at exit",
    Aspect.LIFETIMES,
)
DESTROYED_IN_USE = Rule(
    "lifetimes.destroyed-in-use",
    Severity.ERROR,
    "a Level Zero kernel, module, image or context is destroyed while a command needs it",
    Aspect.LIFETIMES | Aspect.ZE_ORDER,
    from_order=True,
)


def find(order: Order) -> Iterator[Breach | Undecided]:
    late: dict[Object, list[tuple[int, bool]]] = {}
    for function, param, lifetimes, calls, numbers in _uses(order):
        ended = lifetimes.ended[numbers]
        releases = param in (function.uses.get("releases"), function.uses.get("destroys"))
        for row in np.flatnonzero(ended < calls).tolist():
            one = lifetimes.made(numbers.item(row))
            late.setdefault(one, []).append((calls.item(row), releases))
        appends = lifetimes.api == "ze" and function.semantics.action is Action.COMMAND
        if appends and lifetimes.kind in ("kernel", "image", "list"):
            doomed = (ended > calls) & (ended != NEVER)
            yield from _in_use(order, calls[doomed], map(lifetimes.made, numbers[doomed].tolist()))
    for one, uses_after in late.items():
        yield from _after_the_end(order, one, sorted(uses_after))
    yield from _double_frees(order)
    if ending(order) is RunEnd.EXITED:
        yield from _leaks(order)
    else:
        yield Undecided((LEAK, ALIVE_AT_EXIT), f"{CUT_SHORT}, so leaks cannot be told")


def _uses(order: Order) -> Iterator[tuple[Function, str, Lifetimes, Ints, Ints]]:
    """For each handle parameter: the calls, and the number of the object that each passed."""
    trace, ids = order.trace, order.ids
    counted = {it.type: it for it in Objects.of(trace).counted}
    functions = trace.function[ids]
    for index in np.flatnonzero(np.bincount(functions)):
        function, calls = trace.functions[index].function, ids[functions == index]
        for param in function.params:
            if param.direction == "in" and (lifetimes := counted.get(param.base)):
                rows, handles = trace.elements(calls, param.name)
                found = lifetimes.generations.find(calls[rows], handles)
                yield function, param.name, lifetimes, calls[rows][found >= 0], found[found >= 0]


def _in_use(order: Order, calls: Ints, objects: Iterable[Object]) -> Iterator[Breach]:
    reported: set[Object] = set()
    for call, one in zip(calls.tolist(), objects, strict=True):
        ended, gone = one.end or (NEVER, one)
        # The command-lists family speaks for a list's own destruction.
        if gone in reported or gone.kind == "list":
            continue
        for step in order.device.runs(call):
            # A graph keeps its own copy of a kernel.
            copied = step.operation.capture and gone.kind == "kernel"
            if step.submitter is not None and step.done > order.start[ended] and not copied:
                reported.add(gone)
                message = f"{gone.name} is destroyed while a command may still use it"
                yield DESTROYED_IN_USE.while_pending(order, ended, step, message)
                break


def _after_the_end(order: Order, one: Object, uses: list[tuple[int, bool]]) -> Iterator[Breach]:
    ended, gone = one.end or (NEVER, one)
    if _handed_out_again(order, one, ended, uses[0][0]):
        return
    name = one.name
    history = ((ended, f"ended {gone.name}"), (one.created, f"created {name}"))
    for call, releases in uses:
        function = order.function(call).name
        if gone is not one and releases and gone.kind == "context":
            message = f"{name} is destroyed after {gone.name}"
            yield OUTLIVED_CONTEXT.broken(message, (call, "destroys it"), *history)
        elif gone is not one:
            message = f"{function} is given {name} after {gone.name} was destroyed"
            yield USE_AFTER_RELEASE.broken(message, (call, "uses it"), *history)
        elif releases:
            message = f"{name} is released once too often"
            yield DOUBLE_RELEASE.broken(message, (call, "releases it again"), *history)
        else:
            message = f"{function} is given {name} after its last release"
            yield USE_AFTER_RELEASE.broken(message, (call, "uses it"), *history)


def _handed_out_again(order: Order, one: Object, ended: int, use: int) -> bool:
    """Whether the handle may have come from a call that counts as no creation.

    A query can name an object that only its children keep alive, and a failed build still
    returns a program or a log, at an address that an earlier one may have had.
    """
    between = order.ids[np.searchsorted(order.ids, ended) : np.searchsorted(order.ids, use)]
    if one.kind in ("program", "log"):
        failed = between[order.trace.failed[between]].tolist()
        creating = playing("creates", "also_creates", of_type=one.type)
        if any(creating(order.trace.functions[order.trace.function[it]]) for it in failed):
            return True
    for call in between[-_QUERIES_SEARCHED:].tolist():
        function = order.function(call)
        if function.semantics.has(Trait.QUERY) and order.trace[call].api == one.api:
            args = order.trace[call].args
            if any(
                _holds(args[p.name], one.handle) for p in function.params if p.direction != "in"
            ):
                return True
    return False


def _holds(value: Any, handle: int) -> bool:
    return bool(handle in value if isinstance(value, list) else value == handle)


def _double_frees(order: Order) -> Iterator[Breach]:
    blamed: set[int] = set()
    for call, address, block in Allocations.of(order.trace).stray_frees(order.process):
        gone = block and block.freed_before(call) and address == block.base
        if block and gone and int(order.owner[call]) not in blamed:
            blamed.add(call)
            yield DOUBLE_RELEASE.broken(
                f"{block.name} is freed twice",
                (call, "frees it again"),
                (block.destroyed, "freed it"),
                (block.created, "allocated it"),
            )


def _leaks(order: Order) -> Iterator[Breach]:
    for leaked, created, blame in Leaks(order):
        what = f"{leaked.name}, made by {order.function(created).name},"
        if blame:
            owner, released = blame
            yield LEAK.broken(
                f"{what} is never released, although UR's {owner.name} and all its children were",
                (created, "created it"),
                (owner.destroyed, f"the last release of UR's {owner.name}"),
                (released, "the last release of all that could keep it alive"),
            )
        else:
            yield ALIVE_AT_EXIT.broken(f"{what} is still alive at exit", (created, "created it"))


FAMILY = Family(
    "lifetimes",
    (LEAK, ALIVE_AT_EXIT, DOUBLE_RELEASE, USE_AFTER_RELEASE, OUTLIVED_CONTEXT, DESTROYED_IN_USE),
    find,
)
