"""An option is declared once, and means the same to the command, pytest and Python."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

import callproof
from callproof.options import RecordOptions, Request, flags
from callproof.trace import Ending, RunInfo, Trace, container
from callproof.trace.contents import from_json

FORMAT_1 = Path(__file__).parents[1] / "trace/formats/1.cptrace"


def test_python_takes_the_options_of_record_and_no_others():
    assert inspect.signature(callproof.record).parameters.keys() >= flags("record").keys()
    for name in ("devcie", "mutate"):
        with pytest.raises(TypeError, match=name):
            callproof.record("true", **{name: "soft"})


def test_pytest_takes_the_options_of_run(pytestconfig):
    assert vars(pytestconfig.option).keys() >= {f"callproof_{name}" for name in flags("run")}


def test_text_means_the_same_as_a_value():
    text = RecordOptions(timeout="1.5", only=["ur,ze", "cl"], max_size="2K", ur_header="a.h")
    assert text == RecordOptions(1.5, ("ur", "ze", "cl"), max_size=2048, ur_header=Path("a.h"))
    device = Request(device="intel-sim:/a:b").device
    assert (device.kind, device.detail) == ("intel-sim", "/a:b")


@pytest.mark.parametrize(
    ("flag", "remedy"),
    [("--timeout=0", "positive number"), ("--timeout=x", "seconds"), ("--max-size=big", "500M")],
)
def test_a_bad_value_is_refused_before_anything_starts(project, flag, remedy):
    assert project.callproof("record", "-o", "t", "--device=system", flag, "touch", "ran") == 2
    assert remedy in project.err
    assert not Path("ran").exists()


@pytest.mark.parametrize("other", ["--against=saved", "--update-baselines"])
def test_modes_that_exclude_one_another_are_refused(project, other):
    project.write()
    project.run("--mutate", other)
    assert (project.status, project.starts()) == (2, 0)
    assert "exclude one another" in project.err


def test_declaring_the_options_loads_nothing_heavy():
    script = "import sys, callproof.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "callproof.stack", "callproof.api"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("script", "ending", "signal"),
    [
        ("exit 0", Ending.EXITED, None),
        ("exit 124", Ending.EXITED, None),
        ("exit 255", Ending.EXITED, None),
        ("kill -TERM $$", Ending.SIGNALLED, 15),
        ("kill -40 $$", Ending.SIGNALLED, 40),
        ("sleep 60", Ending.TIMED_OUT, None),
    ],
)
def test_a_trace_says_how_its_run_ended(recorded, script, ending, signal):
    timeout = 0.1 if ending is Ending.TIMED_OUT else 60
    info = recorded(["sh", "-c", script], timeout=timeout).trace.info
    assert (info.ending, info.signal) == (ending, signal)


def stored_run():
    with FORMAT_1.open("rb") as file:
        container.read_version(file)
        return container.read_index(file, FORMAT_1.stat().st_size)["run"]


def test_a_run_is_stored_as_format_1_stored_it():
    run = Trace.open(FORMAT_1).info.as_json()
    assert run["stack"].pop("loaded_drivers") == {}
    assert run["stack"].pop("keeps_addresses") is False
    assert (run.pop("rank"), run.pop("hosts"), run.pop("device_times")) == (None, 1, False)
    assert run.pop("inject") == ()
    assert json.dumps(run) == json.dumps(stored_run())


@pytest.mark.parametrize(
    "damage",
    [{"only": "ur"}, {"status": "0"}, {"stack": {}}, {"stack": {"device": "soft", "loader": "1"}}],
)
def test_a_stored_run_of_the_wrong_shape_is_refused(damage):
    with pytest.raises(TypeError):
        from_json(RunInfo, stored_run() | damage)
