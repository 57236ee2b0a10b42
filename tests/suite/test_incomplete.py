"""A trace that lost calls is said to, and never passes, whatever its file checks."""

import json
from pathlib import Path

import pytest

import callproof

COMPLETE = "complete trace"
FILL = Path(__file__).parent / "programs/fill.py"
WITHOUT_UR = ["env", "UR_ENABLE_LAYERS=", "python", "fill.py"]
DRIVER_ONLY = {"name": "no fence", "never": "zeFenceCreate"}


def test_an_unrecorded_api_is_shown_where_no_check_needs_it(project):
    project.write(workload={"run": WITHOUT_UR}, expect=DRIVER_ONLY)
    assert (project.run(), project.status) == ({COMPLETE: "undecided", "no fence": "passed"}, 2)
    assert "reported no calls" in project.report["warnings"][0]

    [trace] = project.folder.glob("kept/*")
    assert project.callproof("check", trace, "a.expect.yaml", "--json") == 2
    assert "reported no calls" in json.loads(project.out)["checks"][-1]["reason"]
    assert not callproof.check(trace, DRIVER_ONLY)


def test_a_static_program_is_shown_and_makes_no_baseline_or_saved_run(project):
    Path("main.c").write_text("int main(void) { return 0; }")
    workload = {"source": "main.c", "flags": "-static"}
    project.write(workload=workload, expect=None, baseline="a.cptrace")
    assert (
        project.callproof("run", ".", "--runtime=2026.2", "--keep=kept", "--update-baselines") == 2
    )
    assert f"UNDECIDED {COMPLETE}: the trace has a gap" in project.out
    assert not Path("a.cptrace").exists()
    assert project.run("--save", "saved")[COMPLETE] == "undecided"
    assert not Path("saved/results.json").exists()


@pytest.mark.parametrize(
    "entry",
    [{"never": "urQueueFlush"}, {"never": "urQueueFlush", "requires": {"device": "system"}}],
    ids=["undecided", "skipped"],
)
def test_check_tells_a_gap_once(project, recorded, entry):
    trace = recorded(FILL, max_size=4096).run.trace_path
    assert project.callproof("check", trace, project.write(expect=entry), "--json") == 2
    report = json.loads(project.out)
    assert ["has a gap" in it["reason"] for it in report["checks"]].count(True) == 1
    assert "incomplete" in report["warnings"][0]


@pytest.mark.parametrize("only", ["ze", "ur"])
def test_a_filter_loses_nothing_that_was_wanted(recorded, only):
    trace = recorded(FILL, only=(only,)).run.trace_path
    assert callproof.check(trace, {"never": {"ze": "zeFenceCreate", "ur": "urQueueFlush"}[only]})
