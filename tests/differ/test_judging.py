"""Thresholds and noise, on given measures: real times would make these tests a matter of luck."""

import numpy as np
import pytest

from callproof.differ import Options, Trend
from callproof.differ.costs.judging import _CostRow
from callproof.differ.costs.measures import CostKey, CostKind, Measure, TimeSamples
from callproof.differ.thresholds import thresholds_from

KERNEL = CostKey(CostKind.WORK, "kernel")


def measure(*milliseconds):
    samples = TimeSamples(20e6)
    samples.add(
        ["it"], np.zeros(len(milliseconds), int), (np.array(milliseconds) * 1e6).astype(int)
    )
    return samples["it"]


def trend(before, after, slowdown=1):
    return _CostRow(KERNEL, before, after, Options(), slowdown).trend


@pytest.mark.parametrize(
    ("saved", "new", "expected"),
    [
        ([100, 103, 101], [130, 134, 131], Trend.GREW),
        ([400, 103, 101], [130, 134, 131], Trend.GREW),  # the first run found cold caches
        ([100, 101, 140], [130, 134, 131], Trend.NOISE),
        ([100, 103, 101], [125, 190, 170], Trend.NOISE),
        ([100, 103, 101], [130, 102], Trend.SLIGHT),
        ([10, 10, 10], [15, 15], Trend.SLIGHT),
        ([130, 134, 131], [100], Trend.NOISE),
        ([530, 534, 531], [100], Trend.SHRANK),
        ([100], [130], Trend.NOISE),
        ([100], [500], Trend.GREW),
    ],
)
def test_a_time_must_exceed_the_threshold_and_the_noise(saved, new, expected):
    assert trend(list(map(measure, saved)), list(map(measure, new))) is expected


def test_launches_that_agree_with_each_other_make_up_for_a_single_run():
    assert trend([measure(*[10] * 10)], [measure(*[13] * 10)]) is Trend.GREW
    assert trend([measure(*[10] * 10)], [measure(*[10, 16] * 5)]) is Trend.NOISE


def test_a_machine_that_slows_the_program_down_too_is_noise():
    saved, new = [measure(100)] * 3, [measure(150)] * 2
    assert [trend(saved, new, it) for it in (1, 1.5)] == [Trend.GREW, Trend.NOISE]
    assert [trend(saved, [measure(it)] * 2, 3) for it in (700, 7000)] == [Trend.NOISE, Trend.GREW]


def test_a_quicker_host_waits_for_longer_without_the_work_being_slower():
    def waits(waited, span):
        return [Measure(waited * 10**6, 0, span * 10**6)] * 3

    assert trend(waits(50, 100), waits(90, 100)) is Trend.NOISE
    assert trend(waits(50, 100), waits(90, 140)) is Trend.GREW


def test_the_share_and_the_amount_can_be_set():
    def trend_under(*texts):
        options = Options(thresholds=thresholds_from(texts))
        return _CostRow(KERNEL, [measure(100)] * 3, [measure(130)] * 2, options, 1).trend

    assert trend_under("memory=50%", "time=20ms") is Trend.GREW
    assert {trend_under(it) for it in ("50%", "time=31%", "cost.time=0.04s")} == {Trend.SLIGHT}
