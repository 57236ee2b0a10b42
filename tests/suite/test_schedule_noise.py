"""Which differences between runs are put down to the schedule."""

import itertools

import pytest

from callproof.options import EACH_SCHEDULE
from callproof.regex import Regex
from callproof.suite.schedules.comparing import Observation, compare


def compared(program, masks=()):
    """`program` gives a status and an output for a schedule and the number of the run."""
    numbers = itertools.count()

    def run(schedule):
        return Observation(*program(schedule, next(numbers)))

    verdict, culprit = compare({it: run(it) for it in EACH_SCHEDULE}, run, masks)
    return verdict, culprit, next(numbers)


def test_results_that_agree_cost_one_run_each():
    verdict, _, runs = compared(lambda *_: (0, "7"))
    assert (verdict.status, runs) == ("passed", len(EACH_SCHEDULE))


@pytest.mark.parametrize(
    "printed",
    [
        lambda schedule, n: f"took {n} ms",
        lambda schedule, n: f"at {n // 4} o'clock",
        lambda schedule, n: "warming the cache" * (n == 0),
        lambda schedule, n: "a\nb" if n % 3 else "b\na",
        lambda schedule, n: "1 ms" if (schedule, n) == ("lazy", 1) else "0 ms",
    ],
)
def test_what_varies_by_itself_is_not_blamed(printed):
    verdict, *_ = compared(lambda *run: (0, printed(*run)))
    assert (verdict.status, verdict.findings) == ("passed", ())


def test_a_word_that_differs_is_found_beside_one_that_varies():
    verdict, culprit, _ = compared(lambda it, n: (0, f"sum {'random' in it} after {n} ms"))
    [finding] = verdict.findings
    assert (verdict.status, culprit) == ("failed", "random:1")
    assert "The same under random:2, random:3, random:4." in finding.details


def test_a_mask_leaves_out_a_time_that_the_schedule_does_change():
    def program(schedule, _):
        return 0, f"waited {int(schedule != 'eager')} ms"

    assert compared(program)[0].status == "failed"
    assert compared(program, [Regex(r"\d+ ms")])[0].status == "passed"


def test_output_that_varies_under_one_schedule_only_is_a_warning():
    verdict, *_ = compared(lambda it, n: (0, f"sum {n if it == 'reverse' else -1}"))
    assert (verdict.status, [it.severity for it in verdict.findings]) == ("passed", ["warning"])


def test_eager_is_blamed_if_only_others_succeed():
    assert compared(lambda it, _: (int(it != "random:2"), ""))[1] == "eager"


def test_a_hang_is_a_result():
    verdict, culprit, _ = compared(lambda it, _: (None if it == "lazy" else 0, ""))
    assert culprit == "lazy"
    assert "does not end in time" in verdict.findings[0].message
    assert compared(lambda *_: (None, ""))[0].status == "undecided"


def test_a_status_that_varies_by_itself_is_undecided_but_hides_no_other_difference():
    def program(wrong):
        return lambda it, n: (int(it == wrong or (it == "eager" and n > 0)), str(n))

    verdict, culprit, _ = compared(program(None))
    assert (verdict.status, culprit) == ("undecided", None)
    assert "under eager alone" in verdict.reason
    assert compared(program("reverse"))[1] == "reverse"
