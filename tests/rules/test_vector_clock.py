"""The clocks and the shadow memory agree with searches that are obviously right."""

import random

import pytest

from callproof.order import Access, CommandKind, Operation, precedes
from callproof.order.scheduler import Scheduler
from callproof.rules.hazards import Shadow


def random_graph(seed, size):
    """Steps, each with the set of all that it follows. Wide enough for clocks of several layers."""
    chance, scheduler, ancestors, seen = random.Random(seed), Scheduler(), {}, set()
    for now in range(0, 2 * size, 2):
        steps = scheduler.prepared[:]
        step = scheduler.prepare(Operation(now, CommandKind.TRANSFER, None))
        width = min(chance.choice([0, 0, 1, 1, 2, 3, 20]), len(steps))
        step.after = tuple(chance.sample(steps[-chance.choice([25, size]) :], width))
        scheduler.submit(step, now, now)
        ancestors[step] = seen.union(step.after, *(ancestors[other] for other in step.after))
        if chance.random() < 0.03:
            scheduler.finish(step, now, now + 1)
            seen |= {step, *ancestors[step]}
    return ancestors


@pytest.mark.parametrize("seed", range(8))
def test_precedes_is_reachability(seed):
    ancestors = random_graph(seed, 120)
    assert any(len(step.clock) > 1 for step in ancestors)
    pairs = [(a, b) for a in ancestors for b in ancestors if a is not b]
    random.Random(seed).shuffle(pairs)
    assert [precedes(a, b) for a, b in pairs] == [a in ancestors[b] for a, b in pairs]


def touched(access):
    ((rows, pitch),) = access.strides or [(1, 0)]
    return {access.start + row * pitch + x for row in range(rows) for x in range(access.width)}


def test_the_shadow_finds_the_first_race():
    lengths = []
    for seed in range(300):
        chance, shadow, earlier = random.Random(seed), Shadow(None), []
        for step, ancestors in random_graph(seed, 40).items():
            strides = chance.choice([(), (), ((3, 8),)])
            start, width = chance.randrange(0, 96, 3), chance.choice([1, 3, 6])
            access = Access(chance.random() < 0.15, start, width, strides, None, None)
            if earlier and chance.random() < 0.3:
                access = earlier[-1][1]
            rivals = [
                other
                for other, theirs in earlier
                if (access.writes or theirs.writes)
                and other not in ancestors
                and touched(access) & touched(theirs)
            ]
            rival = shadow.touch(step, access)
            assert rival.step in rivals if rival else not rivals
            if rivals:
                break
            earlier.append((step, access))
        lengths.append(len(earlier))
    assert min(lengths) < 5 < 25 < max(lengths)
