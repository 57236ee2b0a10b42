"""Baselines, --save and --against."""

import json
import shutil
from pathlib import Path

import pytest

from callproof.trace import Trace

SAME = "same calls as the saved run"
BESIDE = {"run": ["python", "../fill.py"]}


def test_a_baseline_must_exist_and_match(project, monkeypatch):
    project.write(baseline="traces/a.cptrace", expect=None)
    assert project.run() == {"baseline": "failed"}
    assert project.run("--update-baselines") == project.run() == {"baseline": "passed"}
    assert Trace.open("traces/a.cptrace").info.host is None
    monkeypatch.setenv("FLUSHES", "1")
    assert project.run() == {"baseline": "failed"}
    assert project.report["findings"][0]["details"] == ["+ urQueueFlush"]
    assert project.callproof("run", ".", "--runtime=2026.2", "--device=soft", "--keep=kept") == 1
    assert "+ urQueueFlush" in project.out


def test_each_variant_has_its_own_baseline(project):
    project.write(baseline="a.cptrace", matrix={"adapter": ["level_zero_v1", "level_zero_v2"]})
    project.run("--update-baselines")
    stored = sorted(path.name for path in project.folder.glob("*.cptrace"))
    assert stored == ["a.level_zero_v1.cptrace", "a.level_zero_v2.cptrace"]


def test_a_failed_workload_makes_no_baseline(project):
    project.write(workload={"run": ["false"]}, baseline="a.cptrace")
    assert project.run("--update-baselines")["baseline"] == "failed"
    assert not (project.folder / "a.cptrace").exists()


def test_noise_is_marked_and_a_change_is_not(project, monkeypatch):
    monkeypatch.setenv("FLUSHES", "varying")
    project.write()
    assert (project.run("--save", "saved"), project.starts()) == ({"fills": "passed"}, 3)
    assert project.run("--against", "saved") == {"fills": "passed", SAME: "passed"}
    [noise] = project.report["findings"]
    assert (noise["severity"], noise["message"][:5]) == ("warning", "noise")
    monkeypatch.setenv("SIZE", "8")
    assert (project.run("--against", "saved")[SAME], project.status) == ("failed", 1)


def test_what_was_checked_before_must_still_be(project, needs):
    needs("intel-opencl-icd")
    graphs = {"name": "graphs", "requires": {"extension": "ZE_*_graph"}, "never": "urQueueFlush"}
    project.write(expect=[graphs])
    stack = ["--adapter", "level_zero_v1"]
    project.run("--save", "saved", *stack)
    assert project.run("--against", "saved", *stack, device="soft:legacy") == {"graphs": "failed"}
    assert "is now skipped" in project.report["findings"][0]["message"]

    project.write()
    assert project.run("--against", "saved", *stack)["graphs"] == "failed"
    assert project.run("--against", "saved", device="intel-sim")[SAME] == "failed"
    assert "another kind of device" in project.out

    project.write("b")
    (project.folder / "a.expect.yaml").unlink()
    assert project.run("--against", "saved", *stack)[SAME] == "undecided"
    assert "a.expect.yaml is gone" in project.out


def test_a_file_variant_or_check_that_is_gone_fails_and_one_not_chosen_does_not(project):
    def against(*paths):
        status = project.callproof("run", *paths, "--runtime=2026.2", "--against=saved", "--json")
        return status, " ".join(it["message"] for it in json.loads(project.out)["findings"])

    def write(folder, **changes):
        known = {"name": "known", "never": "urEnqueueUSMFill", "known_failure": {"reason": "x"}}
        keys = {"matrix": {"adapter": ["level_zero_v1", "level_zero_v2"]}, "expect": [known]}
        project.write(f"{folder}/a", workload=BESIDE, **keys | changes)

    Path("old").mkdir()
    write("old")
    project.write("old/b", workload=BESIDE)
    assert project.run("--save", "saved")["fills"] == "passed"
    shutil.copytree("old", "new")
    assert against("new/a.expect.yaml", "--adapter=level_zero_v1")[0] == 0
    assert "2 of the saved runs are not repeated" in project.err

    Path("new/b.expect.yaml").unlink()
    write("new", matrix={"adapter": ["level_zero_v1"]}, expect={"never": "urQueueFlush"})
    status, messages = against("new/a.expect.yaml", "--html=report.html")
    assert status == 1
    for text in ("new/b.expect.yaml is gone", "this variant of", "is no longer checked"):
        assert text in messages


def test_a_failed_run_is_not_saved_and_replaces_no_other(project):
    def saved():
        return {path.name: path.read_bytes() for path in Path("saved").iterdir()}

    project.write(workload={"run": ["false"]})
    project.run("--save", "saved")
    assert "nothing is saved" in project.err
    assert "results.json" not in saved()

    project.write()
    project.run("--save", "saved")
    good = saved()
    project.write(expect={"never": "urEnqueueUSMFill"})
    project.run("--save", "saved")
    assert "keeps its earlier saved run" in project.err
    assert saved().items() >= good.items()

    project.write()
    project.run("--save", "saved")
    assert saved().keys() & good.keys() == {"results.json"}
    assert project.run("--against", "saved") == {"fills": "passed", SAME: "passed"}


def test_nothing_is_compared_with_a_workload_that_could_not_start(project):
    project.write("a", workload={"run": ["./absent"]}, expect={"name": "x", "never": "zeInit"})
    project.write("b")
    project.run("--save", "saved")
    project.write("a", expect={"name": "x", "never": "urQueueFlush"})
    project.run("--against", "saved")
    same = [it["status"] for it in project.report["checks"] if it["name"] == SAME]
    assert (same, project.status) == (["undecided", "passed"], 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--against", "absent"], "cannot read absent/results.json"),
        (["--against", "damaged"], "it is damaged"),
        (["--save", "."], "holds other files"),
        (["--save", "x", "--against", "x"], "would overwrite"),
        (["--save", "x", "--runtime", "2026.0"], "one runtime"),
        (["--html", "fill.py/r.html"], "cannot write"),
        (["--html", "a.expect.yaml"], "would overwrite"),
        (["run.cptrace"], "run.cptrace is a trace"),
    ],
)
def test_refusals_come_before_any_workload(project, options, message):
    project.write()
    (project.folder / "damaged").mkdir()
    (project.folder / "damaged/results.json").write_text('{"format": 1, "runs": [7]}')
    assert (project.run(*options), project.status, project.starts()) == ({}, 2, 0)
    assert message in project.err
