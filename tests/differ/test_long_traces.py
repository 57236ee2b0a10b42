"""`diff` works a block at a time: it says the same however a trace is cut, and keeps little."""

from collections import defaultdict
from pathlib import Path
from weakref import WeakSet

import numpy as np
import pytest

from callproof.api.semantics import Aspect, CommandKind
from callproof.differ import Options, compact, compare, pending_work, signatures, waits
from callproof.differ.behaviour import Behaviour
from callproof.differ.sightings import Sightings
from callproof.order import Order, forgetting, model
from callproof.order.scheduler import Scheduler
from callproof.trace.storage import Blocks

PLAIN = "fill:4 fill:8 wait"
ONE_QUEUE = Path(__file__).parent / "programs/one_queue.py"


def pause_every(steps, monkeypatch):
    monkeypatch.setattr(model, "steps_per_pause", lambda _: steps)
    monkeypatch.setattr(forgetting, "_PAUSES_PER_FULL_COLLECTION", 1 << 30)


@pytest.fixture
def assert_same_when_cut(cut, tmp_path, monkeypatch):
    def check(traces, options=Options(), block_events=7):  # noqa: B008
        whole = compare(*traces, options)
        small = [cut(it, tmp_path / f"{n}.cptrace", block_events) for n, it in enumerate(traces)]
        pause_every(2, monkeypatch)
        monkeypatch.setattr(compact, "_PART", 3)
        monkeypatch.setattr(signatures, "_REMEMBERED_LOTS", 20)
        monkeypatch.setattr(pending_work, "_FIRST_LOOK", 1)
        monkeypatch.delattr(Blocks, "joined")
        assert compare(*small, options) == whole

    return check


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        (PLAIN, f"{PLAIN} poll:7", Options(exact=True)),
        (PLAIN, f"{PLAIN} wait", Options()),
        (PLAIN, f"{PLAIN} forget", Options.parse(False, ["urEnqueue*"], [])),
        (PLAIN, "fill:4 fill:8", Options(apis=("ze",))),
        ("fill:4 wait copy:after", "fill:4 wait copy", Options()),
        ("fill:4 copy:after", "fill:4 copy", Options()),
        ("fill:1 fill:2 fill:3 / fill:4 copy", "fill:1 fill:3 / fill:2 fill:4 copy", Options()),
    ],
)
def test_blocks_change_nothing(steps, assert_same_when_cut, monkeypatch, before, after, options):
    monkeypatch.setattr(waits, "_LONG_TRACE", 0)
    assert_same_when_cut([steps(before), steps(after)], options)


@pytest.fixture
def on_schedule(recorded):
    def on_schedule(name):
        env = {"CALLPROOF_DEVICE_SCHEDULE": name}
        return recorded(ONE_QUEUE, adapter="level_zero_v1", env=env, timeout=60).trace

    return on_schedule


def test_blocks_change_nothing_between_schedules(on_schedule, assert_same_when_cut):
    assert_same_when_cut([on_schedule("eager"), on_schedule("lazy")], block_events=61)


def test_forgotten_steps_get_the_witnesses_that_the_whole_model_has(on_schedule, monkeypatch):
    run = Behaviour(on_schedule("lazy"), Options(), signatures.Signatures(), lambda *_: False)
    expected = defaultdict(set)
    for step in Order(run.trace, 0, Aspect.DEVICE_ORDER).whole():
        if step.operation.kind is not CommandKind.HOST:
            expected[run.root(step.call)].add(step.witness)
    pause_every(2, monkeypatch)
    witnesses = Sightings(run).witnesses
    assert len(set().union(*expected.values())) > 1
    assert {root: {it.call for it in witnesses.of(root)} for root in expected} == expected


def test_steps_are_not_kept_although_the_host_does_not_wait(steps, monkeypatch):
    alive, counts, prepare = WeakSet(), [], Scheduler.prepare

    def counting(scheduler, operation):
        alive.add(step := prepare(scheduler, operation))
        counts.append(len(alive))
        return step

    monkeypatch.setattr(Scheduler, "prepare", counting)
    pause_every(20, monkeypatch)
    many = "fill:4 " + "copy " * 500 + "wait"
    assert not compare(steps(many), steps(f"{many} wait")).changes
    assert len(counts) > 500
    assert max(counts) < 100


def test_a_narrow_column_widens_for_a_number_that_needs_it():
    column, numbers = compact.Narrow(5), [127, 128, 1 << 15, 1 << 31]
    for call, number in enumerate(numbers):
        column[np.array([call])] = np.array([number])
    assert column[np.array([0, 1, 2, 3, 4, -1])].tolist() == [*numbers, -1, -1]
