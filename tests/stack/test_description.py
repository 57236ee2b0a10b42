"""A trace names what the workload really ran on."""

import pytest

from callproof.stack import Request, Runtimes, resolve, tiny_workload

UR = [tiny_workload.__file__, "ur"]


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


def test_the_opencl_adapter_runs_on_the_cpu_runtime(recorded):
    recording = recorded(UR, adapter="opencl")
    stack = recording.trace.info.stack
    assert recording.run.status == 0, recording.run.stderr
    assert (stack.adapter, stack.loader) == ("opencl", None)
    assert "libintelocl.so" in stack.driver.path


def test_the_software_device_is_called_simulated_however_it_was_started(recorded):
    by_hand = resolve(Request("2026.2", "soft")).environment | {"CALLPROOF_EXECUTES": "0"}
    stack = recorded(UR, runtime=None, device="auto", env=by_hand).trace.info.stack
    assert (stack.device, stack.simulated, stack.executes) == ("system", True, True)
    assert "CALLPROOF_EXECUTES" not in resolve(Request(), by_hand).environment
