"""The expectation on graph capture passes, fails and is skipped when it should be."""

import json
import shutil

import pytest

from callproof.suite import bundled_suite

FILE = "graph_capture/batched.expect.yaml"
NO_FLUSH = "nothing is flushed while the capture is open"


@pytest.fixture
def suite(tmp_path):
    """A copy outside the checkout, to edit."""
    for topic in ("kernels", "graph_capture"):
        shutil.copytree(bundled_suite() / topic, tmp_path / topic)
    return tmp_path


def test_it_passes_and_leaves_its_folder_as_it_was(cli, suite):
    before = sorted(suite.rglob("*"))
    result = cli("run", FILE, "--runtime", "2026.2", "--device", "soft", "--json", cwd=suite)

    assert result.returncode == 0, result.stdout
    checks = json.loads(result.stdout)["checks"]
    assert [check["status"] for check in checks if check["name"] == NO_FLUSH] == ["passed"] * 2
    assert sorted(suite.rglob("*")) == before


def test_a_barrier_in_the_capture_fails_with_the_flush_its_cause_and_the_line(cli, suite):
    workload = suite / "graph_capture/batched.py"
    end = "        graph = ur.urQueueEndGraphCaptureExp(queue)\n"
    barrier = "        ur.urEnqueueEventsWaitWithBarrier(queue)\n"
    assert workload.read_text().count(end) == 1
    workload.write_text(workload.read_text().replace(end, barrier + end))

    result = cli("run", FILE, "--runtime", "2026.2", "--device", "soft:bmg", cwd=suite)

    assert result.returncode == 1
    failure = result.stdout.partition(f"FAILED {NO_FLUSH}")[2].partition("FAILED")[0]
    lines = (suite / FILE).read_text().splitlines()
    never = lines.index(f"  - name: {NO_FLUSH}") + 2
    assert f"{FILE}:{never + 1}:" in failure
    assert lines[never].strip() in failure
    assert "made by urEnqueueEventsWaitWithBarrier" in failure
    assert "zeCommandListClose" in failure
    assert "zeCommandListImmediateAppendCommandListsExp" in failure


@pytest.mark.parametrize("runtime", ["2026.0", pytest.param("2026.1", marks=pytest.mark.extended)])
def test_a_release_without_batched_capture_is_skipped_with_the_reason(cli, suite, runtime):
    result = cli("run", FILE, "--runtime", runtime, "--json", cwd=suite)

    assert result.returncode == 2  # nothing was checked
    checks = json.loads(result.stdout)["checks"]
    assert {check["status"] for check in checks} == {"skipped"}
    assert f"needs runtime >=2026.2, not {runtime}" in checks[0]["reason"]


@pytest.mark.parametrize(
    ("profile", "suffix"), [(None, "Ext"), ("graph_capture/experimental_graphs.yaml", "Exp")]
)
def test_its_devices_cover_both_driver_surfaces_and_both_begin_forms(recorded, profile, suffix):
    device = f"soft:{bundled_suite() / profile}" if profile else "soft"
    workload = bundled_suite() / "graph_capture/batched.py"
    trace = recorded(workload, device=device, adapter="level_zero_v2").trace

    assert {call.name for call in trace if call.name.startswith("zeCommandListBegin")} == {
        f"zeCommandListBeginGraphCapture{suffix}",
        f"zeCommandListBeginCaptureIntoGraph{suffix}",
    }
