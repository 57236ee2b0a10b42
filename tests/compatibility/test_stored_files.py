"""What release 0.1.0 read and wrote still opens, whole.

That release wrote the traces and the saved run, without the names of a host or its folders.
They are never made again:

    callproof run --runtime 2026.2 copies.yaml --update-baselines
    callproof run --runtime 2026.2 copies.yaml --save saved
    callproof record --runtime 2026.2 --anonymous -o launches.cptrace \\
        -- python3.11 launches.py arithmetic.spv
"""

import json
import re
import shutil
from pathlib import Path

import pytest

import callproof
from callproof.trace import Trace

STORED = Path(__file__).with_name("0.1.0")
TRACES = [STORED / "baseline.cptrace", *sorted(STORED.glob("saved/*.cptrace"))]
SAME = "same calls as the saved run"


@pytest.fixture
def run(cli, tmp_path):
    """The status of each check, for a copy of the stored folder."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)

    def run(*words):
        result = cli("run", "--runtime", "2026.2", "--keep", "kept", "--json", *words, cwd=tmp_path)
        assert result.stdout, result.stderr
        return {it["name"]: it["status"] for it in json.loads(result.stdout)["checks"]}

    return run


def test_the_expectations_the_baseline_and_the_saved_run_hold_as_they_did(run):
    [saved] = json.loads((STORED / "saved/results.json").read_text())["runs"]
    then = {name: statuses[0] for name, statuses in saved["statuses"].items()}
    assert then["baseline"] == "passed"
    assert run("copies.yaml", "--against", "saved") == then | {SAME: "passed"}


def test_they_notice_a_change(run, tmp_path):
    program = tmp_path / "copies.py"
    program.write_text(program.read_text().replace("host_array(4)", "host_array(8)"))
    now = run("copies.yaml", "--against", "saved")
    assert [now[name] for name in ("operators", "baseline", SAME)] == ["failed"] * 3


def test_a_workload_from_source(run, tmp_path):
    assert run("fails.yaml")["workload"] == "failed", "a run without calls has no excuse"
    source = tmp_path / "fails.c"
    calls = "uint32_t n; urLoaderInit(0, NULL); urAdapterGet(0, NULL, &n); return"
    headers = "#include <stdbool.h>\n#include <ur_api.h>\n"
    source.write_text(headers + source.read_text().replace("return", calls))
    assert run("fails.yaml")["workload"] == "known_failure"
    file = tmp_path / "fails.yaml"
    file.write_text(file.read_text().replace("{source:", "{exit: 4, source:"))
    assert run("fails.yaml")["workload"] == "failed", "a known failure that passes fails"


def test_the_profile(recorded):
    identity = Path(__file__).parents[1] / "stack/programs/identity.py"
    recording = recorded(identity, device=f"soft:{STORED / 'profile.yaml'}")
    device = json.loads(recording.run.stdout)
    assert re.findall(r"FLAG_(\w+)", device.pop("mutable_flags")) == [
        "KERNEL_ARGUMENTS",
        "GROUP_COUNT",
    ]
    assert device == {
        "device_id": 0x1234,
        "ip_version": 0x05004001,
        "integrated": False,
        "api_version": "ZE_API_VERSION_1_12",
        "driver_build": 345,
        "queue_groups": [[True, 2], [False, 3]],
        "extensions": ["ZE_experimental_mutable_command_list", "ZE_extension_device_ip_version"],
    }
    assert len(recording.trace[recording.trace.named("zeDeviceGet")[-1]].args["phDevices"]) == 2


@pytest.mark.parametrize("path", TRACES, ids=["baseline", "saved 1", "saved 2", "saved 3"])
def test_a_trace_is_whole_and_names_no_machine(path):
    trace = callproof.Trace.open(path)
    assert (len(trace), trace.status, trace.warnings) == (24, 0, [])
    assert (trace.stack["loader"], trace.stack["driver"]) == ("1.33.1", "1.12.345")
    assert "<unrecorded>" not in repr([call.args for call in trace])
    assert trace.calls("zeCommandListAppendMemoryFill")[0].args["pattern"] == b"\7\0\0\0"

    stored = Trace.open(path)
    assert not stored.info.host
    assert not re.search("/(tmp|root|home|work)/", repr((stored.info, stored.processes)))


def test_each_launch_has_its_own_arguments(cli):
    """Of the driver's call, that release kept only the address of the arguments, which repeats."""
    result = cli("check", STORED / "launches.cptrace", "--rules", "memory", "--json")
    [finding] = json.loads(result.stdout)["findings"]
    trace = Trace.open(STORED / "launches.cptrace")
    assert finding["check"] == "memory.freed-in-use"
    assert finding["calls"][0] == trace.named("urUSMFree")[1]
