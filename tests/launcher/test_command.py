"""`callproof run -- CMD`."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from callproof import progress
from callproof.cli import main

STACK = ["--runtime=2026.2", "--device=soft", "--keep=kept"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """In this process, for speed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "enabled", False)

    def run(*args):
        status = main(["run", *STACK, *map(str, args)])
        out, err = capfd.readouterr()
        assert "Traceback" not in err, err
        return SimpleNamespace(status=status, out=out, err=err, kept=list(Path().glob("kept/*")))

    return run


def test_input_and_output_pass_through(cli, fill, tmp_path):
    done = cli("run", *STACK, "--quiet", "--", fill, input="7", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "read 7\n", "done\n")
    assert not list(tmp_path.glob("kept/*"))


def test_without_a_file_all_rules_apply_and_a_finding_ends_at_its_line(run, fill):
    done = run("--quiet", "--html=report.html", "--", fill, "race")
    assert done.status == 1
    assert done.out.startswith("read ")
    assert done.out.count("\n") == 1
    assert "FAILED memory" in done.err
    assert f"trace: {done.kept[0].absolute()}" in done.err
    assert "urEnqueueUSMMemcpy" in Path("report.html").read_text()


def test_a_program_that_fails_fails_it(run, fill, fill_source):
    done = run(fill_source, "--", fill, 3)
    assert done.status == 1
    assert "ended with status 3" in done.err
    assert "PASSED the fill is finished before the copy" in done.err


def test_comments_are_checked_and_json_has_standard_output_to_itself(run, fill, fill_source):
    done = run(fill_source, "--rules=events", "--json", "--", fill, "race")
    report = json.loads(done.out)
    assert (done.status, "read " in done.err) == (1, True)
    assert [it["status"] for it in report["checks"]] == ["failed", "passed"]
    [finding] = report["findings"]
    path, line, column = finding["source"].rsplit(":", 2)
    text = Path(path).read_text().split("\n")[int(line) - 1]
    assert text[int(column) - 1 :] == "urEnqueueUSMMemcpy"


def test_an_expectation_from_standard_input(cli, fill, tmp_path):
    done = cli("run", *STACK, "-", "--", fill, input="never: urEnqueueUSMFill", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "read 42\n")
    assert "<stdin>:1:8" in done.stderr


def test_it_runs_once_for_all_files_and_says_what_it_passes_over(run, fill):
    Path("a.yaml").write_text("{workload: {run: 'false'}, expect: {sequence: urEnqueueUSMFill}}")
    Path("b.yaml").write_text("{requires: {adapter: opencl}, expect: {never: urEnqueueUSMFill}}")
    done = run("a.yaml", "b.yaml", "--mutate", "--", fill)
    assert (done.status, done.out) == (0, "read 42\n")
    for text in ("broken by", "a command is given: `workload`", "1 passed, 1 skipped"):
        assert text in done.err


@pytest.mark.parametrize(
    ("args", "status", "told"),
    [
        (["--", "true"], 2, "the trace holds no calls"),
        (["--allow-empty", "--", "true"], 0, "the command made no calls"),
        (["--allow-empty", "--", "false"], 1, "status 1"),
        (["--allow-empty", "a.yaml", "--", "true"], 1, "no calls at all"),
        (["--", "sh", "-c", "kill -TERM $$"], 1, "SIGTERM"),
        (["--timeout=0.1", "--", "sleep", "60"], 1, "did not end within 0.1 s"),
        (["--", "sh", "-c", "exit 77"], 77, "SKIPPED"),
        (["--fail-on-skip", "--", "sh", "-c", "exit 77"], 1, "--fail-on-skip"),
        (["--", "./absent"], 2, "cannot start ./absent"),
    ],
)
def test_exit_status(run, args, status, told):
    Path("a.yaml").write_text("expect: {never: urQueueFinish}")
    done = run(*args)
    assert (done.status, done.out) == (status, "")
    assert told in done.err


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["--rules=event"], "Did you mean events?"),
        (["--rules=events", "--error=lifetimes"], "not among the rules"),
        (["--against=saved"], "not for a command"),
        (["plain.cpp"], "plain.cpp has no CALLPROOF comments"),
    ],
)
def test_a_mistake_is_told_before_the_command_starts(run, args, told):
    Path("plain.cpp").write_text("int main() {}")
    done = run(*args, "--", "touch", "ran")
    assert (done.status, Path("ran").exists()) == (2, False)
    assert told in done.err


def test_only_what_follows_the_dashes_is_the_command(run, fill):
    assert "Give a command after `--`" in run(fill, "race").err
    assert "Give a command after `--`" in run("sh", "script.sh").err
    assert run("--allow-empty", "--", "echo", "--json", "--", "-q").out == "--json -- -q\n"
    assert "there is no command" in run("--").err
    assert "--quiet is for a command" in run("--quiet").err


def test_each_runtime_reads_all_of_an_input_file(run):
    Path("input").write_text("text\n")
    saved = os.dup(0)
    with Path("input").open() as file:
        os.dup2(file.fileno(), 0)
    try:
        assert run("--runtime=2026.0", "--allow-empty", "--", "cat").out == "text\ntext\n"
    finally:
        os.dup2(saved, 0)
        os.close(saved)


def test_rules_are_added_to_a_files_own_workload(run, fill):
    workload = {"run": [str(fill), "race"]}
    Path("a.yaml").write_text(json.dumps({"workload": workload, "rules": "events"}))
    done = run("--rules=memory", "--", "a.yaml")  # as in 0.1.0, this `--` only ends the options
    assert (done.status, "FAILED memory" in done.out) == (1, True)
