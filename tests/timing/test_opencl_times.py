import json
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("programs") / "opencl.py"


@pytest.fixture
def record(recorded):
    def record(device_times=True):
        done = recorded(PROGRAM, adapter="opencl", device_times=device_times)
        assert done.run.status == 0, done.run.stderr
        return done.trace, json.loads(done.run.stdout)

    return record


def test_each_command_has_a_time(record, runs_in):
    trace, told = record()
    counts = {case: len(runs_in(trace, case)) for case in told}
    assert counts == {
        "profiled": 5,
        "without_events": 5,
        "unprofiled": 3,
        "overtaken": 2,
        "many": 300,
    }
    assert (trace.device_times.call == trace.device_times.submission).all()


def test_the_times_are_the_drivers_own(record, runs_in):
    trace, told = record()
    assert runs_in(trace, "profiled").duration.tolist() == [
        end - start for start, end in told["profiled"]
    ]


def test_the_program_is_told_what_it_would_be_without_them(record, assert_alike):
    (plain, expected), (timed, told) = record(False), record()
    assert "CL_PROFILING_INFO_NOT_AVAILABLE" in told["unprofiled"]
    assert (told["unprofiled"], told["overtaken"]) == (
        expected["unprofiled"],
        expected["overtaken"],
    )
    assert_alike(plain, timed)
    [launch, *_] = (
        it for it in timed if it.name == "clEnqueueNDRangeKernel" and not it.args["event"]
    )
    assert launch.id in timed.device_times.call
