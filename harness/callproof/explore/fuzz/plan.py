"""What a program is to do, in words. Every plan makes a legal program, so any part can go."""

import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass

QUEUES, MEMORIES = 3, 4

COMMANDS = (
    *("fill", "copy", "kernel", "host-task", "prefetch", "advise"),
    *("map", "timestamp", "barrier", "marker", "replay"),
)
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
_USUAL_SHARE = 0.25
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
    chosen = [
        it for it in sorted(FEATURES) if chance.random() < _SHARE_OF_PROGRAMS.get(it, _USUAL_SHARE)
    ]
    return plan_with([it for it in chosen if it in offered], chance.choice(_LENGTHS), chance)


def plan_with(features: Collection[str], length: int, chance: random.Random) -> Plan:
    def some(words: Iterable[str], share: float) -> list[str]:
        return [it for it in words if it in features and chance.random() < share]

    kinds = ["fill", *some(COMMANDS, 1)] * 2 + some(HOST_STEPS, 1)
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
