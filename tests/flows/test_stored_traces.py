"""The traces under traces/ still show their defects, and say nothing of where they were made."""

import json
from pathlib import Path

import pytest

from callproof.trace import Trace

ROOT = Path(__file__).parents[2]
KNOWN_BAD = ROOT / "traces/known_bad"
DEFECTS = {
    "captured_kernel_leak": ("graph_capture/batched", {"lifetimes.leak"}),
    "double_submit": (
        "batching/twelve_flushes",
        {"command-lists.resubmitted-while-running"},
    ),
    "flush_in_capture": ("graph_capture/batch_ending_commands", {"capture.flush"}),
    "lost_host_task": ("batching/host_task", {"waits.never-submitted"}),
    "opencl_queue_leak": ("opencl_handles/queue_release", {"lifetimes.leak"}),
}
"""Each trace, the expectation that excuses its defect, and the rules that find it."""


def test_every_known_bad_trace_is_checked_documented_and_reproducible():
    assert {path.stem for path in KNOWN_BAD.glob("*.cptrace")} == set(DEFECTS)
    for page in (ROOT / "traces/README.md", KNOWN_BAD / "record.sh"):
        assert [name for name in DEFECTS if name not in page.read_text()] == []


@pytest.mark.parametrize("name", DEFECTS)
def test_the_rules_find_the_defect_and_nothing_else(cli, name):
    result = cli("check", KNOWN_BAD / f"{name}.cptrace", "--rules", "all", "--json")

    assert result.returncode == 1
    findings = json.loads(result.stdout)["findings"]
    assert {it["check"] for it in findings if it["severity"] == "error"} == DEFECTS[name][1]


@pytest.mark.parametrize("name", DEFECTS)
def test_the_suite_knows_the_defect(cli, name):
    expectation = ROOT / "expectations" / f"{DEFECTS[name][0]}.expect.yaml"
    result = cli("check", KNOWN_BAD / f"{name}.cptrace", expectation, "--json")

    assert result.returncode == 0, result.stdout
    assert "known_failure" in {check["status"] for check in json.loads(result.stdout)["checks"]}


@pytest.mark.parametrize("path", sorted(ROOT.glob("traces/*/*.cptrace")), ids=lambda it: it.stem)
def test_it_names_no_host_and_no_absolute_path(path):
    trace = Trace.open(path)

    assert trace.info.host is None
    assert "'/" not in repr((trace.info, trace.processes))
