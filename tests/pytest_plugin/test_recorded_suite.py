"""`--callproof-rules` on a suite that knows nothing of callproof's plugin."""

import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
import os, subprocess, sys, pytest
from callproof.api.kit import UrDevice, ur

@pytest.fixture(scope="session")
def device():
    with UrDevice() as device:
        yield device

def copy(device, waits):
    first, second = device.queue(), device.queue()
    data, result = device.device_array(16), device.device_array(16)
    device.fill(first, data, 1)
    if waits:
        ur.urQueueFinish(first)
    device.copy(second, result, data)
    ur.urQueueFinish(first)
    ur.urQueueFinish(second)
    device.release(data, result, first, second)

LONG = pytest.param("races", id="long" * 2000)

@pytest.mark.parametrize("name", ["waits", "races", LONG, "waits-again"])
def test_copy(device, name):
    copy(device, name.startswith("waits"))

def test_leak(device):
    device.queue()

def test_own_failure(device):
    copy(device, False)
    assert 1 == 2

def test_idle():
    pass

def test_crash():
    os.kill(os.getpid(), 9)

def test_child():
    subprocess.run([sys.executable, __file__], check=True)

if __name__ == "__main__":
    with UrDevice() as own:
        copy(own, False)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    env = {name: it for name, it in os.environ.items() if not name.startswith("PYTEST_")}

    def run(*args):
        stack = ["--callproof-runtime=2026.2", "--callproof-device=soft", "--callproof-keep=kept"]
        command = [sys.executable, "-m", "pytest", *stack, "--junitxml=junit.xml", *args]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def cases(folder):
    found = ElementTree.parse(folder / "junit.xml").iter("testcase")
    return [(it.get("name")[:20], it.findtext("failure") or it.findtext("error")) for it in found]


def test_a_finding_fails_the_test_that_caused_it(run, tmp_path):
    status, output = run("--callproof-rules=all", "-k", "not crash and not child")
    assert status == 1, output
    assert "3 failed, 4 passed" in output
    told = cases(tmp_path)
    failures = {name: text for name, text in told if text}
    assert len(told) == 7
    assert list(failures) == ["test_copy[races]", "test_copy[longlonglo", "test_own_failure"]
    for text in failures.values():
        assert "memory.race" in text
        assert "| device.copy(second, result, data)" in text
        assert "more like it" not in text
    assert "assert 1 == 2" in failures["test_own_failure"]
    assert re.search(
        r"::test_leak: warning: lifetimes.alive-at-exit: queue.* test_suite.py:\d+", output
    )
    assert "::test_copy[waits]: warning" not in output  # it only filled the adapter's caches
    assert len(list(tmp_path.glob("kept/*.cptrace"))) == 1
    assert len(json.loads((tmp_path / ".pytest_cache/v/cache/lastfailed").read_text())) == 3


def test_a_mistake_in_the_options_is_told_before_any_test(run):
    status, output = run("--callproof-rules=event")
    assert (status, "Did you mean events?" in output) == (pytest.ExitCode.USAGE_ERROR, True)


@pytest.mark.extended
def test_a_suite_without_calls_does_not_pass(run):
    status, output = run("--callproof-rules=all", "-k", "idle")
    assert (status, "nothing was checked" in output) == (1, True)


@pytest.mark.extended
def test_several_workers_and_a_file(run, tmp_path):
    (tmp_path / "checks.yaml").write_text("""
        rules: all
        errors: lifetimes
        suppress: {rule: memory.race, reason: known}
        expect: {inside: urEnqueueUSMFill, never: +ze-host-wait}
    """)
    status, output = run("--callproof-expect=checks.yaml", "-n2", "-k", "copy or leak or idle")
    assert (status, "2 findings suppressed" in output) == (1, True), output
    assert [name for name, text in cases(tmp_path) if text] == ["test_leak", "whole run"]


@pytest.mark.extended
def test_the_tests_after_a_crash_are_recorded_too_and_so_are_their_children(run, tmp_path):
    status, output = run("--callproof-rules=all", "-k", "crash or child")
    told = dict(cases(tmp_path))
    assert status == 1
    assert "crashed" in told["test_crash"], output
    assert "memory.race" in told["test_child"]


@pytest.mark.extended
def test_calls_that_the_trace_lacks_fail_the_run(run, tmp_path):
    (tmp_path / "test_own.py").write_text(
        "def test_fixture(callproof): callproof.record(['python', 'test_suite.py'])"
    )
    status, output = run("--callproof-rules=memory", "test_own.py")
    assert status == 1
    assert "under another recording" in dict(cases(tmp_path))["whole run"], output
