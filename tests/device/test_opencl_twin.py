"""The OpenCL platform through which libraries compile for the device, and OpenCL C as modules."""

import ctypes
import struct

import pytest

from callproof.api.kit import CallFailed, cl, ze

SCALE = "kernel void scale(global int *data) { data[get_global_id(0)] *= FACTOR; }"
LIST_PLATFORMS = "from callproof.api.kit import *; {}; print(len(cl.clGetPlatformIDs()))"


def twins():
    return cl.clGetDeviceIDs(cl.clGetPlatformIDs()[1], "GPU")


def uuids_of(devices):
    return [bytes(cl.clGetDeviceInfo(it, "CL_DEVICE_UUID")) for it in devices]


def level_zero_uuids(devices):
    return [bytes(ze.zeDeviceGetProperties(it)["uuid"]["id"]) for it in devices]


def program_of(source):
    return cl.clCreateProgramWithSource(cl.clCreateContext(None, twins()), [source])


def failure(function, *arguments):
    try:
        function(*arguments)
    except CallFailed as failed:
        return failed.result
    return None


def scaled(gpu, module):
    data = gpu.array(1, 2)
    gpu.run(gpu.kernel(module, "scale"), 2, data)
    return data.read()


@pytest.mark.device(COUNT=2)
def test_each_device_has_a_twin_with_its_uuid(gpu):
    assert len(set(uuids_of(twins()))) == 2
    assert uuids_of(twins()) == level_zero_uuids(gpu.devices)


def test_its_binary_is_a_native_module_that_keeps_the_options(gpu):
    program = program_of(SCALE)
    cl.clBuildProgram(program, twins(), "-DFACTOR=3 -cl-intel-256-GRF-per-thread")
    (size,) = cl.clGetProgramInfo(program, "BINARY_SIZES")
    binary = ctypes.create_string_buffer(size)
    buffers = (ctypes.c_void_p * 1)(ctypes.addressof(binary))
    get_info = ctypes.CDLL("libOpenCL.so.1").clGetProgramInfo
    assert get_info(ctypes.c_void_p(int(program)), 0x1166, ctypes.c_size_t(8), buffers, None) == 0
    assert scaled(gpu, gpu.module(format="NATIVE", pInputModule=binary.raw)) == [3, 6]


def test_it_refuses_bad_code_and_work(gpu):
    program = program_of(SCALE)
    assert failure(cl.clBuildProgram, program, twins(), "") == "CL_BUILD_PROGRAM_FAILURE"
    assert "FACTOR" in cl.clGetProgramBuildInfo(program, twins()[0], "LOG")
    context = cl.clGetProgramInfo(program, "CONTEXT")
    queue = failure(cl.clCreateCommandQueueWithProperties, context, twins()[0], None)
    assert queue == "CL_INVALID_OPERATION"


def test_a_module_in_intels_format_for_opencl_c(gpu):
    module = gpu.module(format=3, pInputModule=SCALE.encode(), pBuildFlags="-DFACTOR=5")
    binary = ze.zeModuleGetNativeBinary(module)
    assert scaled(gpu, gpu.module(format="NATIVE", pInputModule=binary)) == [5, 10]
    with gpu.refuses("MODULE_BUILD_FAILURE"):
        gpu.module(format="IL_SPIRV", pInputModule=SCALE.encode(), pBuildFlags="-DFACTOR=5")


def test_the_sizes_of_structs_and_typedefs_are_known(gpu):
    source = b"""
        typedef struct { int terms[5]; } Terms;
        typedef char Small;
        kernel void pick(global int *out, Terms all, Small which) { *out = all.terms[which]; }
    """
    kernel = gpu.kernel(gpu.module(format="NATIVE", pInputModule=source), "pick")
    out, commands = gpu.array(0), gpu.in_order()
    values = [struct.pack("Q", out.address), struct.pack("5i", 1, 2, 3, 4, 5), bytes([4])]
    counts = {f"groupCount{it}": 1 for it in "XYZ"}
    sizes = {f"groupSize{it}": 1 for it in "XYZ"}
    ze.zeCommandListAppendLaunchKernelWithArguments(commands, kernel, counts, sizes, values)
    gpu.finish(commands)
    assert out.read() == [5]


@pytest.mark.parametrize(
    ("start", "adapter", "platforms"),
    [("ZeDevice()", None, 2), ("pass", None, 1), ("ZeDevice()", "opencl", 1)],
)
def test_whoever_runs_work_on_opencl_does_not_see_it(run_python, start, adapter, platforms):
    assert (
        run_python("-c", LIST_PLATFORMS.format(start), adapter=adapter).stdout == f"{platforms}\n"
    )


@pytest.mark.device(TILES=2, ZE_FLAT_DEVICE_HIERARCHY="COMPOSITE")
def test_tiles_have_twins_too(gpu):
    tiles = ze.zeDeviceGetSubDevices(gpu.handle)
    by_numa_domain = [0x1088, 1, 0]
    found = cl.clCreateSubDevices(twins()[0], by_numa_domain)
    assert len(found) == 2
    assert uuids_of(found) == level_zero_uuids(tiles)
