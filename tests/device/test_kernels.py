import os
import struct

import pytest

from callproof.api.kit import Array, Local, int32, ze

LIBRARY = "-library-compilation -ze-take-global-address"
ONE_GROUP = {f"groupCount{axis}": 1 for axis in "XYZ"}
SOURCE = b"""
kernel void scale(global int *data, uint factor, local int *scratch) {
    scratch[0] = factor;
    data[get_global_id(0)] *= scratch[0];
}
"""


def address(array):
    return struct.pack("Q", array.address)


def launch_with_arguments(gpu, kernel, size, *arguments):
    commands, group = gpu.in_order(), {"groupSizeX": size, "groupSizeY": 1, "groupSizeZ": 1}
    ze.zeCommandListAppendLaunchKernelWithArguments(commands, kernel, ONE_GROUP, group, arguments)
    gpu.finish(commands)


def constants(values):
    return {"pConstantIds": list(values), "pConstantValues": list(values.values())}


def program_of(gpu, *names, log=None):
    inputs = {"stype": "MODULE_PROGRAM_EXP_DESC", "pInputModules": [gpu.spirv(it) for it in names]}
    return gpu.module(log, format="IL_SPIRV", pNext=inputs)


def test_argument_sizes_come_from_the_signature(gpu):
    out, mixed = gpu.array(*[0] * 6), struct.pack("bq3h2x", 2, 3 << 32, 0, 0, 4)
    arguments = (address(out), b"\1", mixed, struct.pack("4i", 0, 0, 5, 0), struct.pack("d", 6))
    launch_with_arguments(gpu, gpu.feature("unpack"), 1, *arguments)
    assert out.read() == [1, 2, 3, 4, 5, 6]

    launch_with_arguments(gpu, gpu.feature("reverse_groups"), 4, address(out), struct.pack("Q", 16))
    assert out.read() == [4, 3, 2, 1, 5, 6]


@pytest.mark.device(SCHEDULE="lazy")
def test_a_launch_keeps_the_state_that_the_kernel_had(gpu):
    commands, add, data = gpu.in_order(), gpu.feature("add"), gpu.array(0, 0, 0, 0)
    gpu.launch(commands, add, 2, data, 1)
    ze.zeKernelSetGlobalOffsetExp(add, 1, 0, 0)
    gpu.launch(commands, add, 2, data, 10)
    gpu.launch(commands, gpu.feature("reverse_groups"), 4, data, Local(8), group=2)
    gpu.release(add, gpu.features)
    gpu.finish(commands)
    assert data.read() == [11, 1, 0, 10]


def test_an_indirect_launch_reads_its_size_when_it_runs(gpu):
    commands, add, gate = gpu.in_order(), gpu.feature("add"), gpu.event()
    data, groups = gpu.array(0, 0, 0), gpu.array(1, 1, 1)
    ze.zeKernelSetArgumentValue(add, 0, address(data))
    ze.zeKernelSetArgumentValue(add, 1, int32(1))
    ze.zeCommandListAppendLaunchKernelIndirect(commands, add, groups, None, [gate])
    groups.write([2, 1, 1])
    ze.zeEventHostSignal(gate)
    gpu.finish(commands)
    assert data.read() == [1, 1, 0]


def test_specialisation_constants_reach_the_kernel_and_its_binary(gpu):
    def values(module):
        gpu.run(gpu.kernel(module, "constants"), 1, out := gpu.array(0, 0, 0))
        return out.read()

    def build(chosen):
        spirv = gpu.spirv("features")
        return gpu.module(format="IL_SPIRV", pInputModule=spirv, pConstants=constants(chosen))

    assert values(build({1: int32(11)})) == [11, 20, 0]
    binary = ze.zeModuleGetNativeBinary(build({2: struct.pack("q", 22 << 32), 3: b"\1"}))
    assert values(gpu.module(format="NATIVE", pInputModule=bytes(binary))) == [10, 22, 1]
    with gpu.refuses("MODULE_BUILD_FAILURE"):
        build({9: int32(0)})


def test_a_device_global_is_shared_with_the_host(gpu):
    size, base = ze.zeModuleGetGlobalPointer(gpu.features, "total")
    total, out, commands = Array(base, 1), gpu.array(0, 0), gpu.in_order()
    gpu.copy(commands, out.part(0, 1), total)
    gpu.copy(commands, total, gpu.array(30))
    gpu.launch(commands, gpu.feature("accumulate"), 1, 7)
    gpu.copy(commands, out.part(1, 1), total)
    gpu.finish(commands)
    assert (size, out.read()) == (4, [5, 37])


def test_static_link(gpu):
    module = program_of(gpu, "user", "relay", "counter")
    gpu.run(gpu.kernel(module, "take"), 1, out := gpu.array(0, 0))
    assert out.read() == [202, 101]
    with gpu.refuses("INVALID_MODULE_UNLINKED"):
        gpu.kernel(program_of(gpu, "user", "relay"), "take")
    with gpu.refuses("MODULE_BUILD_FAILURE") as written:
        program_of(gpu, "counter", "rival", log=True)
    assert "more than once" in ze.zeModuleBuildLogGetString(written["phBuildLog"])


def test_dynamic_link_calls_across_modules_and_shares_their_variables(gpu):
    user = gpu.build(gpu.spirv("user"))
    relay, counter, rival = (
        gpu.build(gpu.spirv(it), LIBRARY) for it in ("relay", "counter", "rival")
    )
    with gpu.refuses("MODULE_LINK_FAILURE") as written:
        ze.zeModuleDynamicLink([user, counter], phLinkLog=True)
    assert "twice_next" in ze.zeModuleBuildLogGetString(written["phLinkLog"])
    with gpu.refuses("MODULE_LINK_FAILURE"):
        ze.zeModuleDynamicLink([relay, gpu.build(gpu.spirv("counter"))])

    ze.zeModuleDynamicLink([user, relay, counter, rival])
    out = gpu.array(0, 0, 0, 0)
    gpu.run(gpu.kernel(counter, "take_here"), 1, out)
    gpu.run(gpu.kernel(user, "take"), 1, out.part(1, 2))
    gpu.run(gpu.kernel(counter, "take_here"), 1, out.part(3, 1))
    assert out.read() == [101, 204, 102, 103]
    assert ze.zeModuleGetProperties(user)["flags"] == ["ZE_MODULE_PROPERTY_FLAG_IMPORTS"]


def test_a_variable_that_cannot_be_shared_fails_the_link(gpu):
    pair = [gpu.build(gpu.spirv(it), LIBRARY) for it in ("ping", "pong")]
    with gpu.refuses("MODULE_LINK_FAILURE") as written:
        ze.zeModuleDynamicLink(pair, phLinkLog=True)
    assert "cannot share the variable" in ze.zeModuleBuildLogGetString(written["phLinkLog"])


def test_a_native_module_is_opencl_c(gpu):
    scale, data = (
        gpu.kernel(gpu.module(format="NATIVE", pInputModule=SOURCE), "scale"),
        gpu.array(3),
    )
    launch_with_arguments(gpu, scale, 1, address(data), int32(5), struct.pack("Q", 4))
    assert data.read() == [15]
    with gpu.refuses("MODULE_BUILD_FAILURE") as written:
        gpu.module(True, format="NATIVE", pInputModule=b"kernel void f() { unheard_of; }")
    assert "unheard_of" in ze.zeModuleBuildLogGetString(written["phBuildLog"])


def test_broken_modules_are_refused(gpu):
    spirv = gpu.spirv("features")
    for broken in (b"text", spirv[:20], spirv[:24], spirv[:-2], spirv[:20] + bytes(8)):
        with gpu.refuses("MODULE_BUILD_FAILURE"):
            gpu.build(broken)
    with gpu.refuses("MODULE_BUILD_FAILURE"):
        gpu.module(format="NATIVE", pInputModule=bytes(64))


def test_a_launch_that_opencl_refuses_loses_the_device(gpu):
    heard = gpu.listen()
    with gpu.refuses("DEVICE_LOST"):
        gpu.run(gpu.feature("reverse_groups"), 1, gpu.array(0), Local(1 << 40))
    assert "kernel reverse_groups" in heard()


@pytest.fixture
def _as_another_icd(request, environment, tmp_path):
    """By any other name, Intel's CPU runtime is treated as a device with coarse-grained SVM."""
    (link := tmp_path / "libother.so").symlink_to(environment()["CALLPROOF_DEVICE_OPENCL"])
    request.node.add_marker(pytest.mark.device(OPENCL=link))


@pytest.mark.usefixtures("_as_another_icd")
def test_coarse_grained_memory(gpu):
    assert " on " in ze.zeDeviceGetProperties(gpu.handle)["name"]
    on_device, host, commands = gpu.device_array(2), gpu.host_array(2), gpu.in_order()
    where = gpu.array(*struct.unpack("2i", address(on_device)))
    gpu.fill(commands, on_device, 1)
    gpu.launch(commands, gpu.feature("follow"), 1, where, 20)
    gpu.launch(commands, gpu.feature("add"), 1, on_device.part(1, 1), 3)
    gpu.copy(commands, host, on_device)
    gpu.finish(commands)
    assert host.read() == [20, 4]


def test_a_forked_child_can_still_call_the_driver(gpu):
    gpu.run(gpu.feature("add"), 1, data := gpu.array(0), 1)
    if (child := os.fork()) == 0:
        gpu.release(data)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
