"""`callproof check`, with the slips that people make on a command line."""

import subprocess
import sys

import pytest


@pytest.fixture
def trace(recorded):
    return recorded(["sh", "-c", "kill -SEGV $$"]).run.trace_path


def test_options_may_come_between_the_arguments(project, trace):
    assert project.callproof("check", trace, "--json", project.write()) == 1
    assert '"name": "fills"' in project.out


def test_checking_entries_loads_neither_the_rules_nor_the_recorder(project, trace):
    script = "import sys; from callproof.cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "check", trace, project.write()]
    words = subprocess.check_output(command, cwd=project.folder, text=True).split()
    assert "callproof.expect.checking" in words
    slow = {"callproof.order", "callproof.stack", "callproof.recorder.recording", "packaging"}
    assert not slow & set(words)


def test_swapped_arguments_are_put_right(project, trace):
    assert project.callproof("check", project.write(), trace) == 2
    assert f"callproof check {trace} EXPECTATION" in project.err


def test_a_report_gets_its_folder(project, trace):
    project.callproof("check", trace, project.write(), "--html", "new/report.html")
    assert "fills" in (project.folder / "new/report.html").read_text()


def test_a_crash_is_mentioned(project, trace):
    project.callproof("check", trace, project.write())
    assert "ended by SIGSEGV" in project.out
