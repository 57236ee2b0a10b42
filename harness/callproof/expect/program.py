"""Steps as a graph of operations, so that a search can tell when it has been somewhere before."""

from dataclasses import dataclass, field

from callproof.expect.model import (
    AnyOrder,
    Never,
    OneOf,
    Repeat,
    Step,
    forbidden_in,
    patterns_in,
    steps_in,
)
from callproof.pattern import Pattern
from callproof.pattern.syntax import variables_in


@dataclass(eq=False)
class Operation:
    live: frozenset[str]
    """The variables that still matter here."""
    forbids: tuple[Pattern, ...]
    """Those of each `never` that may come before the next call is taken."""


@dataclass(eq=False)
class Done(Operation):
    pass


@dataclass(eq=False)
class Take(Operation):
    pattern: Pattern
    next: Operation


@dataclass(eq=False)
class Forbid(Operation):
    patterns: tuple[Pattern, ...]
    next: Operation


@dataclass(eq=False)
class Fork(Operation):
    options: tuple[Operation, ...]


@dataclass(eq=False)
class Loop(Operation):
    """Reached before each round, and after the last."""

    repeat: Repeat
    next: Operation
    body: Operation = field(init=False)


@dataclass(eq=False)
class Gather(Operation):
    """Reached before each member of an `any_order`, and after the last."""

    steps: tuple[Step, ...]
    next: Operation
    members: tuple[Operation, ...] = ()


@dataclass(eq=False)
class Enter(Operation):
    next: Loop | Gather


def compile_steps(steps: tuple[Step, ...], wanted: frozenset[str]) -> Operation:
    """`wanted` are the variables whose bindings the caller will use."""
    return _chain(steps, Done(wanted, forbids=()))


def variables_of(steps: tuple[Step, ...]) -> frozenset[str]:
    names = {name for pattern in patterns_in(steps) for name in pattern.variables}
    repeats = (step for step in steps_in(steps) if isinstance(step, Repeat))
    return frozenset(names.union(*(variables_in(repeat.times) for repeat in repeats)))


def _chain(steps: tuple[Step, ...], last: Operation) -> Operation:
    for step in reversed(steps):
        last = _compile(step, last)
    return last


def _compile(step: Step, following: Operation) -> Operation:
    live = following.live | variables_of((step,))
    forbids = following.forbids + forbidden_in((step,))
    match step:
        case Pattern():
            return Take(live, (), step, following)
        case Never(patterns):
            return Forbid(live, forbids, patterns, following)
        case OneOf(options):
            return Fork(live, forbids, tuple(_chain(option, following) for option in options))
        case Repeat():
            loop = Loop(live, forbids, step, following)
            loop.body = _chain(step.steps, loop)
            return Enter(live, forbids, loop)
        case AnyOrder(steps):
            gather = Gather(live, forbids, steps, following)
            gather.members = tuple(_compile(member, gather) for member in steps)
            return Enter(live, forbids, gather)
