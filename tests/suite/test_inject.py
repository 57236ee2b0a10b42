"""`inject` in a workload, and in the fixture."""

from pathlib import Path

import pytest

UR_FILL = Path(__file__).parents[1] / "clients/programs/ur_fill.c"
FAILURE = "zeCommandListAppendMemoryFill:error=OUT_OF_DEVICE_MEMORY:when="


@pytest.fixture
def ur_fill(compiled):
    return str(compiled(UR_FILL, "-lur_loader"))


def test_an_entry_says_what_the_layer_above_must_do(project, ur_fill):
    told = {"call": "urEnqueueUSMFill", "result": "UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"}
    failed = {"call": "ze*", "result": "injected"}
    project.write(
        workload={"run": [ur_fill], "inject": f"{FAILURE}$when", "exit": 1},
        matrix={"when": [1, 2]},
        expect=[
            {"name": "told", "every": {"of": failed, "is": {"result": "any", "inside": told}}},
            {"name": "only fills", "never": {"call": "zeMem*", "result": "injected"}},
        ],
    )
    assert project.run("--mutate") == {
        "told[when=1]": "passed",
        "only fills[when=1]": "passed",
        "workload[when=2]": "failed",
        "told[when=2]": "undecided",
        "only fills[when=2]": "undecided",
    }
    assert "made no call fail" in project.report["checks"][-1]["reason"]


def test_a_mistake_is_told_with_its_line(project):
    project.write(workload={"run": ["python", "fill.py"], "inject": [f"{FAILURE}first"]})
    project.run()
    assert (project.status, project.starts()) == (2, 0)
    assert "a.expect.yaml:7:5: cannot inject" in project.err


def test_the_fixture_insists_that_a_call_fails(callproof, ur_fill):
    with pytest.raises(pytest.fail.Exception, match="made no call fail"):
        callproof.record(ur_fill, inject=f"{FAILURE}2", device="soft")
