"""The tests end, and say what they left out, on a machine that is not set up for them."""

import signal
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def project(pytester, monkeypatch):
    """An empty project with the conftest.py of this one, less its downloads."""
    pytester.makeconftest((ROOT / "conftest.py").read_text() + "\nRELEASES[:] = []\n")
    monkeypatch.delenv("CI", raising=False)
    return pytester


def test_a_missing_package_is_a_named_skip_and_in_ci_a_failure(project, monkeypatch):
    project.makepyfile(test_a="def test_ranks(needs): needs('mpich')")
    monkeypatch.setenv("PATH", str(project.path))
    result = project.runpytest_subprocess()
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["*missing Debian 12 package*", "mpich: test_a.py::test_ranks"])
    monkeypatch.setenv("CI", "true")
    project.runpytest_subprocess().assert_outcomes(failed=1)


def test_children_can_be_interrupted_when_pytest_runs_in_the_background(project):
    project.makepyfile(f"""
        import subprocess

        def test_interrupt():
            assert subprocess.run(["sh", "-c", "kill -INT $$"]).returncode == {-signal.SIGINT}
    """)
    project.run("sh", "-c", '"$0" -m pytest & wait', sys.executable).assert_outcomes(passed=1)


def test_this_test_has_a_time_limit():
    assert signal.getitimer(signal.ITIMER_REAL)[0] > 0
