"""The workload inherits what it would without callproof, and ends when its caller is told to."""

import os
import select
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

CALLPROOF = [sys.executable, "-m", "callproof"]
DISPOSITIONS = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]


@contextmanager
def started(command, folder, **environment):
    """Yields the process, and a descriptor of the workload once that has written to `pid`."""
    os.mkfifo(folder / "pid")
    env = os.environ | environment
    with subprocess.Popen(command, cwd=folder, env=env, start_new_session=True) as process:
        try:
            yield process, os.pidfd_open(int((folder / "pid").read_text()))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("ignored", [[], ["PIPE", "CHLD", "INT"], ["XFSZ", "TERM", "HUP"]], ids=str)
def test_dispositions_and_the_mask_are_inherited(record_command, tmp_path, ignored):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for name in ignored:
            signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_IGN)

    recorder = [Path(sys.executable).with_name("callproof"), *record_command(tmp_path / "t")]
    plain, recorded = (
        subprocess.check_output([*it, *DISPOSITIONS], preexec_fn=prepare) for it in ([], recorder)
    )
    assert recorded == plain


def test_a_shell_passes_on_what_it_ignores(record_command, tmp_path):
    recorder = shlex.join([*CALLPROOF, *record_command(tmp_path / "t")])
    show = shlex.join(DISPOSITIONS)
    script = f"trap '' PIPE HUP; {show} > plain; {recorder} {show} > recorded; true"
    subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "recorded").read_text() == (tmp_path / "plain").read_text()


def test_the_workload_gets_no_locale_from_python(record_command, tmp_path):
    env = {name: it for name, it in os.environ.items() if not name.startswith("LC_")}
    command = [*CALLPROOF, *record_command(tmp_path / "t"), "env"]
    seen = subprocess.check_output(command, env=env | {"LANG": "C"}, text=True).splitlines()
    assert [it for it in seen if it.startswith(("LC_", "LANG="))] == ["LANG=C"]


def test_ctrl_c_stops_a_loop_of_recordings(record_command, tmp_path):
    workload = ["sh", "-c", "echo $$ > pid; exec sleep 600"]
    recorder = shlex.join([*CALLPROOF, *record_command("t"), *workload])
    with started(["bash", "-c", f"for i in 1 2; do {recorder}; done"], tmp_path) as (shell, _):
        os.killpg(shell.pid, signal.SIGINT)
        assert shell.wait(60) == -signal.SIGINT
    assert sorted(it.name for it in tmp_path.iterdir()) == ["pid", "t"]


@pytest.mark.parametrize("runner", ["callproof run --runtime", "pytest --callproof-runtime"])
def test_sigterm_to_the_runner_ends_the_workload(tmp_path, runner):
    (tmp_path / "hang.expect.yaml").write_text(
        "workload: {run: [sh, -c, 'setsid env -i sleep 600 & echo $! > pid; wait']}\n"
        "expect: [{never: zeInit}]\n"
    )
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", *runner.split(), "2026.2", "hang.expect.yaml"]
    with started(command, tmp_path, TMPDIR=str(scratch)) as (process, workload):
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        assert select.select([workload], [], [], 60)[0]
    if runner.startswith("callproof"):
        assert not any(scratch.iterdir())
