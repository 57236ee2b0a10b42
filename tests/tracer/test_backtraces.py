"""Each call has the backtrace of the place that made it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from callproof.symbols import NOT_RECORDED, adapter_frame
from callproof.trace import Trace, container

PROGRAMS = Path(__file__).with_name("programs")
SOURCE = PROGRAMS / "stacks.c"
FLAGS = "-g", "-O2", "-fomit-frame-pointer", "-lze_loader"
PYTHONS = [sys.executable, *filter(None, os.environ.get("CALLPROOF_TEST_PYTHONS", "").split(":"))]


@pytest.fixture(scope="module")
def stacks(compiled):
    return compiled(SOURCE, *FLAGS)


@pytest.fixture(scope="module")
def plugins(compiled):
    return {it: compiled(SOURCE, *FLAGS, "-shared", "-fPIC", f"-DPLUGIN={it}") for it in "ab"}


def frees(trace):
    return [trace[it] for it in trace.named("zeMemFree")]


def own_functions(call):
    return [it.function for it in call.backtrace if it.file == str(SOURCE)]


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-O0")])
def test_frames_without_frame_pointers(recorded, compiled, flags):
    calls = frees(recorded([compiled(SOURCE, *FLAGS, *flags), "plain"]).trace)
    expected = [["leaf", "main"], ["leaf", "realigned", "main"], ["leaf"]]
    assert list(map(own_functions, calls)) == expected
    for call in calls:
        assert (call.site.file, call.site.line) == (str(SOURCE), call.args["ptr"])
        assert call.backtrace[-1].function == "_start"


def test_a_stack_that_cannot_be_read_is_cut_short_and_marked(recorded, stacks):
    done = recorded([stacks, "unreadable"])
    assert done.run.status == 0
    calls = frees(done.trace)
    assert [len(it.backtrace) for it in calls] == [3, 3, 3, 3, 257]
    assert {(it.site.function, it.backtrace[-1]) for it in calls} == {("leaf", NOT_RECORDED)}


def test_each_distinct_backtrace_is_stored_once(recorded, stacks):
    trace = recorded([stacks, "threads"]).trace
    depths = [own_functions(it).count("recurse") for it in frees(trace)]
    assert sorted(depths) == [it for it in range(1, 11) for _ in range(400)]
    with trace.path.open("rb") as file:
        container.read_version(file)
        rows = container.read_index(file, 1 << 20)["side_tables"]["backtraces"]
    assert sum(length for _, _, length in rows) < 1000


def test_too_many_backtraces_cost_no_call(recorded, stacks):
    trace = recorded([stacks, "many", 1000], max_size=1 << 20).trace
    found = [it.backtrace for it in frees(trace)]
    assert (len(found), trace.warnings, found[-1]) == (1000, [], ())
    assert len(set(found[:200])) == 200


def test_fork_and_kill(recorded, stacks):
    done = recorded([stacks, "fork"])
    assert done.run.status == 137
    calls = [(it.process, *own_functions(it)) for it in frees(done.trace)]
    after_fork = [(process, name, "main") for process in (1, 0) for name in ("leaf", "killed")]
    assert calls == [(0, "leaf", "main"), *after_fork]


def test_another_library_at_the_same_address(recorded, stacks, plugins):
    words = [word for name in "abab" for word in (os.path.relpath(plugins[name]), name)]
    done = recorded([stacks, "plugins", *words])
    assert len(set(done.run.stdout.split())) == 1
    sites = [(it.site.function, it.site.module) for it in frees(done.trace)]
    assert sites == [(name, str(plugins[name])) for name in "abab"]


def test_a_library_that_was_rebuilt_meanwhile_gets_no_wrong_names(
    recorded, stacks, plugins, tmp_path
):
    path = shutil.copy(plugins["a"], tmp_path)
    script = '"$0" plugins "$1" a && cp "$2" "$1"'
    [call] = frees(recorded(["sh", "-c", script, stacks, path, plugins["b"]]).trace)
    assert (call.site.function, call.site.module) == ("", path)
    assert own_functions(call) == ["plugin", "main"]


def test_the_trace_needs_the_program_no_more(recorded, stacks, tmp_path):
    program = Path(shutil.copy(stacks, tmp_path))
    path = recorded([program, "plain"], anonymous=True).trace.path
    program.unlink()
    calls = frees(Trace.open(path))
    assert calls[0].site[:4] == ("leaf", "stacks.c", calls[0].args["ptr"], "stacks")
    assert "/" not in repr([it.backtrace for it in calls])


def test_they_can_be_left_out(recorded, stacks):
    plain, bare = (recorded([stacks, "plain"], no_backtraces=it).trace for it in (False, True))
    assert {it.backtrace for it in bare} == {()}
    assert [len(it.raw[0]) for it in bare] == [len(it.raw[0]) for it in plain]


def test_a_driver_call_leads_through_the_adapter_to_the_program(recorded):
    script = PROGRAMS / "witnessed.py"
    trace = recorded(script, adapter="level_zero_v2").trace
    call = trace[trace.named("zeCommandListHostSynchronize")[0]]
    outer = trace[call.parent].backtrace
    assert (outer[0].function, call.site.file) == ("urEnqueueUSMMemcpy", str(script))
    assert call.backtrace[-len(outer) :] == outer
    assert adapter_frame(call.backtrace).function.endswith("::appendUSMMemcpy")


def test_a_query_has_none_but_the_work_inside_it_has(recorded, compiled):
    trace = recorded([compiled(PROGRAMS / "linked_ur.c", "-lur_loader")]).trace
    call = trace[trace.named("zeInitDrivers", "zeInit")[0]]
    assert (trace[call.parent].name, trace[call.parent].backtrace) == ("urAdapterGet", ())
    assert call.site.function == "main"


@pytest.mark.parametrize("python", PYTHONS)
def test_pythons_frames_are_those_that_python_sees(recorded, python):
    done = recorded([python, PROGRAMS / "python_frames.py"])
    assert done.run.status == 0, done.run.stderr
    calls = [it for it in frees(done.trace) if it.args["ptr"]]
    found = [[list(it[:3]) for it in call.backtrace if not it.module][1:] for call in calls]
    assert found == json.loads(done.run.stdout)
    places = [it.module.rpartition("/")[2][:5] or it.function for it in calls[1].backtrace]
    assert places.index("compare") < places.index("libc.") < places.index("<module>")
