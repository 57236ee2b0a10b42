"""Functions that are called by their address, and launches that the device counts."""

import struct

import pytest

from callproof.api.kit import ze

LIBRARY = "-ze-library-compilation -ze-take-global-address"


def pointer(module, name):
    return struct.pack("Q", ze.zeModuleGetFunctionPointer(module, name))


def test_a_kernel_calls_a_function_of_its_module_by_its_address(gpu):
    module = gpu.build(gpu.spirv("pointers"), LIBRARY)
    data = gpu.array(*[5] * 32)
    gpu.run(gpu.kernel(module, "through"), 32, pointer(module, "plus_place"), data, group=32)
    assert data.read() == [*range(5, 37)]
    with gpu.refuses("INVALID_FUNCTION_NAME"):
        ze.zeModuleGetFunctionPointer(module, "missing")


def test_a_function_of_another_module_shares_that_one_s_variables(gpu):
    caller, library = gpu.build(gpu.spirv("pointers")), gpu.build(gpu.spirv("counter"), LIBRARY)
    out = gpu.array(0, 0)
    gpu.run(gpu.kernel(caller, "produce"), 1, pointer(library, "next"), out)
    gpu.run(gpu.kernel(library, "take_here"), 1, out.part(1, 1))
    assert out.read() == [101, 102]
    with gpu.refuses("INVALID_FUNCTION_NAME"):
        pointer(library, "counter")


def test_a_module_that_is_no_library_offers_only_its_kernels_in_their_order(gpu):
    module = gpu.build(gpu.spirv("pointers"))
    assert ze.zeModuleGetKernelNames(module) == ["through", "produce"]
    assert ze.zeModuleGetFunctionPointer(module, "through")
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        ze.zeModuleGetFunctionPointer(module, "plus_place")


@pytest.mark.device(SCHEDULE="reverse")
def test_several_kernels_read_their_number_and_sizes_when_they_run(gpu):
    kernels, arrays = [gpu.feature("add") for _ in range(3)], [gpu.array(0, 0, 0) for _ in range(3)]
    for kernel, array in zip(kernels, arrays, strict=True):
        ze.zeKernelSetArgumentValue(kernel, 0, struct.pack("Q", array.address))
        ze.zeKernelSetArgumentValue(kernel, 1, struct.pack("i", 5))
    count, groups, gate, done = gpu.array(0), gpu.array(*[0] * 9), gpu.event(), gpu.event()
    ze.zeCommandListAppendLaunchMultipleKernelsIndirect(
        gpu.immediate_list(), kernels, count, groups, done, [gate]
    )
    assert ze.zeEventHostSynchronize(done, 10**7) == "ZE_RESULT_NOT_READY"
    count.write([2])
    groups.write([1, 1, 1, 3, 1, 1, 2, 1, 1])
    ze.zeEventHostSignal(gate)
    ze.zeEventHostSynchronize(done, gpu.FOREVER)
    assert [it.read() for it in arrays] == [[5, 0, 0], [5, 5, 5], [0, 0, 0]]
