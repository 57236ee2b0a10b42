"""Makes a failing plan smaller. Hypothesis chooses which of its parts to try without."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, find, settings, strategies
from hypothesis.errors import NoSuchExample

from callproof.explore.fuzz.plan import HOST_STEPS, QUEUE_TRAITS, Move, Plan

Parts = frozenset[Hashable]

_SETTINGS = settings(
    settings.get_profile("default"),
    database=None,
    deadline=None,
    derandomize=False,
    max_examples=30,
    phases=(Phase.generate, Phase.shrink),
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)
_KEPT = strategies.integers(0, 100)
"""Only 0 drops a part. So Hypothesis starts from nearly the whole plan, which is known to fail."""


def shrunk(plan: Plan, fails: Callable[[Plan], bool]) -> Plan:
    """A plan that fails, and of which no part can go. `fails` must not change its mind."""
    tried = set()
    while plan not in tried:
        tried.add(plan)
        for parts_of, keeping in _VIEWS:
            rebuilt = partial(keeping, plan)
            plan = rebuilt(_fewest(parts_of(plan), rebuilt, fails))
    return plan


def _fewest(
    parts: Sequence[Hashable], rebuilt: Callable[[Parts], Plan], fails: Callable[[Plan], bool]
) -> Parts:
    fewest, passing = frozenset(parts), list[Parts]()

    @cache
    def still_fails(kept: Parts) -> bool:
        """A run is dear. Hypothesis also shuffles its choices, which here would gain nothing."""
        nonlocal fewest
        if not kept <= fewest or any(kept <= it for it in passing):
            return False
        if not fails(rebuilt(kept)):
            passing.append(kept)
            return False
        fewest = kept
        return True

    if parts:
        with suppress(NoSuchExample):
            find(_subsets(parts), still_fails, settings=_SETTINGS, random=Random(0))
    return fewest


def _subsets(parts: Sequence[Hashable]) -> strategies.SearchStrategy[Parts]:
    """Nested in halves, so that many parts can go in one step."""
    if len(parts) == 1:
        return _KEPT.map(lambda kept: frozenset(parts if kept else ()))
    middle = len(parts) // 2
    return strategies.builds(frozenset.union, _subsets(parts[:middle]), _subsets(parts[middle:]))


def _features(plan: Plan) -> Sequence[Hashable]:
    of_moves = (word for it in plan.moves for word in (it.kind, *it.options))
    return sorted({*of_moves, *(word for word, _ in plan.traits)} - {Move.kind})


def _with_features(plan: Plan, kept: Parts) -> Plan:
    def simpler(move: Move) -> Move:
        kind = move.kind if move.kind in kept else Move.kind
        return replace(move, kind=kind, options=frozenset(it for it in move.options if it in kept))

    moves = (simpler(it) for it in plan.moves if it.kind in kept or it.kind not in HOST_STEPS)
    return Plan(tuple(moves), frozenset(it for it in plan.traits if it[0] in kept))


def _moves(plan: Plan) -> Sequence[Hashable]:
    return range(len(plan.moves))


def _with_moves(plan: Plan, kept: Parts) -> Plan:
    return replace(plan, moves=tuple(it for at, it in enumerate(plan.moves) if at in kept))


def _queues(plan: Plan) -> Sequence[Hashable]:
    return list(dict.fromkeys(it.queue for it in plan.moves))[1:]


def _with_queues(plan: Plan, kept: Parts) -> Plan:
    """The others become one with the first, which gets their traits."""
    merged = {it: plan.moves[0].queue for it in _queues(plan) if it not in kept}
    moves = (replace(it, queue=merged.get(it.queue, it.queue)) for it in plan.moves)
    traits = ((it, merged.get(at, at) if it in QUEUE_TRAITS else at) for it, at in plan.traits)
    return Plan(tuple(moves), frozenset(traits))


def _details(plan: Plan) -> Sequence[Hashable]:
    parts: list[Hashable] = list(sorted(plan.traits))  # noqa: C413
    for at, move in enumerate(plan.moves):
        plainest = _plainest(plan, at)
        fields = (it for it in _FIELDS if getattr(move, it) != getattr(plainest, it))
        parts += ((at, it) for it in (*fields, *sorted(move.options)))
    return parts


def _with_details(plan: Plan, kept: Parts) -> Plan:
    def simpler(at: int, move: Move) -> Move:
        fields = {it: getattr(move, it) for it in _FIELDS if (at, it) in kept}
        options = frozenset(it for it in move.options if (at, it) in kept)
        return replace(_plainest(plan, at), options=options, **fields)

    moves = tuple(simpler(*it) for it in enumerate(plan.moves))
    return Plan(moves, frozenset(it for it in plan.traits if it in kept))


def _plainest(plan: Plan, at: int) -> Move:
    """A fill that needs no queue and no memory of its own."""
    first = plan.moves[0] if at else plan.moves[-1]
    return Move(queue=first.queue, target=first.target)


_FIELDS = ("kind", "queue", "target", "source")
_VIEWS = (
    (_features, _with_features),
    (_moves, _with_moves),
    (_queues, _with_queues),
    (_details, _with_details),
)
"""Ways to cut a plan into parts, each with the way to put some of them together again."""
