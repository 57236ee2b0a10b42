"""What a program is to do, in words. Every plan makes a legal program, so any part can go."""

import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from callproof.errors import CallproofError

QUEUES, MEMORIES = 3, 4

COMMANDS = (
    *("copy", "kernel", "host-task", "prefetch", "advise"),
    *("map", "timestamp", "barrier", "marker", "replay"),
)
"""Besides `fill`, which any program may have."""
HOST_STEPS = (
    *("flush", "finish", "wait", "poll", "ask-if-empty", "ask-for-times"),
    *("release-event", "release-queue", "release-memory", "release-kernel", "release-recording"),
)
OPTIONS = (
    *("event", "wait-list", "host-wait", "blocking", "other-thread", "without-waiting"),
    *(
        "half",
        "rows",
        "fill-rows",
        "sub-buffer",
        "map-write",
        "map-write-only",
        "map-invalidate",
        "map-later",
    ),
    *("command-buffer", "in-order-commands", "capture", "second-thread"),
)
QUEUE_TRAITS = (
    *("out-of-order", "batched", "immediate", "profiling"),
    *("low-priority", "high-priority", "low-power", "second-device"),
)
MEMORY_TRAITS = ("shared", "device", "pooled", "buffer", "copy-host-pointer", "alloc-host-pointer")
PROGRAM_TRAITS = ("read-back", "queues-go-first", "shared-queues", "eager", "no-peer-access")
FEATURES = frozenset(
    (*COMMANDS, *HOST_STEPS, *OPTIONS, *QUEUE_TRAITS, *MEMORY_TRAITS, *PROGRAM_TRAITS)
)

_USUAL = ("copy", "event", "out-of-order", "batched", "device", "buffer", "read-back")
_COSTLY = ("kernel", "second-thread")
_SHARE_OF_PROGRAMS = dict.fromkeys(_USUAL, 0.55) | dict.fromkeys(_COSTLY, 0.1)
_USUAL_SHARE, _LARGEST_SHARE = 0.25, 0.8
_FEWEST_FEATURES = 5
"""On average, where few are offered."""
_LENGTHS = (4, 8, 12, 20, 30, 60)


@dataclass(frozen=True)
class Move:
    """Its queue and its memory are numbered slots, filled at their first use."""

    kind: str = "fill"
    queue: int = 0
    target: int = 0
    source: int = 0
    options: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Plan:
    moves: tuple[Move, ...]
    traits: frozenset[tuple[str, int]] = frozenset()
    """Each with the slot that has it. Those of the whole program are in slot 0."""


def random_plan(seed: int | str, offered: Collection[str]) -> Plan:
    """Of a few of the features. With all at once, the commonest defect would hide the others."""
    chance = random.Random(seed)
    least = min(_FEWEST_FEATURES / max(len(offered), 1), _LARGEST_SHARE)
    shares = {it: max(_SHARE_OF_PROGRAMS.get(it, _USUAL_SHARE), least) for it in sorted(offered)}
    chosen = [it for it, share in shares.items() if chance.random() < share]
    return plan_with(chosen, chance.choice(_LENGTHS), chance)


def chosen_features(only: Collection[str], without: Collection[str]) -> frozenset[str]:
    if (name := min({*only, *without} - FEATURES, default=None)) is not None:
        hint = "".join(f"Did you mean {it}? " for it in get_close_matches(name, FEATURES, n=1))
        remedy = f"{hint}Choose from {', '.join(sorted(FEATURES))}."
        raise CallproofError(f"there is no feature {name!r}", remedy)
    return frozenset(only or FEATURES).difference(without)


def plan_with(features: Collection[str], length: int, chance: random.Random) -> Plan:
    def some(words: Iterable[str], share: float) -> list[str]:
        return [it for it in words if it in features and chance.random() < share]

    kinds = [Move.kind, *some(COMMANDS, 1)] * 2 + some(HOST_STEPS, 1)
    queues, memories = chance.randint(1, QUEUES), chance.randint(2, MEMORIES)
    moves = tuple(
        Move(
            chance.choice(kinds),
            chance.randrange(queues),
            chance.randrange(memories),
            chance.randrange(memories),
            frozenset(some(OPTIONS, 0.4)),
        )
        for _ in range(length)
    )
    traits = [(it, 0) for it in some(PROGRAM_TRAITS, 1)]
    traits += [(it, slot) for slot in range(QUEUES) for it in some(QUEUE_TRAITS, 0.6)]
    traits += [(it, slot) for slot in range(MEMORIES) for it in some(MEMORY_TRAITS, 0.5)]
    return Plan(moves, frozenset(traits))
