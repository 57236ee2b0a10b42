"""A wait counts by the work that the host sees complete through it, however the calls line up."""

import random
from pathlib import Path

import pytest

from callproof.differ import compare, waits

PROGRAM = Path(__file__).parent / "programs/waits.py"
OUT_OF_ORDER = 2
ACROSS = ["fill 0", "fill 1 0"]


@pytest.fixture
def run(recorded):
    def run(steps, adapter="level_zero_v2"):
        env = {"CALLPROOF_DEVICE_SCHEDULE": "lazy"}
        return recorded([PROGRAM, *steps], adapter=adapter, env=env).trace

    return run


@pytest.mark.parametrize("long_trace", [100_000, 0])
def test_the_only_wait_for_a_fill_is_not_paired_with_a_harmless_one(run, monkeypatch, long_trace):
    monkeypatch.setattr(waits, "_LONG_TRACE", long_trace)
    whole, lacking = run([*ACROSS, "finish 1", "finish 0"]), run([*ACROSS, "finish 0"])
    [change] = compare(whole, lacking).changes
    assert (change.heading, str(change.edits[0])) == ("in 1 of 2 urQueueFinish", "- urQueueFinish")
    second_fill = whole.named("urEnqueueUSMFill")[1]
    assert (
        f"B goes on without having seen urEnqueueUSMFill (call {second_fill} of A)" in change.note
    )
    assert [str(it.edits[0]) for it in compare(lacking, whole).changes] == ["+ urQueueFinish"]


def test_a_wait_for_another_queue_counts_although_the_calls_look_the_same(run):
    [change] = compare(run([*ACROSS, "finish 1"]), run([*ACROSS, "finish 0"])).changes
    assert str(change.edits[0].values[0]) == "waits for: urEnqueueUSMFill -> other work"


def random_program(seed, length):
    chance, steps, fills = random.Random(seed), ["fill 0"], 1
    while len(steps) < length:
        queue, earlier = chance.randrange(3), chance.randrange(max(fills - 3, 0), fills)
        fill = [f"fill {queue}", f"fill {queue} {earlier}"]
        steps.append(chance.choice([*fill, f"wait {earlier}", *[f"finish {queue}"] * 2]))
        fills += steps[-1] in fill
    return steps


def knowledge(steps):
    """After each step, the fills that UR promises to be complete."""
    pasts, queues, known = [], [set(), set(), set()], [set()]
    for verb, *words in map(str.split, steps):
        number, *earlier = map(int, words)
        if verb == "fill":
            past = set() if number == OUT_OF_ORDER else queues[number]
            pasts.append(past.union([len(pasts)], *(pasts[it] for it in earlier)))
            queues[number] |= pasts[-1]
        told = set() if verb == "fill" else (pasts if verb == "wait" else queues)[number]
        known.append(known[-1] | told)
    return known[1:]


def matters(steps, place):
    """Unless it tells nothing new, or the next is a like wait that tells just the same."""
    known, rest = knowledge(steps), steps[:place] + steps[place + 1 :]
    if known[place] == known[place - 1]:
        return False
    is_like = rest[place:] and rest[place].split()[0] == steps[place].split()[0]
    return not (is_like and knowledge(rest)[place] == known[place])


def remove_each_wait(run, steps, adapter):
    """For each, whether that is a difference, and whether it should be."""
    places = [at for at, step in enumerate(steps) if not step.startswith("fill")]
    whole = run(steps, adapter)
    rests = {at: run(steps[:at] + steps[at + 1 :], adapter) for at in places}
    found = {at: bool(compare(whole, rest).changes) for at, rest in rests.items()}
    return found, {at: matters(steps, at) for at in places}


@pytest.mark.parametrize(
    "seed", [1, 6, *(pytest.param(it, marks=pytest.mark.extended) for it in range(7, 25))]
)
def test_removing_each_wait_from_a_random_program(run, seed):
    found, expected = remove_each_wait(run, random_program(seed, 14), f"level_zero_v{1 + seed % 2}")
    assert found == expected


@pytest.mark.parametrize("seed", [1, 6])
def test_the_random_programs_have_waits_that_matter_and_others(seed):
    steps = random_program(seed, 14)
    places = [at for at, step in enumerate(steps) if not step.startswith("fill")]
    assert {matters(steps, at) for at in places} == {True, False}
