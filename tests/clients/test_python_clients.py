"""dpctl and dpnp, unmodified, with the runtime that their own environment brings."""

from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")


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
