"""A sweep fails each site, and tells the ways in which a run can take that apart."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from callproof import CallproofError, Trace, sweep
from callproof.api import load
from callproof.api.semantics.results import plausible_errors

TESTS = Path(__file__).parents[1]
FILL, NO_MEMORY = "zeCommandListAppendMemoryFill", "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"
STACK = {"runtime": "2026.2", "device": "soft"}
FILLS = {**STACK, "only": FILL, "result": "OUT_OF_DEVICE_MEMORY"}
OUTCOMES = {
    "varies": ("handled", "handled"),
    "aborts": ("handled", "handled"),
    "admits": ("handled", "handled"),
    "loops": ("handled", "handled"),
    "blunders": ("handled", "handled"),
    "stumbles": ("violated", "violated"),
    "crashes": ("crashed", "crashed"),
    "corrupts": ("crashed", "crashed"),
    "ignores": ("wrong-output", "wrong-output"),
}
"""For each manner of the program, when its fill fails once and for good."""


@pytest.fixture(scope="module")
def manners(compiled):
    return compiled(TESTS / "explore/programs/manners.c", "-lze_loader", "-g")


@pytest.fixture(scope="module")
def swept(manners, cli, tmp_path_factory):
    options = [f"--{name}={it}" for name, it in FILLS.items()]
    keep = tmp_path_factory.mktemp("kept")
    done = cli("sweep", *options, "--keep", keep, "--json", "--", manners, *OUTCOMES)
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)


def of_manner(swept, manner):
    return [it for it in swept["sites"] if manner in (f["function"] for f in it["backtrace"])]


@pytest.mark.xdist_group("swept")
class TestEachManner:
    @pytest.mark.parametrize("manner", OUTCOMES)
    def test_outcome(self, swept, manner):
        assert tuple(it["outcome"] for it in of_manner(swept, manner)) == OUTCOMES[manner]

    def test_a_loop_is_one_site_that_fails_once_and_for_good(self, swept):
        once = f"{FILL}:error={NO_MEMORY}:when=4"
        assert [it["inject"] for it in of_manner(swept, "loops")] == [once, f"{once}+"]
        assert {(it["function"], it["inside"]) for it in swept["sites"]} == {(FILL, None)}

    def test_only_the_error_that_the_clean_run_lacks_is_blamed(self, swept):
        [finding] = of_manner(swept, "stumbles")[0]["findings"]
        assert (finding["check"], finding["layer"]) == ("events.never-signalled", "program")
        assert finding["sites"][0]["function"] == "stumbles"
        assert of_manner(swept, "ignores")[0]["findings"] == []

    def test_like_outcomes_are_one_fault_with_one_trace(self, swept):
        faults = [it for it in swept["sites"] if it["fault"]]
        kept = [it["trace"] for it in faults if it["trace"]]
        assert (len(faults), len({it["fault"] for it in faults}), len(kept)) == (8, 4, 4)
        assert sorted(Path(kept[0]).parent.iterdir()) == sorted(map(Path, kept))

    def test_a_run_that_cannot_differ_is_not_made(self, swept):
        assert swept["runs"] == len(OUTCOMES) + 2  # two manners fill again after the failure

    def test_the_command_repeats_it(self, swept, tmp_path):
        words = shlex.split(of_manner(swept, "crashes")[0]["repeat"])
        done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True)
        assert done.returncode == Trace.open(tmp_path / "failure.cptrace").status == 139


def test_a_hang_is_reported_with_where_it_is(manners, tmp_path):
    found = sweep([manners, "hangs"], **FILLS, keep=tmp_path, env={"A": "b c"}, cwd=tmp_path)
    assert (bool(found), [it.outcome for it in found.sites]) == (False, ["hung", "hung"])
    text = repr(found)
    assert text.startswith(f"HUNG when {FILL} fails\n")
    assert "it hangs in zeEventHostSynchronize" in text
    assert f"repeat: cd {tmp_path} && env 'A=b c' callproof record " in text
    assert text.count(" --timeout ") == 1
    assert text.endswith("1 site, 2 injections in 1 run: 2 hung")


def test_a_failure_that_ur_hides_is_absorbed_unless_it_does_harm(compiled, tmp_path):
    program = compiled(TESTS / "clients/programs/ur_fill.c", "-lur_loader")
    chosen = {"only": ["urEnqueueUSMFill", "zeCommandListDestroy"], "skip": "*Capture*"}
    found = sweep(program, **STACK, adapter="level_zero_v2", result="DEVICE_LOST", **chosen)
    assert found, found
    assert {(it.function, it.inside, it.outcome) for it in found.sites} == {
        (FILL, "urEnqueueUSMFill", "handled"),
        ("zeCommandListDestroy", "urContextRelease", "absorbed"),
    }


def test_the_fixture_fails_on_a_fault_alone(callproof, manners):
    assert callproof.sweep(manners, "retries", **FILLS).runs == 2
    with pytest.raises(pytest.fail.Exception, match="`sum 0`, not `sum 1`"):
        callproof.sweep(manners, "ignores", **FILLS)


def test_what_was_not_tried_cannot_pass(manners, tmp_path):
    late = sweep([manners, "exits"], **FILLS, seconds=0.001, timeout=300)
    assert (late.status, late.runs, "2 of 2 failures untried" in repr(late)) == (2, 0, True)
    elsewhere = sweep([manners, "tires"], **FILLS, cwd=tmp_path)
    assert (elsewhere.status, {it.outcome for it in elsewhere.sites}) == (2, {"not-reached"})


@pytest.mark.parametrize(
    ("command", "options", "told"),
    [
        ("sh -c 'echo no GPU >&2; exit 3'", {}, r"any injection \(exit status 3\): no GPU"),
        ("true", {}, "no call of Level Zero or OpenCL"),
        ("sleep 600", {"timeout": 0.1}, "did not end within 0.1 s"),
        ("false", {"result": "OUT_OF_LUCK"}, "has the error 'OUT_OF_LUCK'"),
        ("false", {"jobs": "0"}, "not a whole number from 1"),
    ],
)
def test_what_cannot_be_swept_is_refused(command, options, told, tmp_path):
    with pytest.raises(CallproofError, match=told):
        sweep(command, **STACK, cwd=tmp_path, **options)


def test_a_program_that_cannot_run_twice_is_refused(manners, tmp_path):
    with pytest.raises(CallproofError, match="give --jobs 1"):
        sweep(["sh", "-c", f"mkdir once && {manners}"], **STACK, cwd=tmp_path)


def test_the_errors_are_those_of_each_specification():
    def errors(api, name):
        return plausible_errors(load(api), load(api).functions[name])

    assert errors("ze", "zeMemAllocDevice")[0] == NO_MEMORY
    assert "ZE_RESULT_ERROR_DEVICE_LOST" in errors("ze", "zeEventHostSynchronize")
    assert errors("cl", "clGetPlatformIDs") == ("CL_OUT_OF_HOST_MEMORY",)
    assert "CL_MEM_OBJECT_ALLOCATION_FAILURE" in errors("cl", "clCreateBuffer")
    assert errors("cl", "clSVMAlloc") == errors("cl", "clUnloadPlatformCompiler") == ()
    for api in map(load, ("ze", "cl")):
        used = {it for name in api.functions for it in errors(api.name, name)}
        assert used <= api.types[api.status].values.keys()


@pytest.mark.extended
@pytest.mark.parametrize(
    ("defect", "adapter", "inside", "outcome", "layer"),
    [
        ("failed_queue", "v1", "urEnqueueUSMFill", "crashed", "adapter"),
        ("failed_wait", "v1", "urQueueFinish", "hung", None),
        ("failed_kernel_query", "v2", "urKernelCreate", "wrong-output", "adapter"),
        ("failed_poll", "v2", "urEventGetInfo", "violated", "adapter"),
    ],
)
def test_it_finds_the_adapters_defects(defect, adapter, inside, outcome, layer, tmp_path):
    command = ["python", TESTS.parent / f"expectations/defects/{defect}.py"]
    found = sweep(command, **STACK, adapter=f"level_zero_{adapter}", only=inside, keep=tmp_path)
    assert (outcome, layer) in {(it.outcome, it.layer) for it in found.sites}, found
