"""Intel's own driver: started by callproof, and found the ordinary way as on a user's machine."""

import json
import shutil
from pathlib import Path

import pytest

from callproof.stack import Runtimes, tiny_workload
from callproof.stack.intel_sim import system_driver

UR, LEVEL_ZERO = ([tiny_workload.__file__, api] for api in ("ur", "ze"))
SIMULATION = {
    "NEOReadDebugKeys": "1",
    "SetCommandStreamReceiver": "1",
    "ProductFamilyOverride": "tgllp",
    "AUBDumpCaptureFileName": "/dev/null",
}


@pytest.fixture(scope="module")
def own_loader(tmp_path_factory):
    """A loader that is the machine's own and not the cache's."""
    return Path(
        shutil.copytree(Runtimes().loader(), tmp_path_factory.mktemp("own") / "lib", symlinks=True)
    )


def assert_ran_in_simulation(recording, device):
    trace, stack = recording.trace, recording.trace.info.stack
    assert recording.run.status == 0, recording.run.stderr
    assert (stack.device, stack.simulated, stack.executes) == (device, True, False)
    assert "libze_intel_gpu.so" in stack.driver.path
    assert len(trace.named("zeCommandListAppendMemoryFill")) == 1
    assert not trace.gaps


def test_intel_sim_uses_the_systems_package(recorded, driver_22_43):
    recording = recorded(UR, device=driver_22_43)
    assert_ran_in_simulation(recording, "intel-sim")
    assert recording.trace.info.stack.adapter == "level_zero_v1"


def test_expectations_that_need_no_execution_hold_and_the_rest_are_skipped(cli, driver_22_43):
    suite = Path(__file__).parents[2] / "expectations"
    paths = [suite / "linking/static.expect.yaml", suite / "graph_capture/batched.expect.yaml"]
    result = cli("run", *paths, "--runtime", "2026.2", "--device", driver_22_43, "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    statuses = {check["status"] for check in json.loads(result.stdout)["checks"]}
    assert {"passed", "skipped"} <= statuses


def test_intel_sim_uses_a_given_folder(recorded, driver_22_43, tmp_path):
    shutil.copy(system_driver({}), tmp_path)
    recording = recorded(
        LEVEL_ZERO, device=f"intel-sim:{tmp_path}", env={"ProductFamilyOverride": "tgllp"}
    )
    assert_ran_in_simulation(recording, "intel-sim")
    assert Path(recording.trace.info.stack.driver.path).parent == tmp_path


@pytest.mark.extended
def test_intel_sim_starts_a_driver_that_needs_its_own_c_library(recorded, driver_26_27):
    recording = recorded(UR, device=driver_26_27)
    assert_ran_in_simulation(recording, "intel-sim")
    assert recording.trace.info.stack.driver.version == "1.15.39122"


@pytest.mark.usefixtures("driver_22_43")
@pytest.mark.parametrize(
    ("workload", "runtime", "device"),
    [(UR, "2026.2", "system"), (UR, "2026.0", "auto"), (LEVEL_ZERO, None, "system")],
    ids=["with a runtime", "through auto", "without a runtime"],
)
def test_the_system_keeps_its_loader_and_driver(workload, runtime, device, recorded, own_loader):
    env = SIMULATION | {"LD_LIBRARY_PATH": str(own_loader)}
    recording = recorded(workload, runtime=runtime, device=device, env=env)
    assert_ran_in_simulation(recording, "system")
    info = recording.trace.info
    assert Path(info.stack.loader.path).parent == own_loader
    assert "ZE_ENABLE_ALT_DRIVERS" not in info.environment
    assert info.stack.adapter == ("level_zero_v1" if runtime else None)


def test_the_system_gets_no_device_from_callproof(recorded, own_loader):
    env = {"LD_LIBRARY_PATH": str(own_loader), "ZE_AFFINITY_MASK": "999"}
    recording = recorded(LEVEL_ZERO, device="system", env=env)
    assert "zeInit returned ZE_RESULT_ERROR_UNINITIALIZED" in recording.run.stderr
    assert not recording.trace.info.stack.simulated
