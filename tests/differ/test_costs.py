"""What grew or shrank, in real runs that make the same calls."""

import json
from pathlib import Path

import pytest

from callproof.differ import ComparedRun, Options, Trend, compare, waits
from callproof.findings import Status

PROGRAM = Path(__file__).parent / "programs/costs.py"
GATE = Options(errors=("cost",))
QUICK, SLOW = "spin=1", "spin=60000000"


@pytest.fixture(scope="module")
def run(recorded):
    def run(*words, adapter="level_zero_v2", **options):
        env = {"CALLPROOF_DEVICE_SCHEDULE": "lazy"} | options.pop("env", {})
        return recorded([PROGRAM, *words], adapter=adapter, env=env, **options).trace

    return run


def grown(difference, check):
    return [it for it in difference.costs if it.trend is Trend.GREW and it.check == check]


def test_a_higher_peak_is_a_warning_and_fails_only_the_gate(run):
    low, high = run(), run("hold=40")
    difference = compare(low, high, Options(errors=("cost.calls", "output")))
    assert not difference.changes
    assert difference.status == Status.PASSED
    assert "peak device memory (UR): 1 MiB -> 40 MiB (40 times)" in map(str, difference.costs)
    assert compare(low, high, GATE).status == Status.FAILED
    back = compare(high, low, Options(errors=("cost.memory",)))
    assert back.status == Status.PASSED
    assert {it.trend for it in back.costs if it.unit == "bytes"} == {Trend.SHRANK}


def test_polls_are_counted_although_most_are_not_stored(run):
    [first, *_] = grown(compare(run(), run("polls=2000")), "cost.calls")
    assert str(first) == "polls by urEventGetInfo: 0 -> 2,000 (new)"
    ignoring = Options.parse(False, ["urEventGetInfo"], [])
    assert not grown(compare(run(), run("polls=2000"), ignoring), "cost.calls")


def test_cache_traffic_and_live_objects_are_costs(run):
    few, many = (run("fills=300", *it, adapter="level_zero_v1") for it in ([], ["keep=1"]))
    difference = compare(few, many)
    assert not difference.changes
    assert "calls of zeEventCreate" in [it.name for it in grown(difference, "cost.calls")]
    assert "peak event objects (UR)" in [it.name for it in grown(difference, "cost.memory")]


@pytest.mark.parametrize("long_trace", [100_000, 0])
def test_a_wait_is_charged_to_the_kernel_that_it_is_for(run, monkeypatch, long_trace):
    monkeypatch.setattr(waits, "_LONG_TRACE", long_trace)
    names = [it.name for it in grown(compare(run(QUICK), run(SLOW)), "cost.time")]
    assert names[0] == "waits for kernel heavy"
    assert "region step" in names
    assert not [it for it in names if "light" in it or "Finish" in it or "Synchronize" in it]


def test_device_times_are_used_if_both_traces_have_them(run):
    quick, slow = (run(it, device_times=True) for it in (QUICK, SLOW))
    assert grown(compare(quick, slow), "cost.time")[0].name == "kernel heavy on the device"
    assert grown(compare(run(QUICK), slow), "cost.time")[0].name == "waits for kernel heavy"


def test_times_of_another_host_or_device_are_shown_and_not_judged(run):
    elsewhere = compare(ComparedRun(run(QUICK), host="elsewhere"), run(SLOW), GATE)
    other_device = compare(run(QUICK), run(SLOW, device="soft:bmg"))
    for difference, word in ((elsewhere, "hosts"), (other_device, "devices")):
        assert not grown(difference, "cost.time")
        trends = {it.name: it.trend for it in difference.costs}
        assert trends["waits for kernel heavy"] is Trend.NOT_JUDGED
        assert f"different {word}" in difference.notes[0]
    assert elsewhere.status == Status.PASSED


def test_a_time_is_measured_again_before_it_is_blamed(run):
    quick, slow = run(QUICK), run(SLOW)
    assert not compare(quick, slow, again=[ComparedRun(quick)]).findings
    again = iter([ComparedRun(slow)] * 3)
    assert grown(compare(quick, slow, again=again), "cost.time")
    again = iter([ComparedRun(quick)])
    compare(quick, quick, again=again)
    assert next(again), "nothing grew, so it was not run again"


def test_what_the_saved_runs_show_among_themselves_is_noise(run):
    low, high = run(), run("hold=40")
    assert not grown(compare(low, high, repeats=[low, high]), "cost.memory")
    assert grown(compare(low, high, repeats=[low, low]), "cost.memory")


def test_memory_that_a_filter_hides_cannot_pass_the_gate(run):
    low, high = (run(*it, skip=("*Free*",)) for it in ([], ["hold=40"]))
    options = Options.parse(False, ["*Free*"], [])
    assert compare(low, high, options).status == Status.PASSED
    gate = Options(ignore=options.ignore, errors=("cost.memory",))
    assert compare(low, high, gate).status == Status.UNDECIDED


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ([], 0, "warning: cost.memory: peak device memory"),
        (["--error", "cost", "--error", "output"], 1, "error: cost.memory: peak device memory"),
        (["--error", "cost.memory", "--threshold", "memory=64M"], 0, "40 times  peak device"),
        (["--threshold", "memory=5ms"], 2, "is not a threshold"),
        (["--error", "leaks"], 2, "a comparison has no warning 'leaks'"),
    ],
)
def test_command_line(run, cli, options, status, text):
    result = cli("diff", run().path, run("hold=40").path, *options)
    assert result.returncode == status
    assert text in "\n".join((result.stderr + result.stdout).splitlines()[:10])
    assert ("no difference" in result.stdout) <= (": cost." not in result.stdout)


def test_json_and_html(run, cli, tmp_path):
    page = tmp_path / "page.html"
    result = json.loads(
        cli("diff", run().path, run("hold=40").path, "--json", "--html", page).stdout
    )
    peak = {"check": "cost.memory", "name": "peak device memory (UR)", "unit": "bytes"}
    assert peak | {"before": 1 << 20, "after": 40 << 20, "trend": "grew"} in result["costs"]
    assert ("cost.memory", "warning") in [
        (it["check"], it["severity"]) for it in result["findings"]
    ]
    assert result["passed"]
    assert "peak device memory" in page.read_text().partition("What matters most")[2][:1000]
