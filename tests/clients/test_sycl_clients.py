"""SYCL programs built by icpx, which must be on PATH: see docs/clients.md."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.extended

PROGRAMS = Path(__file__).with_name("programs")
TELLING_CALL = {
    "sycl_buffers": "urMemBufferCreate",
    "sycl_images": "urSamplerCreate",
    "sycl_usm": "urUSMSharedAlloc",
    "sycl_kernel_bundle": "urProgramLinkExp",
    "sycl_command_graph": "urEnqueueCommandBufferExp",
}


@pytest.fixture(scope="module")
def built(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("icpx")
    for name in (*TELLING_CALL, "sycl_missing_dependency"):
        subprocess.run(
            ["icpx", "-fsycl", PROGRAMS / f"{name}.cpp", "-o", folder / name], check=True
        )
    return folder


@pytest.mark.parametrize("schedule", ["eager", "lazy", "reverse", "random"])
@pytest.mark.parametrize("name", TELLING_CALL)
def test_results_are_right_and_the_trace_is_whole(
    name, adapter, schedule, built, release, witnessed
):
    env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
    if (name, adapter) == ("sycl_command_graph", "level_zero_v1") and schedule != "eager":
        pytest.skip("the adapter has the race of the next test")
    trace = witnessed(built / name, runtime=release, adapter=adapter, env=env).trace
    assert len(trace.named(TELLING_CALL[name]))
    assert trace.info.stack.adapter == adapter


@pytest.mark.parametrize(("schedule", "status"), [("eager", 0), ("lazy", 1)])
def test_the_lazy_schedule_exposes_a_race_in_v1(schedule, status, built, release, recorded):
    """A replay's end is an event that the last replay signalled, and that another queue resets."""
    options = {"runtime": release, "adapter": "level_zero_v1"}
    env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
    assert recorded(built / "sycl_command_graph", env=env, **options).run.status == status


@pytest.mark.parametrize("reader", ["kernel", "copy"])
def test_reverse_exposes_a_missing_dependency(reader, adapter, built, release, recorded):
    command = [built / "sycl_missing_dependency", reader]
    env = {"CALLPROOF_DEVICE_SCHEDULE": "reverse"}
    assert recorded(command, runtime=release, adapter=adapter, env=env).run.status == 1


def test_a_deadlock_in_sycl_names_its_line_and_its_kernels(release, recorded, cli, tmp_path):
    source, program = PROGRAMS / "sycl_deadlock.cpp", tmp_path / "deadlock"
    subprocess.run(["icpx", "-fsycl", "-g", "-O2", source, "-o", program], check=True)
    path = recorded(program, runtime=release, timeout=15).trace.path
    assert "queue.wait(); // hangs" in cli("why", path).stdout
    launches = re.findall(r'urEnqueueKernelLaunch.*?"(.*?)"', cli("show", path).stdout)
    assert launches == ["Named", "main::lambda2 [rounded]", "Scale<float>"]
