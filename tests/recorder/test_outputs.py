"""A recording destroys nothing but an earlier trace, and nothing that it leaves is in its way."""

import shutil

import pytest

from callproof.errors import CallproofError
from callproof.recorder import record
from callproof.stack import Request, resolve
from callproof.trace import Trace


@pytest.fixture(scope="module")
def stack():
    return resolve(Request("2026.2", "soft"))


@pytest.mark.parametrize(
    "words", [["--", "./absent"], ["--runtime", "/absent", "--", "true"]], ids=["program", "stack"]
)
def test_an_old_trace_does_not_pass_for_one_that_could_not_start(cli, stack, tmp_path, words):
    old = record(["true"], tmp_path / "t", stack=stack).trace_path.read_bytes()
    result = cli("record", "--device", "system", "-o", "t", *words, cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.count("The earlier trace is now t.superseded") == 1
    assert {it.name: it.read_bytes() for it in tmp_path.iterdir()} == {"t.superseded": old}

    record(["true"], tmp_path / "t", stack=stack)
    assert [it.name for it in tmp_path.iterdir()] == ["t"]


@pytest.mark.parametrize("name", ["app.py", "app.py.spool/notes.txt"])
def test_what_is_no_trace_is_not_overwritten(stack, tmp_path, name):
    (precious := tmp_path / name).parent.mkdir(exist_ok=True)
    precious.write_text("print()")
    with pytest.raises(CallproofError, match=r"not a callproof trace|in the way"):
        record(["true"], tmp_path / "app.py", stack=stack)
    assert precious.read_text() == "print()"


def test_an_empty_file_is_overwritten(stack, tmp_path):
    (tmp_path / "t").touch()
    assert Trace.open(record(["true"], tmp_path / "t", stack=stack).trace_path).info.status == 0


@pytest.mark.parametrize("lost", ["manifest.json", "run-*", "run-*/plan"])
def test_half_a_spool_does_not_block_the_next_recording(stack, tmp_path, lost):
    script = f"cp -r t.spool copy && rm -r copy/{lost}"
    assert record(["sh", "-c", script], tmp_path / "t", stack=stack, cwd=tmp_path).status == 0
    shutil.move(tmp_path / "copy", tmp_path / "t.spool")
    assert record(["true"], tmp_path / "t", stack=stack).warnings == ()
    assert [it.name for it in tmp_path.iterdir()] == ["t"]


def test_an_output_folder_that_is_deleted_meanwhile(stack, tmp_path):
    with pytest.raises(CallproofError, match="was removed or damaged while the workload ran"):
        record(["rm", "-r", str(tmp_path / "out")], tmp_path / "out/t", stack=stack)
