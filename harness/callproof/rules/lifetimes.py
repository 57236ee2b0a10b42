"""Each object is released once, after its last use."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from callproof.api.model import Function
from callproof.api.semantics import Action, Aspect, Trait
from callproof.findings import Layer, Severity
from callproof.objects import Allocations, Lifetimes, Object, Objects, spelled_bytes
from callproof.objects.parts import by_function, playing
from callproof.order import Order, Step, latest
from callproof.order.images import has_level_zero_images
from callproof.rules.growth import Growth, growths
from callproof.rules.ipc import STALE_IPC_HANDLE, stale_handles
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
from callproof.trace import NEVER, Coverage, Ints, Trace, TracedFunction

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
GROWTH = Rule(
    "lifetimes.growth",
    Severity.WARNING,
    "objects or memory pile up unused for as long as the work goes on",
    Aspect.LIFETIMES,
    Aspect.CALLS,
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


class _LifetimeFinder:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._users: dict[Object, list[Step]] = {}
        """Of each object that will be destroyed, the commands that may still need it."""
        self._reported: set[Object] = set()
        self._handed_out_again: dict[Object, bool] = {}
        self._last_ze_call = -1

    def __call__(self) -> Iterator[Breach | Undecided]:
        order = self._order
        driver_calls = order.trace.where(_needs_a_driver, among=order.calls)
        self._last_ze_call = int(driver_calls.max(initial=self._last_ze_call))
        self._note_users()
        yield from self._destroyed_in_use()
        yield from self._used_after_the_end()
        yield from stale_handles(order)
        if not order.finished:
            return
        if has_level_zero_images(order.trace):
            lacks = Coverage.of(order.trace).lacks(order.process, Aspect.KERNEL_ARGUMENTS)
            yield from (Undecided((DESTROYED_IN_USE,), it.reason) for it in lacks)
        yield from _double_frees(order)
        yield from (_growing(order, it) for it in growths(order))
        if ending(order) is RunEnd.EXITED:
            yield from _leaks(order, self._last_ze_call)
        else:
            yield Undecided((LEAK, ALIVE_AT_EXIT), f"{CUT_SHORT}, so leaks cannot be told")

    def _note_users(self) -> None:
        trace, steps = self._order.trace, self._order.device.scheduler.submitted
        calls = np.array([step.operation.call for step in steps], np.int64)
        for _, _, lifetimes, rows, numbers in _uses(trace, calls, _is_needed_to_run):
            ended = lifetimes.ended[numbers]
            doomed = (ended > calls[rows]) & (ended != NEVER)
            if lifetimes.kind == "list":  # the command-lists family speaks for its own destruction
                doomed &= ended != lifetimes.destroyed[numbers]
            users = defaultdict(list)
            for row, number in zip(rows[doomed].tolist(), numbers[doomed].tolist(), strict=True):
                users[number].append(steps[row])
            for number, own in users.items():
                self._users.setdefault(lifetimes.made(number), []).extend(own)
        for step in steps if has_level_zero_images(trace) else ():
            for image in step.operation.images:
                if image.api == "ze" and image.end:
                    self._users.setdefault(image, []).append(step)

    def _destroyed_in_use(self) -> Iterator[Breach]:
        order, users, self._users = self._order, self._users, {}
        for one, steps in users.items():
            ended, gone = one.end or (NEVER, one)
            # A graph keeps its own copy of a kernel.
            steps = [it for it in steps if not (it.operation.capture and gone.kind == "kernel")]
            if ended >= order.until:
                self._users |= {one: it} if (it := latest(steps, order.now.time)) else {}
            elif gone not in self._reported:
                time = order.start(ended)
                if step := next((it for it in steps if it.done > time), None):
                    self._reported.add(gone)
                    message = f"{gone.name} is destroyed while a command may still use it"
                    yield DESTROYED_IN_USE.while_pending(order, ended, step, message)

    def _used_after_the_end(self) -> Iterator[Breach]:
        order, calls = self._order, self._order.calls
        late: dict[Object, list[tuple[int, bool]]] = {}
        passed = _uses(order.trace, calls, lambda _, it: it.first_end < order.until)
        for function, param, lifetimes, rows, numbers in passed:
            releases = param in (function.uses.get("releases"), function.uses.get("destroys"))
            for at in np.flatnonzero(lifetimes.ended[numbers] < calls[rows]).tolist():
                one = lifetimes.made(numbers.item(at))
                late.setdefault(one, []).append((calls.item(rows.item(at)), releases))
        for one, uses in late.items():
            if one not in self._handed_out_again:
                self._handed_out_again[one] = _handed_out_again(order, one, min(uses)[0])
            if not self._handed_out_again[one]:
                yield from _after_the_end(order, one, sorted(uses))


def _needs_a_driver(traced: TracedFunction) -> bool:
    return traced.api.name == "ze" and not traced.row.has(Trait.LOADER_ONLY)


def _is_needed_to_run(function: Function, lifetimes: Lifetimes) -> bool:
    appends = lifetimes.api == "ze" and function.semantics.action is Action.COMMAND
    return appends and lifetimes.kind in ("kernel", "image", "list")


def _uses(
    trace: Trace, calls: Ints, wanted: Callable[[Function, Lifetimes], bool]
) -> Iterator[tuple[Function, str, Lifetimes, Ints, Ints]]:
    """For each handle parameter: places in `calls`, and the number of the object passed there."""
    counted = {it.type: it for it in Objects.of(trace).counted}
    for traced, own in by_function(trace, calls):
        function = traced.function
        for param in function.params:
            lifetimes = counted.get(param.base) if param.direction == "in" else None
            if lifetimes and wanted(function, lifetimes):
                rows, handles = trace.elements(calls[own], param.name)
                found = lifetimes.generations.find(calls[own[rows]], handles)
                yield function, param.name, lifetimes, own[rows][found >= 0], found[found >= 0]


def _after_the_end(order: Order, one: Object, uses: list[tuple[int, bool]]) -> Iterator[Breach]:
    ended, gone = one.end or (NEVER, one)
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


def _handed_out_again(order: Order, one: Object, use: int) -> bool:
    """Whether the handle may have come from a call that counts as no creation.

    A query can name an object that only its children keep alive, and a failed build still
    returns a program or a log, at an address that an earlier one may have had.
    """
    trace, ended = order.trace, one.end[0] if one.end else use
    if one.kind in ("program", "log"):
        creating = playing("creates", "also_creates", of_type=one.type)
        builds = trace.batches(creating, process=order.process, within=range(ended, use))
        if any(trace.failed[ids].any() for ids in builds):
            return True
    between = np.arange(max(ended, use - _QUERIES_SEARCHED * len(trace.processes)), use)
    for call in between[trace.process[between] == order.process].tolist():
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
        if block and gone and order.owner(call) not in blamed:
            blamed.add(call)
            yield DOUBLE_RELEASE.broken(
                f"{block.name} is freed twice",
                (call, "frees it again"),
                (block.destroyed, "freed it"),
                (block.created, "allocated it"),
            )


def _leaks(order: Order, last_ze_call: int) -> Iterator[Breach]:
    for leaked, created, size, owner, released in Leaks(order):
        amount = f" of {spelled_bytes(size)}" if size else ""
        what = f"{leaked.name}{amount}, made by {order.function(created).name},"
        # Once Level Zero's loader is torn down, the adapters skip their destroys.
        if owner and released != NEVER and not (leaked.api == "ze" and last_ze_call < released):
            breach = LEAK.broken(
                f"{what} is never released, although UR's {owner.name} and all its children were",
                (created, "created it"),
                (owner.destroyed, f"the last release of UR's {owner.name}"),
                (released, "the last release of all that could keep it alive"),
            )
        else:
            breach = ALIVE_AT_EXIT.broken(f"{what} is still alive at exit", (created, "created it"))
            breach = breach.blaming(Layer.PROGRAM) if owner and released == NEVER else breach
        yield replace(breach, size=size) if size else breach


def _growing(order: Order, growth: Growth) -> Breach:
    one, (few, many), (least, most) = growth.sample, growth.counts, growth.amounts
    kind = f"{one.kind.replace('_', ' ')}s" if isinstance(one, Object) else "allocations"
    whose = "UR's" if one.api == "ur" else "the driver's"
    amount = f" and from {spelled_bytes(least)} to {spelled_bytes(most)}" if most else ""
    created = one.created or 0
    owner = order.owner(created)
    maker = " inside ".join(order.function(it).name for it in (created, owner) if it >= 0)
    breach = GROWTH.broken(
        f"{whose} live {kind} keep growing, from {few:,} to {many:,}{amount}; {maker} makes them",
        (created, f"creates {one.name}, which is kept but not used again"),
        (growth.calls[-1], "the peak"),
        (one.destroyed, f"ends {one.name}"),
    )
    return replace(breach, size=max(most - least, 0))


FAMILY = Family(
    "lifetimes",
    (
        LEAK,
        ALIVE_AT_EXIT,
        GROWTH,
        DOUBLE_RELEASE,
        USE_AFTER_RELEASE,
        OUTLIVED_CONTEXT,
        DESTROYED_IN_USE,
        STALE_IPC_HANDLE,
    ),
    _LifetimeFinder,
)
