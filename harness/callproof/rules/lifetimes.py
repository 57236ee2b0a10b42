"""Each object is released once, after its last use."""

from bisect import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np

from callproof.api.model import Function
from callproof.findings import Severity
from callproof.order import Order, shapes_order
from callproof.rules.leaks import Leaks
from callproof.rules.reference_counts import Ledger, Life
from callproof.rules.rule import (
    CUT_SHORT,
    Breach,
    Family,
    Rule,
    RunEnd,
    Undecided,
    ending,
    everything,
)
from callproof.trace import NEVER, Ints, Trace

_COUNTING = {"creates", "retains", "releases", "destroys", "allocates", "frees"}
_QUERIES_SEARCHED = 256


def _needs_counts(trace: Trace, function: Function) -> bool:
    return bool(_COUNTING & function.uses.keys())


LEAK = Rule(
    "lifetimes.leak",
    Severity.ERROR,
    "a driver object outlives its UR owner and all the owner's children",
    _needs_counts,
)
ALIVE_AT_EXIT = Rule(
    "lifetimes.alive-at-exit",
    Severity.WARNING,
    "an object or allocation is never released",
    _needs_counts,
)
DOUBLE_RELEASE = Rule(
    "lifetimes.double-release",
    Severity.ERROR,
    "a release, destroy or free of what is already gone",
    _needs_counts,
)
USE_AFTER_RELEASE = Rule(
    "lifetimes.use-after-release",
    Severity.ERROR,
    "a call is given an object after its last release, or after its Level Zero parent's",
    _needs_counts,
    inspects=everything,
)
OUTLIVED_CONTEXT = Rule(
    "lifetimes.outlived-context",
    Severity.WARNING,
    "a Level Zero object is destroyed after its context, as SYCL 2025.3 does at exit",
    _needs_counts,
)
DESTROYED_IN_USE = Rule(
    "lifetimes.destroyed-in-use",
    Severity.ERROR,
    "a Level Zero kernel, module, image or context is destroyed while a command needs it",
    lambda trace, function: _needs_counts(trace, function) or shapes_order(trace, function),
    from_order=True,
)


def find(order: Order) -> Iterator[Breach | Undecided]:
    ledger = Ledger(order)
    ends = {kind: _ends(lives) for kind, lives in ledger.lives.items()}
    late: dict[Life, list[tuple[int, bool]]] = {}
    for traced, param, kind, calls, objects in ledger.uses():
        lives, ended = ledger.lives[kind], ends[kind][objects]
        uses = traced.function.uses
        releases = param.name in (uses.get("releases"), uses.get("destroys"))
        for row in np.flatnonzero(ended < calls).tolist():
            late.setdefault(lives[objects[row]], []).append((int(calls[row]), releases))
        if "ze-append" in traced.function.roles and kind[1] in ("kernel", "image", "list"):
            doomed = (ended > calls) & (ended != NEVER)
            yield from _in_use(order, calls[doomed], [lives[i] for i in objects[doomed].tolist()])
    for life, uses_after in late.items():
        yield from _after_the_end(order, ledger, life, sorted(uses_after))
    yield from _double_frees(order)
    if ending(order) is RunEnd.EXITED:
        yield from _leaks(order, ledger)
    else:
        yield Undecided((LEAK, ALIVE_AT_EXIT), f"{CUT_SHORT}, so leaks cannot be told")


def _ends(lives: list[Life]) -> Ints:
    return np.array([end[0] if (end := life.end()) else NEVER for life in lives], dtype=np.int64)


def _in_use(order: Order, calls: Ints, lives: list[Life]) -> Iterator[Breach]:
    reported: set[Life] = set()
    for call, life in zip(calls.tolist(), lives, strict=True):
        ended, gone = life.end() or (NEVER, life)
        # The command-lists family speaks for a list's own destruction.
        if gone in reported or gone.kind[1] == "list":
            continue
        for step in order.device.runs(call):
            # A graph keeps its own copy of a kernel.
            copied = step.operation.capture and gone.kind[1] == "kernel"
            if step.submitter is not None and step.done > order.start[ended] and not copied:
                reported.add(gone)
                message = f"{order.name(gone)} is destroyed while a command may still use it"
                yield DESTROYED_IN_USE.while_pending(order, ended, step, message)
                break


def _after_the_end(
    order: Order, ledger: Ledger, life: Life, uses: list[tuple[int, bool]]
) -> Iterator[Breach]:
    ended, gone = life.end() or (NEVER, life)
    if _handed_out_again(order, ledger, life, ended, uses[0][0]):
        return
    name = order.name(life)
    history = ((ended, f"ended {order.name(gone)}"), (life.seen, f"created {name}"))
    for call, releases in uses:
        function = order.function(call).name
        if gone is not life and releases and gone.kind[1] == "context":
            message = f"{name} is destroyed after {order.name(gone)}"
            yield OUTLIVED_CONTEXT.broken(message, (call, "destroys it"), *history)
        elif gone is not life:
            message = f"{function} is given {name} after {order.name(gone)} was destroyed"
            yield USE_AFTER_RELEASE.broken(message, (call, "uses it"), *history)
        elif releases:
            message = f"{name} is released once too often"
            yield DOUBLE_RELEASE.broken(message, (call, "releases it again"), *history)
        else:
            message = f"{function} is given {name} after its last release"
            yield USE_AFTER_RELEASE.broken(message, (call, "uses it"), *history)


def _handed_out_again(order: Order, ledger: Ledger, life: Life, ended: int, use: int) -> bool:
    """Whether the handle may have come from a call that the ledger does not count.

    A query can name an object that only its children keep alive, and a failed build still
    returns a program or a log, at an address that an earlier one may have had.
    """
    failures = ledger.failed_creations.get(life.kind, [])
    if life.kind[1] in ("program", "log") and bisect(failures, ended) < bisect(failures, use):
        return True
    between = order.ids[np.searchsorted(order.ids, ended) : np.searchsorted(order.ids, use)]
    for call in between[-_QUERIES_SEARCHED:].tolist():
        function = order.function(call)
        if "queries" in function.roles and function.name.startswith(life.kind[0]):
            args = order.trace[call].args
            if any(
                _holds(args[p.name], life.handle) for p in function.params if p.direction != "in"
            ):
                return True
    return False


def _holds(value: Any, handle: int) -> bool:
    return bool(handle in value if isinstance(value, list) else value == handle)


def _double_frees(order: Order) -> Iterator[Breach]:
    blamed: set[int] = set()
    for call, address, block in order.memory.stray_frees:
        gone = block.freed is not None and block.freed < call and address == block.base
        if gone and int(order.owner[call]) not in blamed:
            blamed.add(call)
            yield DOUBLE_RELEASE.broken(
                f"{order.name(block)} is freed twice",
                (call, "frees it again"),
                (block.freed, "freed it"),
                (block.created, "allocated it"),
            )


def _leaks(order: Order, ledger: Ledger) -> Iterator[Breach]:
    for leak in Leaks(order, ledger):
        maker = order.function(leak.created).name
        if leak.owner:
            owner = order.name(leak.owner)
            yield LEAK.broken(
                f"{leak.name}, made by {maker}, is never released, although UR's {owner} and all"
                " its children were",
                (leak.created, "created it"),
                (leak.owner.ended, f"the last release of UR's {owner}"),
                (leak.released, "the last release of all that could keep it alive"),
            )
        else:
            message = f"{leak.name}, made by {maker}, is still alive at exit"
            yield ALIVE_AT_EXIT.broken(message, (leak.created, "created it"))


FAMILY = Family(
    "lifetimes",
    (LEAK, ALIVE_AT_EXIT, DOUBLE_RELEASE, USE_AFTER_RELEASE, OUTLIVED_CONTEXT, DESTROYED_IN_USE),
    find,
)
