import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from callproof.cli import main
from callproof.trace import Trace

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def callproof(capsys, monkeypatch):
    """Runs a verb in this process, checks its status and returns what it printed."""
    monkeypatch.setattr("callproof.progress.enabled", False)  # to be restored afterwards

    def callproof(*words, status=0):
        words = [str(it.path if isinstance(it, Trace) else it) for it in words]
        try:
            returned = main(words)
        except SystemExit as refusal:
            returned = refusal.code
        out, err = capsys.readouterr()
        assert returned == status, out + err
        assert "Traceback" not in err
        return out + err

    return callproof


@pytest.fixture(scope="session")
def program(recorded):
    """The trace of one of the programs here, which must succeed."""

    def program(name, adapter="level_zero_v2", **options):
        result = recorded(PROGRAMS / name, adapter=adapter, **options)
        assert result.run.status == 0, result.run.stderr
        return result.trace

    return program


@pytest.fixture(scope="session")
def two_queues(program):
    return program("two_queues.py")


@pytest.fixture(scope="session")
def hanging(tmp_path_factory):
    """Records hang.py, which hangs until the block ends and is then terminated."""

    @contextmanager
    def hanging(*arguments):
        path = tmp_path_factory.mktemp("hang") / "hang.cptrace"
        record = ["record", "--runtime", "2026.2", "--device", "soft", "-o", path, "--"]
        command = [sys.executable, "-m", "callproof", *record, sys.executable, PROGRAMS / "hang.py"]
        with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE) as recorder:
            try:
                assert recorder.stdout.readline() == b"waiting\n"
                deadline = time.monotonic() + 60
                while not arguments and not len(Trace.open(path).unfinished):
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                yield path
            finally:
                recorder.terminate()

    return hanging


@pytest.fixture(scope="session")
def hang(hanging):
    with hanging() as path:
        pass
    return Trace.open(path)
