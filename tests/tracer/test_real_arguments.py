"""The arguments that people look for, in a real run."""

from pathlib import Path

import pytest

WORKLOAD = Path(__file__).with_name("programs") / "witnessed.py"
KERNEL = Path(__file__).parents[2] / "expectations/kernels/arithmetic.spv"
TWO, FIVE = (number.to_bytes(4, "little") for number in (2, 5))


@pytest.fixture
def first(recorded, adapter):
    done = recorded(WORKLOAD, adapter=adapter)
    assert done.run.status == 0, done.run.stderr
    assert all(call.known for call in done.trace)

    def first(name, inside=None):
        call = done.trace[done.trace.named(name)[0]]
        assert inside is None or done.trace[call.parent].name == inside
        return call.args

    return first


@pytest.mark.parametrize("adapter", ["level_zero_v2"])
def test_level_zero(first):
    module = first("zeModuleCreate", inside="urProgramBuildExp")["desc"]
    assert module["pInputModule"] == first("urProgramCreateWithIL")["pIL"]
    assert module["pInputModule"].size == KERNEL.stat().st_size
    assert "-g" in module["pBuildFlags"]
    assert first("zeKernelCreate", inside="urKernelCreate")["desc"]["pKernelName"] == "add"
    assert first("zeCommandListAppendMemoryFill")["pattern"] == TWO
    pointer, amount = first("urEnqueueKernelLaunchWithArgsExp")["pArgs"]
    assert pointer["value"] == {"pointer": first("urUSMDeviceAlloc")["ppMem"]}
    assert amount["value"] == {"value": FIVE}
    data = first("urUSMDeviceAlloc")["ppMem"].to_bytes(8, "little")
    assert first("zeCommandListAppendLaunchKernelWithArguments")["pArguments"] == [data, FIVE]
    assert first("urAdapterGetInfo")["pPropValue"] == "UR_BACKEND_LEVEL_ZERO"


@pytest.mark.parametrize("adapter", ["opencl"])
def test_opencl_with_usm(first):
    data = first("clDeviceMemAllocINTEL", inside="urUSMDeviceAlloc")["returned"]
    assert data == first("urUSMDeviceAlloc")["ppMem"]
    fill = first("clEnqueueMemFillINTEL", inside="urEnqueueUSMFill")
    assert (fill["dst_ptr"], fill["pattern"]) == (data, TWO)
    assert first("clCreateKernel")["kernel_name"] == "add"
    assert first("clSetKernelArg")["arg_value"] == FIVE
    assert first("clEnqueueNDRangeKernel")["global_work_size"] == [8]


@pytest.mark.parametrize("adapter", ["level_zero_v2", "opencl"])
def test_the_code_of_a_ur_program_is_what_its_driver_was_given(recorded, adapter, first):
    trace = recorded(WORKLOAD, adapter=adapter).trace
    assert trace.code(first("urProgramCreateWithIL")["pIL"]) == KERNEL.read_bytes()
