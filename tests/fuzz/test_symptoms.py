"""Each way in which a run can go wrong is seen, on the real runtime."""

import os
from contextlib import closing

import pytest

from callproof.explore.fuzz.plan import Move, Plan
from callproof.explore.fuzz.program import written
from callproof.explore.fuzz.symptoms import judge
from callproof.options import RecordOptions, Request
from callproof.recorder.series import Series
from callproof.stack import resolve

TWO_QUEUES = written(Plan((Move(), Move("copy", queue=1, target=1))))
FINISH = "ur.urQueueFinish(queue2)"


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    stack = resolve(Request("2026.2", "soft", "level_zero_v2"), os.environ)
    options = RecordOptions(no_backtraces=True)
    with closing(Series(stack, options, tmp_path_factory.mktemp("series"))) as series:
        yield series


@pytest.mark.parametrize(
    ("old", "new", "symptom"),
    [
        (", waits=[fill1]", "", "memory.race"),
        (FINISH, f"{FINISH}; host2.write([5] * 64)", "wrong-data"),
        (FINISH, "import ctypes; ctypes.string_at(0)", "crash"),
        (FINISH, "import time; time.sleep(600)", "hang"),
        (
            FINISH,
            'ur.urEventGetProfilingInfo(fill1, "COMMAND_END")',
            "failed-call urEventGetProfilingInfo returned "
            "UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE",
        ),
    ],
)
def test_a_damaged_program_fails_and_leaves_the_next_alone(series, old, new, symptom):
    assert old in TWO_QUEUES.source
    damaged = series.record(TWO_QUEUES.source.replace(old, new), TWO_QUEUES.settings)
    assert list(map(str, judge(damaged).symptoms)) == [symptom]

    whole = series.record(TWO_QUEUES.source, TWO_QUEUES.settings)
    assert (judge(whole).symptoms, judge(whole).doubt) == ((), "")
    assert len(whole.trace.named("urEnqueueUSMFill")) == 1


def test_a_program_that_spins_has_hung(series):
    assert series.record("while True: pass", {}, busy_limit=0.2).trace.info.timed_out


def test_a_mistake_in_the_program_is_not_blamed_on_the_runtime(series):
    judgement = judge(series.record(TWO_QUEUES.source.replace(FINISH, "finish"), {}))
    assert judgement.symptoms == ()
    assert "NameError" in judgement.doubt


def test_what_the_adapter_does_not_support_is_neither_a_failure_nor_a_pass(series):
    program = written(Plan((Move(options=frozenset({"fill-rows"})),)))
    judgement = judge(series.record(program.source, program.settings))
    assert judgement.symptoms == ()
    assert "urEnqueueUSMFill2D returned UR_RESULT_ERROR_UNSUPPORTED" in judgement.doubt
