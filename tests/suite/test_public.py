import gc
import subprocess
import sys
from pathlib import Path

import pytest

import callproof

FILL = ["python", Path(__file__).parent / "programs/fill.py"]
STACK = {"runtime": "2026.2", "device": "soft"}


@pytest.fixture(scope="module")
def trace():
    return callproof.record(FILL, **STACK)


def test_a_trace_tells_how_its_run_went(trace):
    assert (trace.status, trace.stdout) == (0, "result 42\n")
    assert trace.stack["runtime"].startswith("2026.2")
    assert len(callproof.Trace.open(trace.path)) == len(trace) == len(trace.calls())


def test_calls_by_pattern(trace):
    [fill] = trace.calls({"call": "+ze-append", "inside": "urEnqueueUSMFill"})
    assert (fill.args["size"], trace[fill.parent].name) == (16, "urEnqueueUSMFill")
    assert trace.calls("urQueueFlush") == []
    with pytest.raises(callproof.CallproofError, match="urQueueFlush"):
        trace.calls("urQueueFlus")


def test_check_is_true_only_if_something_was_checked_and_holds(trace):
    assert callproof.check(trace, {"name": "x", "never": "urQueueFlush"}, rules="all")
    assert not callproof.check(
        trace, {"name": "x", "never": "urQueueFlush", "requires": {"device": "system"}}
    )
    result = callproof.check(trace.path, [{"name": "no fill", "never": "urEnqueueUSMFill"}])
    assert not result
    assert trace[result.findings[0].calls[0]].name == "urEnqueueUSMFill"
    assert "FAILED no fill" in repr(result)
    with pytest.raises(callproof.CallproofError, match="nothing to check"):
        callproof.check(trace)


def test_diff_is_true_if_the_runs_differ(trace):
    other = callproof.record(FILL, env={"FLUSHES": "1"}, **STACK)
    assert "+ urQueueFlush" in repr(callproof.diff(trace, other))
    assert callproof.diff(trace, other)
    assert not callproof.diff(trace, other.path, ignore="urQueueFlush")


def test_a_temporary_trace_goes_with_its_object():
    trace = callproof.record("sh -c 'exit 3'", **STACK)
    path = trace.path
    assert (trace.status, path.exists()) == (3, True)
    del trace
    gc.collect()
    assert not path.parent.exists()


def test_a_workload_marks_regions_without_loading_the_rest():
    code = "import sys, callproof\nwith callproof.region('x'): print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "yaml", "callproof._public"} & set(loaded.stdout.split())


def test_a_trace_is_a_sequence(trace):
    assert [call.id for call in trace[1:3]] == [1, 2]
    assert trace[-1].id == len(trace) - 1


def test_check_takes_a_list_of_files(trace, tmp_path):
    for name in ("urQueueFlush", "urQueueFinish"):
        (tmp_path / f"{name}.yaml").write_text(f"expect: [{{never: {name}}}]")
    result = callproof.check(trace, sorted(tmp_path.iterdir()))
    assert [check.status for check in result.checks] == ["failed", "passed"]


def test_a_missing_folder_is_not_blamed_on_the_command():
    with pytest.raises(callproof.CallproofError, match="absent: there is no such folder"):
        callproof.record("true", cwd="absent", **STACK)
