"""Costs and output in saved runs and baselines, and the options of a comparison."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import callproof

SAME = "same calls as the saved run"
COSTS = Path(__file__).parents[1] / "differ/programs/costs.py"
WORKLOAD = {"run": ["python", str(COSTS)]}
STACK = ["--runtime=2026.2", "--device=soft", "--keep=kept"]
ACCEPTED = """accept:
  - {cost: peak device memory*, up_to: 64M, reason: the cache is meant to grow}
  - {cost: "*", up_to: 100, reason: few}
  - {output: ^result 43, reason: rounding}
  - {added: urQueueFlush, reason: gone by now}
"""


def checks(project):
    return {(it["check"], it["severity"]) for it in project.report["findings"]}


def test_against_a_saved_run(project, monkeypatch):
    project.write(workload=WORKLOAD)
    project.run("--save", "saved")
    assert project.run("--against=saved", "--error=cost.memory,output")[SAME] == "passed"

    monkeypatch.setenv("COSTS", "hold=40 result=43")
    assert project.callproof("run", ".", *STACK, "--against=saved") == 0
    assert "no difference" not in project.out
    assert "warning: output: line 1: 'result 42" in "".join(project.out.splitlines()[:10])
    assert project.run("--against=saved", "--error=output")[SAME] == "failed"
    assert checks(project) >= {("output", "error"), ("cost.memory", "warning")}
    assert "peak device memory (UR)" in [it["name"] for it in project.report["costs"]]

    Path("accepted.yaml").write_text(ACCEPTED)
    gate = ["--against=saved", "--error=cost.memory,output", "--accept=accepted.yaml"]
    assert project.run(*gate)[SAME] == "passed"
    assert "accepted.yaml:5:5: this accepts nothing here" in project.err
    Path("accepted.yaml").write_text(ACCEPTED.replace("64M", "32M"))
    assert project.run(*gate)[SAME] == "failed"

    monkeypatch.setenv("COSTS", "fills=1")
    ignored = "--ignore={call: [urEnqueueUSMFill, urQueueFinish, urEventRelease]}"
    assert project.run("--against=saved", ignored)[SAME] == "passed"
    assert list(Path("kept").glob("*again*")) == []


def test_a_baseline_holds_the_output_and_its_file_says_what_fails(project, monkeypatch):
    def pytest_says(*options):
        stack = ["--callproof-runtime=2026.2", "--callproof-device=soft", "--callproof-keep=kept"]
        command = [sys.executable, "-m", "pytest", "a.expect.yaml", *stack, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout

    keys = {"baseline": "a.cptrace", "expect": None, "errors": ["output"]}
    project.write(workload=WORKLOAD, **keys)
    project.run("--update-baselines")
    assert os.uname().nodename not in Path("a.output.json").read_text().split('"')
    assert project.run() == {"baseline": "failed"}, "one run cannot show that the number varies"
    project.write(workload=WORKLOAD | {"mask": r"process \d+"}, **keys)
    monkeypatch.setenv("COSTS", "hold=40")
    status, text = pytest_says()
    assert (status, "warning: cost.memory: peak device" in text) == (0, True)
    status, text = pytest_says("--callproof-error=cost")
    assert (status, "E   cost.memory: peak device" in text) == (1, True)

    Path("a.output.json").write_text("[]")
    assert project.run() == {"baseline": "undecided"}
    Path("a.output.json").unlink()
    assert project.run() == {"baseline": "undecided"}
    assert "no output is stored" in project.out


def test_python():
    a, b = (
        callproof.record(["python", COSTS, it], runtime="2026.2", device="soft")
        for it in ("result=42", "result=43")
    )
    warned = callproof.diff(a, b)
    assert (bool(warned), warned.findings[0].check) == (False, "output")
    assert callproof.diff(a, b, errors="output", mask=r"process \d+")
    assert not callproof.diff(a, b, errors="output", mask=[r"\d+"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--error", "cost"], "nothing is compared here"),
        (["--ignore", "zeInit"], "nothing is compared here"),
        (["--save=x", "--threshold", "time"], "is not a threshold"),
        (["--save=x", "--mask", "("], "is not a regular expression"),
        (["--save=x", "--accept", "absent.yaml"], "cannot read absent.yaml"),
    ],
)
def test_refusals_come_before_any_workload(project, options, message):
    project.write()
    assert (project.run(*options), project.status, project.starts()) == ({}, 2, 0)
    assert message in project.err
