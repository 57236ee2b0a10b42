"""What the machine does to a verb ends in a cause and a remedy, and never in status 0 or 1."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from callproof import report
from callproof.errors import CallproofError
from callproof.stack import tiny_workload

CHECK = "callproof check $TRACE --rules lifetimes"
SOFT = "--runtime 2026.2 --device soft"


@pytest.fixture
def shell(two_queues, tmp_path):
    def shell(line, **options):
        script = f'callproof() {{ {shlex.quote(sys.executable)} -m callproof "$@"; }}; {line}'
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        env = os.environ | {"TRACE": str(two_queues.path)}
        return subprocess.run(["sh", "-c", script], cwd=tmp_path, env=env, text=True, **options)

    return shell


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{CHECK} >&-", "standard output: it is closed"),
        ("callproof --help >&-", "standard output: it is closed"),
        ("callproof show $TRACE >/dev/full", "standard output: No space left"),
        ("callproof runtimes >/dev/full", "standard output: No space left"),
        (f'rmdir "$PWD"; {CHECK} --html page.html', "the current folder has been deleted"),
        ('rmdir "$PWD"; callproof export $TRACE -o t.json', "the current folder has been deleted"),
        (
            f'rmdir "$PWD"; callproof run {SOFT} --keep traces',
            "the current folder has been deleted",
        ),
        ('rmdir "$PWD"; callproof doctor', "the current folder has been deleted"),
        (f"ulimit -v 40000; {CHECK}", "not enough memory"),  # numpy cannot be mapped
        (f"ulimit -v 80000; {CHECK}", "not enough memory"),  # its OpenBLAS would exit with 1
    ],
)
def test_the_cause_and_the_remedy_are_all_that_is_said(line, cause, shell):
    result = shell(line)
    said, remedy = result.stderr.splitlines()
    assert (result.returncode, cause in said, remedy.startswith("  ")) == (2, True, True), said


def test_a_verdict_that_nobody_reads_is_none(shell):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        result = shell(CHECK, stdout=pipe)
    assert result.returncode == 141
    assert result.stderr.startswith("callproof: the pipe was closed")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_an_error_keeps_its_status_without_standard_error(redirection, shell):
    result = shell(f"callproof show absent.cptrace {redirection}")
    assert (result.returncode, result.stdout) == (2, "")


def test_a_verb_that_prints_nothing_needs_no_standard_output(shell, tmp_path):
    assert shell("callproof export $TRACE -o t.json >&-").returncode == 0
    assert json.loads((tmp_path / "t.json").read_text())


def test_memory_that_runs_out_during_the_work(callproof, two_queues, monkeypatch):
    monkeypatch.setattr(report, "select_calls", lambda *_: bytes(1 << 60))
    assert "not enough memory" in callproof("show", two_queues, status=2)


def test_a_workload_that_fails_in_little_memory_decides_nothing(shell, tmp_path):
    workload = {"run": ["python", tiny_workload.__file__, "kernel"]}
    (tmp_path / "a.expect.yaml").write_text(json.dumps({"workload": workload, "rules": "all"}))
    result = shell(f"ulimit -v 250000; callproof run a.expect.yaml {SOFT} --keep .")
    assert result.returncode == 2, result.stdout + result.stderr
    assert "Raise `ulimit -v`" in result.stdout


def test_a_report_whose_folder_goes_meanwhile_is_not_taken_for_written(tmp_path):
    def write(page: Path):
        with report.created(page):
            page.unlink()
            page.parent.rmdir()

    with pytest.raises(CallproofError, match=r"cannot write .*page\.html"):
        write(tmp_path / "reports/page.html")
