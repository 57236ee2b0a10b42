"""Each finding says which layer is at fault."""

import json
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from callproof import rules

V2 = "level_zero_v2"
# For each scenario: a rule that it breaks, and the layer of all that rule's findings.
CASES = {
    "ur_faults.py": {
        "free_under_fill": ("memory.freed-in-use", "adapter"),
        "enqueued_free_on_another_queue": ("memory.freed-in-use", "program"),
        "two_queues": ("memory.race", "program"),
        "release_twice": ("lifetimes.double-release", "program"),
        "marker_without_a_wait_list": ("waits.returned-early", "adapter"),
        "barrier_in_capture": ("capture.flush", "adapter"),
        "kernel_that_loses_the_device": ("results.device-lost", "driver"),
    },
    "ur_layers.py": {
        "race_on_a_buffer": ("memory.race", "program"),
        "copy_over_its_source": ("memory.overlapping-copy", "program"),
        "free_before_a_replay": ("memory.freed-in-use", "program"),
        "wait_during_a_capture": ("capture.host-wait", "program"),
    },
}


def layers(trace, rule):
    return {it.layer for it in rules.check(trace, [rule])[0].findings}


@pytest.fixture(scope="module")
def traces(scenarios):
    return {
        case.partition(":")[0]: trace
        for name, table in CASES.items()
        for case, trace in scenarios(name, [f"{it}:faulty" for it in table], adapter=V2).items()
    }


@pytest.mark.parametrize(("case", "expected"), [it for own in CASES.values() for it in own.items()])
def test_the_layer(traces, case, expected):
    rule, layer = expected
    assert layers(traces[case], rule) == {layer}


def test_a_race_that_ur_had_ruled_out_is_the_adapters(scenario, without):
    trace = scenario("ur_layers.py", "in_order_fill_and_copy", adapter=V2)
    assert layers(trace, "memory.race") == set()
    altered = without(trace, trace.named("zeCommandListAppendWaitOnEvents"))
    assert layers(altered, "memory.race") == {"adapter"}


@pytest.mark.parametrize(
    ("case", "rule", "layer"),
    [
        ("release_twice", "lifetimes.double-release", "sycl"),
        ("race_on_a_buffer", "memory.race", "sycl"),
        ("two_queues", "memory.race", "program"),
    ],
)
def test_sycl_answers_for_handles_and_buffers_but_not_for_usm(traces, case, rule, layer):
    trace = traces[case].altered(range(len(traces[case])))
    trace.processes = [replace(it, libraries=("/lib/libsycl.so.8",)) for it in trace.processes]
    assert layers(trace, rule) == {layer}


def test_each_report_has_it(scenario, cli, tmp_path):
    path = scenario("ur_faults.py", "free_under_fill:faulty", adapter=V2).path
    text = cli("check", path, "--rules", "memory", "--html", page := tmp_path / "page.html").stdout
    assert "E     at fault: the UR adapter\n" in text
    assert "at fault: the UR adapter" in page.read_text()
    [finding] = json.loads(cli("check", path, "--rules", "memory", "--json").stdout)["findings"]
    assert finding["layer"] == "adapter"


def test_junit_has_it(programs, tmp_path):
    (tmp_path / "test_free.py").write_text(f"""
import sys

def test_free(callproof):
    command = [sys.executable, "{programs}/ur_faults.py", "free_under_fill:faulty"]
    trace = callproof.record(command, runtime="2026.2", device="soft")
    callproof.check(trace, rules=["memory"])
""")
    command = [sys.executable, "-m", "pytest", "--junitxml=j.xml", "test_free.py"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1
    properties = ElementTree.parse(tmp_path / "j.xml").iter("property")
    [finding] = (it.get("value") for it in properties if it.get("name") == "callproof.finding")
    assert "; at fault: the UR adapter" in finding
