"""The traces that traces/gpu/record.sh recorded on a real GPU."""

import json
from pathlib import Path

import pytest

from callproof.trace import Trace

ROOT = Path(__file__).parents[2]
FLOWS = {
    "graph_capture": "graph_capture/batched.expect.yaml",
    "event_waits": "event_waits/two_queues.expect.yaml",
}


def path(name):
    return ROOT / f"traces/gpu/{name}.cptrace"


def statuses(cli, *args):
    result = cli("check", *args, "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    return {check["status"] for check in json.loads(result.stdout)["checks"]}


@pytest.mark.parametrize("name", FLOWS)
def test_a_flow_held_with_its_kernels_on_the_gpu(name, cli):
    trace = Trace.open(path(name))
    stack = trace.info.stack
    assert trace.info.status == 0  # the workload verified its results
    assert "on NVIDIA H" in stack.reported.device_name
    assert (stack.adapter, stack.simulated, stack.executes) == (
        "level_zero_v2",
        True,
        True,
    )
    assert len(trace.where(lambda it: it.name.startswith("zeCommandListAppendLaunchKernel")))
    assert "passed" in statuses(cli, path(name), ROOT / "expectations" / FLOWS[name])


def test_a_plain_opencl_program_ran_on_nvidias_driver(cli):
    trace = Trace.open(path("opencl"))
    stack = trace.info.stack
    assert (trace.info.status, stack.device, stack.simulated) == (0, "system", False)
    assert "libnvidia-opencl" in stack.driver.path
    (launch,) = (trace[call] for call in trace.named("clEnqueueNDRangeKernel"))
    (read,) = (trace[call] for call in trace.named("clEnqueueReadBuffer"))
    assert read.args["event_wait_list"] == [launch.args["event"]]
    assert "passed" in statuses(cli, path("opencl"), "--rules", "all")


def test_device_times_are_those_that_nvidias_driver_told_the_program():
    trace = Trace.open(path("device_times"))
    assert "libnvidia-opencl" in trace.info.stack.driver.path
    asked = (trace[call] for call in trace.named("clGetEventProfilingInfo"))
    told = [it.args["param_value"] for it in asked if not trace.failed[it.id]]
    times = trace.device_times
    times = times[times.call.argsort()]
    assert len(times) == len(trace.where(lambda it: it.name.startswith("clEnqueue")))
    assert times.duration[:5].tolist() == [
        b - a for a, b in zip(told[::2], told[1::2], strict=True)
    ]
    assert (times.end[:4] <= times.start[1:5]).all()
    assert times.end[4] < trace.end[trace.named("clFinish")[0]]


@pytest.mark.parametrize("name", [*FLOWS, "opencl", "device_times"])
def test_a_trace_names_no_machine(name):
    info = Trace.open(path(name)).info
    assert not info.host
    assert "/tmp" not in repr(info)
