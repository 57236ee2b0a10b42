"""Each convention of the bindings, on OpenCL's CPU runtime and on Level Zero."""

import struct
import threading

import pytest

from callproof.api.kit import CallFailed, ZeDevice, cl, int32, ze

SOURCE = "kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }"

(platform,) = cl.clGetPlatformIDs()
(device,) = cl.clGetDeviceIDs(platform, "CPU")
assert cl.clGetDeviceInfo(device, "CL_DEVICE_TYPE") == ["CL_DEVICE_TYPE_CPU"]
assert cl.clGetDeviceInfo(device, "AVAILABLE") is True
context = cl.clCreateContext(["CL_CONTEXT_PLATFORM", platform], [device])
queue = cl.clCreateCommandQueueWithProperties(context, device)
program = cl.clCreateProgramWithSource(context, [SOURCE])
cl.clBuildProgram(program, [device], "")
with pytest.raises(CallFailed, match="clCreateKernel returned CL_INVALID_KERNEL_NAME"):
    cl.clCreateKernel(program, "absent")
kernel = cl.clCreateKernel(program, "add")
data, host = cl.clDeviceMemAllocINTEL(context, device, size=8), bytearray(8)
cl.clEnqueueMemFillINTEL(queue, data, int32(1), 8)
cl.clSetKernelArgMemPointerINTEL(kernel, 0, data)
cl.clSetKernelArg(kernel, 1, int32(2))
launched = cl.clEnqueueNDRangeKernel(queue, kernel, global_work_size=[2], event=True)
called = threading.Event()
cl.clSetEventCallback(launched, "COMPLETE", lambda event, status, user_data: called.set())
cl.clEnqueueMemcpyINTEL(queue, True, host, data, 8)
assert struct.unpack("2i", host) == (3, 3)
assert called.wait(30)
cl.release(launched, kernel, program, queue)

# Every answer has the size of the type that the model gives it.
for query, answer in cl.api.types["cl_device_info"].answers.items():
    try:
        size = bytearray(8)
        cl.clGetDeviceInfo(device, query, param_value=None, param_value_size_ret=size)
    except CallFailed:
        continue
    unit, (size,) = cl.api.types[answer.removesuffix("[]")].size, struct.unpack("Q", size)
    assert size % unit == 0 if answer.endswith("[]") else size == unit, (hex(query), answer, size)

with ZeDevice() as gpu:
    chain = {"pNext": [{"stype": "DEVICE_IP_VERSION_EXT"}]}
    properties = ze.zeDeviceGetProperties(gpu.handle, pDeviceProperties=chain)
    assert properties["name"].startswith("callproof")
    assert properties["pNext"][0]["ipVersion"] > 0
    groups = ze.zeDeviceGetCommandQueueGroupProperties(gpu.handle)
    assert "ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE" in groups[0]["flags"]
    pool, (event,) = gpu.events(1)
    assert ze.zeEventQueryStatus(event) == "ZE_RESULT_NOT_READY"
    with pytest.raises(CallFailed) as failure:
        ze.zeModuleCreate(gpu.context, gpu.handle, {"pInputModule": b"junk"}, phBuildLog=True)
    assert ze.zeModuleBuildLogGetString(failure.value.outputs["phBuildLog"])
    with pytest.raises(TypeError, match="has no field indx; it has stype, pNext, index"):
        ze.zeEventCreate(pool, {"indx": 0})
    with pytest.raises(TypeError, match=r"takes \(hEvent\)"):
        ze.zeEventQueryStatus(event, event)
    with pytest.raises(ValueError, match="has no value INORDER"):
        gpu.immediate_list("INORDER")
print("done")
