"""A trace names what the workload really ran on."""

import json
import shutil
from pathlib import Path

import pytest

from callproof.stack import Request, Runtimes, resolve, tiny_workload

PROGRAMS = Path(__file__).with_name("programs")
UR = [tiny_workload.__file__, "ur"]


@pytest.fixture(scope="module")
def on_laptop(compiled, recorded):
    """The stack of a run that uses the named devices, of an NPU and two GPUs."""
    flags = ("-shared", "-fPIC", "-Wl,-soname,libze_loader.so.1")
    loader = compiled(PROGRAMS / "laptop_loader.c", *flags)
    loader.with_name("libze_loader.so.1").symlink_to(loader)

    def on_laptop(*names):
        env = {"LD_LIBRARY_PATH": str(loader.parent)}
        command = [PROGRAMS / "on_laptop.py", *names]
        recording = recorded(command, runtime=None, device="system", env=env)
        assert recording.run.status == 0, recording.run.stderr
        return recording.trace.info.stack

    return on_laptop


@pytest.fixture(scope="module")
def two_opencl_drivers(driver_22_43):
    """The environment of a machine with Intel's OpenCL for the GPU, in simulation, and the CPU."""
    cpu = Runtimes().cpu_opencl()
    environment = resolve(Request("2026.2", driver_22_43)).environment
    return environment | {
        "LD_LIBRARY_PATH": f"{environment['LD_LIBRARY_PATH']}:{cpu}",
        "OCL_ICD_FILENAMES": str(cpu / "libintelocl.so"),
    }


@pytest.mark.parametrize(
    ("device", "asked", "used"),
    [
        ("soft:bmg", None, "level_zero_v2"),
        ("soft:pvc", None, "level_zero_v1"),
        ("soft:legacy", None, "level_zero_v1"),
        ("soft:mtl", "level_zero_v2", "level_zero_v2"),
        ("soft:dg2", "level_zero_v1", "level_zero_v1"),
    ],
)
def test_the_adapter_is_the_one_that_ran(device, asked, used, recorded):
    recording = recorded(UR, device=device, adapter=asked, env={"UR_LOG_LEVEL_ZERO": "level:info"})
    stack = recording.trace.info.stack
    assert recording.run.status == 0, recording.run.stderr
    assert (stack.device, stack.adapter) == (device, used)
    declined = "V1" if used == "level_zero_v2" else "V2"
    assert f"Skipping L0 {used[-2:].upper()}" not in recording.run.stderr
    assert asked or f"Skipping L0 {declined}" in recording.run.stderr
    assert stack.runtime.version == Runtimes().find("2026.2").name
    assert stack.loader.version == "1.33.1"


def test_the_opencl_adapter_runs_on_the_cpu_runtime(recorded, cli):
    recording = recorded(UR, adapter="opencl")
    stack = recording.trace.info.stack
    assert recording.run.status == 0, recording.run.stderr
    assert (stack.adapter, stack.loader) == ("opencl", None)
    assert "libintelocl.so" in stack.driver.path
    assert str(stack).startswith("device opencl (CPU), adapter opencl")
    report = cli("check", recording.run.trace_path, "--rules", "lifetimes", "--json")
    (named,) = json.loads(report.stdout)["stacks"]
    assert (named["device"], named["simulated"]) == ("opencl", False)


@pytest.mark.parametrize(
    ("selector", "adapter", "label", "driver"),
    [
        ("opencl:cpu", "opencl", "system (CPU)", "libintelocl"),
        ("*:cpu", None, "system (CPU)", "libintelocl"),
        ("opencl:gpu", "opencl", "system (simulated)", "libigdrcl"),
    ],
)
def test_the_opencl_driver_is_the_one_that_ran(
    selector, adapter, label, driver, two_opencl_drivers, recorded
):
    env = two_opencl_drivers | {"ONEAPI_DEVICE_SELECTOR": selector}
    stack = recorded(UR, device="system", adapter=adapter, env=env).trace.info.stack
    assert len(stack.loaded_drivers["cl"]) == 2
    assert (stack.labels["device"], stack.adapter, stack.loader) == (label, "opencl", None)
    assert driver in stack.driver.path


@pytest.mark.parametrize(
    ("used", "device", "driver", "extensions"),
    [
        (["Arc.tile"], "system (Arc)", "1.15.2", ["new"]),
        (["AI Boost"], "system (NPU, AI Boost)", "1.0.7", ["graph"]),
        ([*["Arc"] * 2500, "UHD"], "system (Arc and UHD)", "1.15.2 and 1.3.1", ["new", "old"]),
    ],
    ids=["a tile of the last GPU", "the NPU", "two GPUs, one of them late"],
)
def test_the_devices_are_those_that_were_used(used, device, driver, extensions, on_laptop):
    stack = on_laptop(*used)
    assert stack.labels == {"device": device, "driver": driver}
    assert stack.reported.extensions == tuple(f"ZE_extension_{it}" for it in extensions)
    assert stack.versions.get("driver") == (None if " and " in driver else driver)


def test_of_several_devices_none_is_named_if_none_was_used(on_laptop):
    stack = on_laptop()
    assert stack.labels == {"device": "system"}


def test_a_context_does_not_use_its_devices(recorded, tmp_path):
    (profile := tmp_path / "two.yaml").write_text("devices: 2")
    program = PROGRAMS / "on_second_device.py"
    trace = recorded(program, device=f"soft:{profile}", adapter="level_zero_v1").trace
    lists = [trace[call] for call in trace.named("zeCommandListCreateImmediate")]
    first, second = trace[trace.named("zeDeviceGet")[-1]].args["phDevices"]
    assert lists[0].args["hDevice"] == first
    assert [device.handle for device in trace.info.stack.reported.devices] == [second]


def test_a_loader_and_a_driver_are_named_whatever_their_files_are_called(recorded, tmp_path):
    env = resolve(Request("2026.2", "soft")).environment
    loader = shutil.copy(Runtimes().loader() / "libze_loader.so.1", tmp_path / "libfront.so")
    driver = shutil.copy(env["ZE_ENABLE_ALT_DRIVERS"], tmp_path / "libback.so")
    env |= {"LD_PRELOAD": str(loader), "ZE_ENABLE_ALT_DRIVERS": str(driver)}
    stack = recorded(UR, device="system", env=env).trace.info.stack
    assert (stack.loader.path, stack.driver.path) == (str(loader), str(driver))
    assert (stack.adapter, stack.simulated) == ("level_zero_v2", True)


def test_the_software_device_is_called_simulated_however_it_was_started(recorded):
    by_hand = resolve(Request("2026.2", "soft")).environment | {"CALLPROOF_EXECUTES": "0"}
    stack = recorded(UR, runtime=None, device="auto", env=by_hand).trace.info.stack
    assert (stack.device, stack.simulated, stack.executes) == ("system", True, True)
    assert "CALLPROOF_EXECUTES" not in resolve(Request(), by_hand).environment
