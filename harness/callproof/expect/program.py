"""Compiles steps to a program for the non-deterministic matcher in search.py."""

from dataclasses import dataclass, field

from callproof.expect.model import (
    AnyOrder,
    Never,
    Next,
    OneOf,
    Repeat,
    SequenceStep,
    obstacles_in,
    patterns_in,
    steps_in,
)
from callproof.pattern import Pattern
from callproof.pattern.syntax import variables_in


@dataclass(eq=False)
class Instruction:
    live: frozenset[str]
    """The variables that are read from here on."""
    forbids: tuple[Pattern, ...]
    """What may not come between here and the next call taken, by a `never` or a `next`."""


@dataclass(eq=False)
class Done(Instruction):
    pass


@dataclass(eq=False)
class Take(Instruction):
    pattern: Pattern
    next: Instruction
    among: Pattern | None = None
    """For a `next`: the calls of which only the first may be taken."""


@dataclass(eq=False)
class Forbid(Instruction):
    patterns: tuple[Pattern, ...]
    next: Instruction


@dataclass(eq=False)
class Split(Instruction):
    options: tuple[Instruction, ...]


@dataclass(eq=False)
class Loop(Instruction):
    """Reached before each round, and after the last."""

    repeat: Repeat
    next: Instruction
    body: Instruction = field(init=False)


@dataclass(eq=False)
class Gather(Instruction):
    """Reached before each member of an `any_order`, and after the last."""

    steps: tuple[SequenceStep, ...]
    next: Instruction
    members: tuple[Instruction, ...] = ()


@dataclass(eq=False)
class Enter(Instruction):
    next: Loop | Gather


def compile_steps(steps: tuple[SequenceStep, ...], wanted: frozenset[str]) -> Instruction:
    """`wanted` are the variables whose bindings the caller will use."""
    return _chain(steps, Done(wanted, forbids=()))


def variables_of(steps: tuple[SequenceStep, ...]) -> frozenset[str]:
    names = {name for pattern in patterns_in(steps) for name in pattern.variables}
    repeats = (step for step in steps_in(steps) if isinstance(step, Repeat))
    return frozenset(names.union(*(variables_in(repeat.times) for repeat in repeats)))


def _chain(steps: tuple[SequenceStep, ...], last: Instruction) -> Instruction:
    for step in reversed(steps):
        last = _compile(step, last)
    return last


def _compile(step: SequenceStep, following: Instruction) -> Instruction:
    live = following.live | variables_of((step,))
    forbids = following.forbids + obstacles_in((step,))
    match step:
        case Pattern():
            return Take(live, (), step, following)
        case Next(pattern, among):
            return Take(live, (among,), pattern, following, among)
        case Never(patterns):
            return Forbid(live, forbids, patterns, following)
        case OneOf(options):
            return Split(live, forbids, tuple(_chain(option, following) for option in options))
        case Repeat():
            loop = Loop(live, forbids, step, following)
            loop.body = _chain(step.steps, loop)
            return Enter(live, forbids, loop)
        case AnyOrder(steps):
            gather = Gather(live, forbids, steps, following)
            gather.members = tuple(_compile(member, gather) for member in steps)
            return Enter(live, forbids, gather)
