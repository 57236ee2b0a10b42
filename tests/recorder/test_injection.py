"""--inject makes a driver's call fail without reaching the driver, and the trace says so."""

import json
from pathlib import Path

import pytest

from callproof import CallproofError, check
from callproof.cli import main
from callproof.recorder.injection import Injection, parse_injections

TESTS = Path(__file__).parents[1]
FILL = "zeCommandListAppendMemoryFill"
NO_MEMORY, LOST = "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY", "ZE_RESULT_ERROR_DEVICE_LOST"
MIXED = (f"{FILL}:error={NO_MEMORY}:when=1", f"{FILL}:error={LOST}:when=3+")


@pytest.fixture
def results(compiled):
    return compiled(TESTS / "recorder/programs/results.c", "-lze_loader")


@pytest.fixture
def ur_fill(compiled):
    return compiled(TESTS / "clients/programs/ur_fill.c", "-lur_loader")


def test_just_the_chosen_calls_fail_and_the_driver_never_sees_them(results, recorded):
    done = recorded(results, inject=MIXED)
    assert done.run.stdout.split() == ["70000003:0", "0:2", "70000001:0", "70000001:0"]
    fills = [done.trace[it] for it in done.trace.named(FILL)]
    assert [it.injected for it in fills] == [True, False, True, True]
    assert list(done.trace.injected_calls()) == [fills[0].id, fills[2].id, fills[3].id]
    assert (done.trace.info.inject, done.run.unreached, done.trace.warnings) == (MIXED, (), [])


def test_each_process_counts_for_itself(results, recorded):
    done = recorded([results, "fork"], inject=f"{FILL}:error={LOST}:when=1")
    child, parent = (it.split() for it in done.run.stdout.splitlines())
    assert child == ["70000001:0", "0:2", "0:3", "0:4"]
    assert parent == ["0:1", "0:2", "0:3", "0:4"]


def test_show_and_json_mark_the_call(results, recorded, capsys):
    path = str(recorded(results, inject=MIXED).run.trace_path)
    main(["show", path])
    shown = capsys.readouterr().out
    assert f"recorded with --inject {MIXED[1]}" in shown
    assert f"{NO_MEMORY} (injected)" in shown
    main(["show", path, "--json"])
    calls = map(json.loads, capsys.readouterr().out.splitlines())
    assert [it["result"] for it in calls if it.get("injected")] == [NO_MEMORY, LOST, LOST]


def test_a_pattern_picks_injected_calls(results, recorded):
    path = recorded(results, inject=MIXED).run.trace_path
    injected = {"call": "ze*", "result": "injected"}
    assert check(path, {"count": {"of": injected, "is": 3}})
    assert not check(path, {"never": injected})
    with pytest.raises(CallproofError, match="cannot be injected into UR"):
        check(path, {"never": {"call": "urQueueFinish", "result": "injected"}})


def test_the_driver_is_not_blamed_for_an_injected_loss(results, recorded):
    assert check(recorded(results, inject=MIXED).run.trace_path, rules="all")


def test_what_could_not_be_destroyed_is_no_leak(ur_fill, recorded):
    inject = [f"{it}:error=OUT_OF_HOST_MEMORY" for it in ("zeCommandListDestroy", "zeMemFreeExt")]
    done = recorded(ur_fill, adapter="level_zero_v2", inject=inject)
    assert (done.run.status, done.run.unreached) == (0, ())
    assert check(done.run.trace_path, rules="lifetimes").findings == []


def test_device_times_stay_with_their_commands(results, recorded):
    trace = recorded(results, inject=MIXED, device_times=True).trace
    assert trace.device_times.call.tolist() == [trace.named(FILL)[1]]


@pytest.mark.parametrize("function", ["clCreateBuffer", "clEnqueueNDRangeKernel"])
def test_opencl_tells_the_error_either_way(function, compiled, recorded):
    program = compiled(TESTS / "clients/programs/opencl_saxpy.c", "-lOpenCL")
    done = recorded(program, adapter="opencl", inject=f"{function}:error=-5:when=1")
    assert done.run.stderr.startswith("error -5 at line")
    last = done.trace[-1]
    assert (last.name, last.result, last.injected) == (function, "CL_OUT_OF_RESOURCES", True)


def test_it_works_on_intels_driver(results, recorded):
    done = recorded(results, device="intel-sim", inject="zeContextDestroy:error=DEVICE_LOST")
    assert [done.trace[it].name for it in done.trace.injected_calls()] == ["zeContextDestroy"]


def test_an_injection_that_is_never_reached_is_told(results, recorded):
    late = f"{FILL}:error={LOST}:when=5"
    done = recorded(results, inject=late)
    assert done.run.unreached == (late,)
    assert done.trace.warnings == list(done.run.warnings)
    assert f"{late} made no call fail" in done.trace.warnings[0]


@pytest.mark.parametrize(
    "typed",
    [
        f"zeInit:error={LOST}:when=2+",
        "zeInit:when=2+:error=device_lost",
        " zeInit : error = 0x70000001 : when = 02+ ",
    ],
)
def test_spellings(typed):
    assert str(Injection.parse(typed)) == f"zeInit:error={LOST}:when=2+"


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("", "have no function"),
        ("zeInitt:error=UNKNOWN", "Did you mean `zeInit`?"),
        ("urQueueCreate:error=UNKNOWN", "only be watched"),
        ("clSVMFree:error=-5", "no result code"),
        ("zeInit:when=1", "names no error"),
        ("zeInit:error=ZE_RESULT_SUCCESS", "cannot fail with"),
        ("zeInit:error=0", "cannot fail with"),
        ("zeInit:error=CL_OUT_OF_RESOURCES", "cannot fail with"),
        ("zeInit:error=MEMORY", "cannot fail with"),
        ("zeInit:error=UNKNOWN:when=0", "from 1"),
        ("zeInit:error=UNKNOWN:when=-1", "from 1"),
        ("zeInit:error=UNKNOWN:when=" + "9" * 30, "from 1"),
        ("zeInit:error=UNKNOWN:when=1:when=2", "given twice"),
        ("zeInit:errno=UNKNOWN", "neither `error` nor `when`"),
    ],
)
def test_mistakes_are_named(typed, told):
    with pytest.raises(CallproofError) as raised:
        Injection.parse(typed)
    assert told in str(raised.value)


def test_too_many_are_refused():
    with pytest.raises(CallproofError, match="at most 16"):
        parse_injections(["zeInit:error=UNKNOWN"] * 17)
