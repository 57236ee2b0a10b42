import numpy as np
import pytest

from callproof import rules

SLACK = 200_000
"""Nanoseconds by which the device's clock may be placed wrongly on the host's."""


@pytest.fixture(scope="session")
def runs_in():
    """The runs of the commands that were appended in a region, in order of submission."""

    def runs_in(trace, name):
        [region] = (it for it in trace.regions if it.name == name)
        times = trace.device_times
        began = trace.start[times.call]
        times = times[(began >= region.start) & (began <= region.end)]
        assert (times.start >= trace.start[times.submission]).all()
        assert (times.end <= region.end + SLACK).all()
        return times[np.lexsort([times.call, times.submission])]

    return runs_in


@pytest.fixture(scope="session")
def assert_alike():
    """Two traces have the same calls with the same results, and the same findings."""

    def facts(trace):
        verdicts = [
            (
                it.name,
                it.status,
                [(each.check, [one.call for one in each.evidence]) for each in it.findings],
            )
            for it in rules.check(trace)
        ]
        return [(call.name, call.result) for call in trace], verdicts

    def assert_alike(plain, timed):
        assert (plain.info.device_times, timed.info.device_times) == (False, True)
        assert not len(plain.device_times)
        assert facts(plain) == facts(timed)
        return facts(timed)[1]

    return assert_alike
