"""C programs linked to UR's loader and to OpenCL's."""

from pathlib import Path

import pytest

from callproof.stack import Runtimes

PROGRAMS = Path(__file__).with_name("programs")
OLDER = [pytest.param(release, marks=pytest.mark.extended) for release in ("2025.3", "2026.1")]


@pytest.mark.parametrize("runtime", ["2026.2", "2026.0", *OLDER])
def test_a_program_linked_to_the_ur_loader(runtime, adapter, compiled, recorded):
    program = compiled(PROGRAMS / "ur_fill.c", "-lur_loader", runtime=runtime)
    recording = recorded(program, runtime=runtime, adapter=adapter)
    assert (recording.run.status, recording.run.stdout) == (0, "read 42 and 42\n"), (
        recording.run.stderr
    )

    trace = recording.trace
    (fill,) = (trace[call] for call in trace.named("zeCommandListAppendMemoryFill"))
    assert trace[fill.parent].name == "urEnqueueUSMFill"
    assert fill.args["pattern"] == trace[fill.parent].args["pPattern"] == (42).to_bytes(4, "little")
    assert trace.info.stack.runtime.version.startswith(runtime)


def test_a_plain_opencl_program_needs_no_runtime(compiled, recorded):
    folder = Runtimes().cpu_opencl()
    machine = {"LD_LIBRARY_PATH": str(folder), "OCL_ICD_FILENAMES": str(folder / "libintelocl.so")}
    program = compiled(PROGRAMS / "opencl_saxpy.c", "-lOpenCL")
    recording = recorded(program, runtime=None, device="system", env=machine)
    assert recording.run.stdout.startswith("0 wrong"), recording.run.stderr
    assert [call.api for call in recording.trace] == ["cl"] * 22
    stack = recording.trace.info.stack
    assert (stack.runtime, stack.adapter, stack.simulated) == (None, None, False)
