"""The generator and the shrinker, without running anything."""

import ast
import re

import pytest

from callproof.explore.fuzz.plan import FEATURES, Move, Plan, random_plan
from callproof.explore.fuzz.program import written
from callproof.explore.fuzz.shrinking import shrunk

OUT_OF_ORDER = frozenset({("out-of-order", 0)})


@pytest.fixture(scope="module")
def programs():
    return [written(random_plan(seed, FEATURES)) for seed in range(300)]


def test_a_seed_gives_one_program(programs):
    assert written(random_plan(7, FEATURES)) == programs[7]
    assert len({it.source for it in programs}) == len(programs)


def test_every_feature_has_an_effect_somewhere(programs):
    assert set().union(*(it.features for it in programs)) == FEATURES


def test_a_program_has_only_what_is_offered():
    offered = {"copy", "barrier", "out-of-order", "event", "wait-list"}
    assert set().union(*(written(random_plan(it, offered)).features for it in range(30))) == offered


def test_each_object_is_made_before_its_uses_and_released_after_them(programs):
    for program in programs[:60]:
        tree = ast.parse(program.source)
        names = (it for it in ast.walk(tree) if isinstance(it, ast.Name))
        lines = program.source.splitlines()
        uses = {}
        for name in sorted(names, key=lambda it: it.lineno):
            if re.fullmatch(r"(?!int32|mapped|original)[a-z_]+\d+", name.id):
                uses.setdefault(name.id, []).append(name)
        for first, *others in uses.values():
            assert isinstance(first.ctx, ast.Store)
            ends = [it for it in others if re.search(r"release\(|FreeExp", lines[it.lineno - 1])]
            is_sync_point = (
                f"{first.id} = " in lines[first.lineno - 1]
                and "pSyncPoint=" in lines[first.lineno - 1]
            )
            assert is_sync_point or others[-1] in ends, (first.id, program.source)


@pytest.mark.parametrize(
    ("between", "traits", "needs_a_wait_list"),
    [
        ((), frozenset(), False),
        ((), OUT_OF_ORDER, True),
        (("barrier",), OUT_OF_ORDER, False),
        (("marker",), OUT_OF_ORDER, True),
        (("flush",), OUT_OF_ORDER, True),
        (("finish",), OUT_OF_ORDER, False),
    ],
)
def test_it_relies_on_what_ur_promises_and_no_more(between, traits, needs_a_wait_list):
    program = written(Plan((Move(), *map(Move, between), Move()), traits))
    assert ("waits=[fill1]" in program.source) == needs_a_wait_list


def test_shrinking_leaves_what_the_failure_needs():
    def fails(plan):
        return bool(re.search(r"BATCHED.*EnqueueEventsWait\(.*Flush", written(plan).source, re.S))

    plans = (random_plan(seed, FEATURES) for seed in range(1000))
    plan = next(it for it in plans if fails(it) and len(it.moves) > 15)
    smallest = written(shrunk(plan, fails))
    assert smallest.features == {"batched", "marker", "flush"}
    assert smallest.calls == 5
