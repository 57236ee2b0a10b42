"""How much is alive over time."""

from pathlib import Path

import numpy as np
import pytest

from callproof.api.semantics import MemoryKind
from callproof.api.semantics.operands import bytes_asked
from callproof.objects import Gauge, Level, Population, Usage, usage
from callproof.trace import NEVER

PROGRAM = Path(__file__).parent / "programs/amounts.py"
STACKS = {"ze": {"device": "intel-sim"}, "cl": {"adapter": "opencl"}}


def figures(gauges, level):
    return {kind: (it.peak().amount, it.final, it.total) for at, kind, it in gauges if at is level}


def test_what_was_asked_of_ur_is_apart_from_the_slabs_of_its_pool(recorded):
    trace = recorded([PROGRAM, "ur"], adapter="level_zero_v2").trace
    used = Usage.of(trace)
    assert figures(used.memory_gauges(0), Level.UR) == {
        "device": (1200, 0, 1400),
        "host": (40, 0, 40),
        "shared": (28, 28, 28),
        "buffer": (4096, 0, 4096),
    }
    assert used.memory(0, Level.UR).peak().amount == 4096 + 28
    assert used.memory(0, Level.DRIVER, MemoryKind.DEVICE).peak().amount >= 1 << 16
    assert figures(used.object_gauges(0), Level.UR)["queue"] == (2, 0, 3)
    _, second, third = trace.named("urUSMDeviceAlloc").tolist()
    device = used.memory(0, Level.UR, MemoryKind.DEVICE)
    assert device.peak() == (1200, second)
    assert device.peak(range(third, len(trace))) == (1000, third)


@pytest.mark.parametrize(
    ("api", "expected"),
    [
        ("ze", {"buffer": (120, 0, 120)}),
        ("cl", {"buffer": (960 + 64, 0, 960 + 64)}),
    ],
)
def test_images_count_as_buffers(recorded, api, expected):
    recording = recorded([PROGRAM, api], **STACKS[api])
    assert recording.run.status == 0, recording.run.stderr
    assert figures(Usage.of(recording.trace).memory_gauges(0), Level.DRIVER) == expected


def test_the_size_of_physical_memory_is_in_its_descriptor():
    assert bytes_asked({"desc": {"flags": 0, "size": 1 << 21}}) == 1 << 21


def test_events_end_with_their_pool(recorded):
    events = Usage.of(recorded([PROGRAM, "ze"], **STACKS["ze"]).trace).objects(
        0, Level.DRIVER, "event"
    )
    assert (events.peak().amount, events.final) == (3, 0)


@pytest.mark.parametrize("seed", range(20))
def test_a_gauge_agrees_with_a_count_at_every_call(seed, monkeypatch):
    monkeypatch.setattr(usage, "_PART", 7)
    random = np.random.default_rng(seed)
    created = random.integers(0, 300, count := seed * 5)
    ended = np.where(random.random(count) < 0.2, NEVER, created + random.integers(1, 99, count))
    sizes = random.integers(1, 1000, count) if seed % 2 else None
    weights = np.ones(count, int) if sizes is None else sizes
    truth = np.array([weights[(created <= it) & (it < ended)].sum() for it in range(400)])
    gauge = Gauge(Population(created, ended, sizes))
    assert gauge.after(np.arange(400)).tolist() == truth.tolist()
    assert (gauge.peak().amount, gauge.final) == (truth.max(), truth[-1])
    assert gauge.peak(range(150, 200)).amount == truth[149:200].max()
    for points in (3, 10, 400):
        calls, amounts = gauge.series(points)
        assert len(calls) <= points
        assert amounts.tolist() == truth[calls].tolist()
        assert not count or (amounts.max(), amounts[-1]) == (truth.max(), truth[-1])
    assert set(np.flatnonzero(np.diff(truth, prepend=0))) <= set(calls)
