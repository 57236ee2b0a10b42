"""The command that runs dpctl's and dpnp's own tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from client_suites.results import Results
from client_suites.running import Runner
from client_suites.sample import Sample
from client_suites.table import report

pytestmark = pytest.mark.usefixtures("dpnp_python")

ALL = Sample(100, 0)
UNRULY = """
import os, signal, pytest

HERE = "level_zero" in os.environ["ONEAPI_DEVICE_SELECTOR"]

def test_first(): pass
def test_crashes(): HERE and os.abort()
def test_hangs():
    assert signal.alarm(1) > 100  # brings the limit forward
    signal.pause()
def test_skips(): HERE and pytest.skip()
def test_fails(): assert not HERE, "wrong here"
def test_races():
    if HERE:
        import dpctl.memory
        queue = dpctl.SyclQueue()
        a, b, c = (dpctl.memory.MemoryUSMDevice(64, queue=queue) for _ in range(3))
        for event in [queue.memcpy_async(b, a, 64), queue.memcpy_async(c, b, 64)]:
            event.wait()
"""


def client_suites(*arguments):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2] / "tools")}
    command = [sys.executable, "-m", "client_suites", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_a_sample_passes_and_is_not_run_twice(tmp_path):
    files = ["dpctl/tests/test_sycl_usm.py", "dpnp/tests/test_copy.py"]
    first = client_suites(*files, "--sample", 25, "--results", tmp_path)
    assert first.returncode == 0, first.stdout + first.stderr
    rows = [line.split() for line in first.stdout.splitlines()[1:]]
    assert len(rows) == 6
    assert all(int(passed) > 0 and failed == "0" for _, _, _, passed, failed, *_ in rows)

    stored = set(tmp_path.iterdir())
    assert client_suites(*files, "--sample", 25, "--results", tmp_path).stdout == first.stdout
    assert set(tmp_path.iterdir()) == stored
    larger = client_suites(*files, "--results", tmp_path, "--report")
    assert (larger.returncode, larger.stdout.count("yet to run")) == (2, 6)
    other = report(Results(tmp_path, "soft:pvc"), {"both": files}, Sample(25, 0))
    assert (other.status, other.text.count("yet to run")) == (2, 2)


def test_a_crash_or_a_hang_loses_no_other_test(tmp_path):
    (tmp_path / "test_unruly.py").write_text(UNRULY)
    (tmp_path / "test_broken.py").write_text("import os; os.abort()")
    files = ["test_broken.py", "test_unruly.py"]
    for stack in ("cpu", "level_zero_v2"):
        Runner(Results(tmp_path), tmp_path, ALL, timeout=300).run(stack, files)

    table = report(Results(tmp_path), {"unruly": files}, ALL)
    _, cpu, _, v2 = (line.split()[2:] for line in table.text.splitlines()[:4])
    assert cpu == ["2/2", "5", "2", "0"]
    assert v2 == ["2/2", "2", "4", "1", "5", "2", "1", "1", "0"]
    assert table.status == 1
    for line in ("test_crashes crashed", "test_fails failed: AssertionError: wrong here"):
        assert f"level_zero_v2: test_unruly.py::{line}" in table.text
    assert "test_hangs" not in table.text  # the CPU does no better
    assert "level_zero_v2: test_unruly.py::test_races: memory.race: " in table.text


def test_a_larger_sample_holds_the_smaller():
    tests = [f"test_a.py::test[{it}]" for it in range(2000)]
    small, large, other = (
        {it for it in tests if it in Sample(*sample)} for sample in [(5, 0), (20, 0), (5, 1)]
    )
    assert 70 < len(small) < 130
    assert small < large
    assert small != other


def test_a_suite_that_the_wheels_lack_is_refused(tmp_path):
    run = client_suites("dpnq", "--results", tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert "no tests in dpnq" in run.stderr
