"""dpctl and dpnp, unmodified, with the runtime that their own environment brings."""

import json
from pathlib import Path

import numpy as np
import pytest

import callproof
from callproof import rules
from callproof.api.semantics import Aspect
from callproof.order import Order
from callproof.spirv import Runs

PROGRAMS = Path(__file__).with_name("programs")
KNOWN_DEFECTS = Path(__file__).parents[2] / "tools/client_suites/known_defects.yaml"


def test_dpctl_is_traced_although_ur_is_linked_into_sycl(witnessed, dpnp_python):
    trace = witnessed([dpnp_python, PROGRAMS / "dpctl_copy.py"], runtime="2026.2").trace
    assert len(trace.threads) == 1  # so the order was compared too
    assert not any("libur_loader" in library for library in trace.processes[0].libraries)
    copies = [trace[call] for call in trace.named("zeCommandListAppendMemoryCopy")]
    assert {(trace[copy.parent].name, copy.args["size"]) for copy in copies} == {
        ("urEnqueueUSMMemcpy", 256)
    }


def test_dpnp_agrees_with_numpy(witnessed, dpnp_python, adapter):
    command = [dpnp_python, PROGRAMS / "dpnp_against_numpy.py"]
    recording = witnessed(command, runtime=None, adapter=adapter)
    for computation in ("elementwise", "reduction", "sort", "slicing"):
        assert f"agrees: {computation}" in recording.run.stdout

    trace = recording.trace
    launches = trace.where(lambda it: it.name.startswith("urEnqueueKernelLaunch"))
    appended = trace.where(lambda it: it.name.startswith("zeCommandListAppendLaunchKernel"))
    assert len(launches) >= 7
    assert list(trace.parent[appended]) == list(launches)
    assert trace.info.stack.adapter == adapter
    assert trace.info.stack.runtime.path.startswith(str(dpnp_python.parents[1]))


def test_footprints_of_dpnps_kernels_are_what_they_write(recorded, dpnp_python):
    done = recorded([dpnp_python, PROGRAMS / "dpnp_into_views.py"], runtime=None)
    assert done.run.status == 0, done.run.stderr
    steps = Order(done.trace, 0, Aspect.DEVICE_ORDER | Aspect.ACCESSES).whole()
    accesses = (it for step in steps for it in step.operation.placement.accesses if it.writes)
    exact = set()
    for name, base, changed in map(json.loads, done.run.stdout.splitlines()):
        written, must, may = Runs.of(np.array(changed), np.array(changed) + 1), [], []
        for access in (it for it in accesses if it.block and it.block.base == base):
            if access.start == access.block.end - 4:
                break
            span = Runs.between(access.start, access.end)
            must.append(access.through.reach.must if access.partial else span)
            may.append(span)
        assert not Runs.union(must) - written, name
        assert not written - Runs.union(may), name
        exact |= {name} if Runs.union(must).size == written.size > 0 else set()
    assert exact >= {"fill", "square", "unaligned", "cast", "rows", "where"}
    assert rules.check(done.trace, ["memory"])[0].status == "passed"


@pytest.mark.parametrize(
    "adapter", ["level_zero_v2", pytest.param("level_zero_v1", marks=pytest.mark.extended)]
)
def test_onemkl_agrees_with_numpy(witnessed, dpnp_python, adapter):
    recording = witnessed([dpnp_python, PROGRAMS / "dpnp_onemkl.py"], runtime=None, adapter=adapter)
    assert recording.run.stdout.count("agrees:") == 3
    assert len(recording.trace.named("clBuildProgram"))
    assert recording.trace.info.stack.simulated


@pytest.mark.extended
def test_onemkls_known_defect_and_its_suppression(recorded, dpnp_python, adapter):
    trace = recorded(
        [dpnp_python, PROGRAMS / "dpnp_host_usm.py"], runtime=None, adapter=adapter
    ).trace
    findings = callproof.check(trace.path, rules="memory").findings
    freed = next(it for it in findings if it.check == "memory.freed-in-use")
    assert any("UsmWrapperToGpu" in (frame.function or "") for frame in freed.backtraces[0])
    assert callproof.check(trace.path, KNOWN_DEFECTS)


@pytest.mark.extended
def test_onemkl_does_write_where_the_rule_says(recorded, dpnp_python):
    done = recorded([dpnp_python, PROGRAMS / "dpnp_chisquare.py"], runtime=None)
    assert done.run.stdout == "[True, True, False, False]\n"
    findings = callproof.check(done.trace.path, rules="memory").findings
    assert [it.check for it in findings] == ["memory.out-of-bounds"]
    assert callproof.check(done.trace.path, KNOWN_DEFECTS)
