import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from callproof._native import installed
from callproof.stack import Runtimes, cache_folder

FILL = Path(__file__).parents[1] / "suite/programs/fill.py"
STACK = ["--callproof-runtime=2026.2", "--callproof-device=soft"]
WORKLOAD = "workload: {run: [python, fill.py]}\n"
PASSES = "expect: [{name: one, never: urQueueFlush}, {name: two, never: urEventWait}]\n"
FAILS = "expect: [{name: no fill, never: urEnqueueUSMFill}]\n"
SKIPPED = f"{WORKLOAD}{PASSES}requires: {{runtime: '<2026'}}"


@pytest.fixture
def project(pytester, monkeypatch, real_cache):
    monkeypatch.setenv("CALLPROOF_CACHE", real_cache)
    monkeypatch.setenv("LOG", str(pytester.path / "log"))
    shutil.copy(FILL, pytester.path)
    return pytester


@pytest.fixture(scope="session")
def real_cache():
    """pytester moves HOME, and with it the cache."""
    return str(cache_folder())


def write(project, **files):
    for name, text in files.items():
        (project.path / f"{name}.expect.yaml").write_text(text)


def starts(project):
    log = project.path / "log"
    return log.read_text().splitlines() if log.exists() else []


def test_an_item_for_each_entry_and_variant_and_a_run_for_each_variant(project):
    matrix = "matrix: {adapter: [level_zero_v1, level_zero_v2]}"
    (project.path / "a.expect.yml").write_text(WORKLOAD + PASSES + matrix)
    project.makeini("[pytest]\ncallproof_runtime = 2026.2\ncallproof_device = soft")
    result = project.runpytest("-v")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(
        ["*::two?level_zero_v1? PASSED*", "callproof ran on device soft (sim*"]
    )
    assert len(starts(project)) == 2


def test_junit_has_findings_and_versions_and_only_a_failure_keeps_its_trace(project):
    write(project, a=WORKLOAD + FAILS, b=WORKLOAD + PASSES)
    result = project.runpytest(*STACK, "--junitxml=j.xml", "--callproof-keep=kept")
    result.assert_outcomes(failed=1, passed=2)
    [trace] = project.path.glob("kept/*")
    result.stdout.fnmatch_lines(["*a.expect.yaml:2:*", f"trace kept: {trace}"])
    case = ElementTree.parse(project.path / "j.xml").find(".//testcase[@name='no fill']")
    properties = {it.get("name"): it.get("value") for it in case.iter("property")}
    assert properties["callproof.runtime"].startswith("2026.2")
    assert properties["callproof.finding"].startswith("error: no fill")
    assert properties["callproof.trace"] == str(trace)
    assert "urEnqueueUSMFill" in case.find("failure").text


def test_a_failed_workload_fails_its_entries_and_a_known_failure_is_an_xfail(project):
    known = "expect: [{name: x, never: urEnqueueUSMFill, known_failure: {reason: a defect}}]"
    write(
        project, a="workload: {run: [python, fill.py], stdout: '41'}\n" + PASSES, b=WORKLOAD + known
    )
    project.runpytest(*STACK).assert_outcomes(failed=2, xfailed=1)


def test_lost_calls_fail_a_file_and_the_fixture(project):
    unrecorded = "workload: {run: [env, UR_ENABLE_LAYERS=, python, fill.py]}\n"
    write(project, a=unrecorded + "expect: [{name: x, never: zeFenceCreate}]")
    write(project, b=unrecorded + "expect: [{never: zeInit, requires: {device: system}}]")
    project.makepyfile("def test_it(callproof): callproof.record('python fill.py', max_size=4096)")
    result = project.runpytest(*STACK)
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*complete trace*reported no calls*", "*complete trace*a gap*"])


def test_a_run_that_checked_nothing_fails(project):
    write(project, a=SKIPPED)
    result = project.runpytest(*STACK, "-rs")
    result.assert_outcomes(skipped=2)
    result.stdout.fnmatch_lines(
        ["*nothing was checked*", "SKIPPED*a.expect.yaml:2: needs runtime*"]
    )
    assert result.ret == 1


def test_an_option_makes_a_skip_fail(project):
    write(project, a=SKIPPED, b=WORKLOAD + PASSES)
    assert project.runpytest(*STACK).ret == 0
    result = project.runpytest(*STACK, "--callproof-fail-on-skip", "a.expect.yaml")
    result.assert_outcomes(failed=2)


def test_a_mistake_in_one_file_keeps_all_from_running(project):
    write(project, a=WORKLOAD + PASSES, b=WORKLOAD + "expect: [{name: x, never: urQueueFlus}]")
    for options in ([], ["-n1"]):
        result = project.runpytest(*STACK, *options)
        result.stdout.fnmatch_lines(["*b.expect.yaml:2:*urQueueFlush*"])
        assert result.ret != 0
    assert starts(project) == []


def test_a_hang_fails_the_fixture_with_its_line(project):
    project.makepyfile(
        """
        def test_it(callproof):
            callproof.record(["python", "-c", "import time\\ntime.sleep(600)"], timeout=2)
        """
    )
    result = project.runpytest(*STACK)
    result.stdout.fnmatch_lines(["*did not end within 2 s", "*thread *, at <string>:2 in <module>"])


def test_the_fixture_records_commands_and_functions(project):
    project.makepyfile(
        """
        import pytest

        def fill(size):
            from callproof.api.kit import UrDevice, ur
            with UrDevice() as device:
                queue = device.queue()
                device.fill(queue, device.host_array(size), 1)
                ur.urQueueFinish(queue)

        def test_functions(callproof):
            size = 8
            def inner():
                assert size == 8
                fill(size)
            trace = callproof.record(fill, 8)
            assert trace.calls("urEnqueueUSMFill")[0].args["size"] == 32
            callproof.assert_same(trace, callproof.record(inner))

        def test_violation(callproof):
            trace = callproof.record("python fill.py", adapter="level_zero_v1")
            callproof.check(trace, {"name": "holds", "never": "urQueueFlush"}, rules="events")
            callproof.check(trace, {"name": "no fill", "never": "urEnqueueUSMFill"})

        def test_exception(callproof):
            callproof.record(["false"], exit=1)
            callproof.record(lambda: 1 / 0)

        def test_unpicklable(callproof):
            callproof.record(fill, lambda: 0)
        """
    )
    result = project.runpytest(*STACK, "--callproof-keep=kept")
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines(
        [
            "*FAILED no fill*",
            "trace kept: *test_violation*",
            "*ended with status 1, not 0",
            "ZeroDivisionError*",
            "*must be picklable*",
        ]
    )
    assert not list(project.path.glob("kept/test_functions*"))


def test_workers_get_a_gpu_each_and_loadgroup_runs_a_workload_once(project, monkeypatch):
    monkeypatch.setenv("ZE_ENABLE_ALT_DRIVERS", str(installed("lib/libcallproof_device.so")))
    monkeypatch.setenv("CALLPROOF_DEVICE_OPENCL", "libintelocl.so")
    monkeypatch.setenv("CALLPROOF_DEVICE_COUNT", "4")
    monkeypatch.setenv("ZE_AFFINITY_MASK", "1,3")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Runtimes().loader()), prepend=os.pathsep)
    write(project, a=WORKLOAD + PASSES, b=WORKLOAD + PASSES)
    options = ["--callproof-runtime=2026.2", "--callproof-device=system", "-n2", "--dist=loadgroup"]
    project.runpytest(*options).assert_outcomes(passed=4)
    assert sorted(line.split()[0] for line in starts(project)) == ["1", "3"]


def test_a_worker_in_another_folder(project, tmp_path):
    write(project, a=WORKLOAD + FAILS, b=WORKLOAD + PASSES)
    remote = shutil.copytree(project.path, tmp_path / "checkout")
    (project.path / "fill.py").unlink()
    options = ["--dist=loadgroup", f"--tx=popen//chdir={remote}", "--junitxml=j.xml"]
    result = project.runpytest(*STACK, *options, "--callproof-keep=kept")
    result.assert_outcomes(failed=1, passed=2)
    assert {line.split()[1] for line in starts(project)} == {str(remote)}
    [trace] = remote.glob("kept/gw0/*")
    result.stdout.fnmatch_lines([f"trace kept on *: {trace}"])
    assert "callproof.finding" in (project.path / "j.xml").read_text()


def test_an_unrelated_run_is_left_as_it_is(pytester):
    pytester.makepyfile(
        """
        import sys, pytest
        def test_nothing_is_loaded():
            assert not {"numpy", "yaml", "callproof.suite"} & set(sys.modules)
        def test_skipped():
            pytest.skip()
        """
    )
    runs = [pytester.runpytest_subprocess("-q", *it) for it in ([], ["-p", "no:callproof"])]
    with_plugin, without = (
        re.sub(r"[\d.]+s", "", run.outlines[0] + run.outlines[-1]) for run in runs
    )
    runs[0].assert_outcomes(passed=1, skipped=1)
    assert "callproof ran" not in runs[0].stdout.str()
    assert (with_plugin, runs[0].ret) == (without, 0)


def test_the_header_of_an_own_build_reaches_files_and_the_fixture(project):
    write(project, a=WORKLOAD + PASSES)
    project.makepyfile("def test_it(callproof): callproof.record('python fill.py')")
    result = project.runpytest(*STACK, "--callproof-ur-header=absent.h")
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*there is no file */absent.h*"] * 3)


def test_the_summary_has_warnings_and_counts_suppressed_findings(project, monkeypatch):
    monkeypatch.setenv("LEAK", "1")
    expect = "expect: {never: [urQueueFlush, {call: urEventWait, inside: zeInit}]}\n"
    rules = "rules: lifetimes\nsuppress: {rule: lifetimes, reason: on purpose}"
    write(project, a=WORKLOAD + expect + rules)
    result = project.runpytest(*STACK)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(
        ["*a.expect.yaml:2:39: warning: UR is never called*", "callproof: * finding* suppressed"]
    )
