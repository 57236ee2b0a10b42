"""Launches kernels with the symbols that SYCL would give them, through UR and through OpenCL."""

import sys

from callproof.api.kit import UrDevice, cl, ur

SCALE = "N3app5ScaleI{}EE"
SYMBOLS = [
    "_ZTS" + SCALE.format("f"),
    "_ZTS" + SCALE.format("d"),
    f"_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI{SCALE.format('f')}EE",
    "_ZTSN1a4StepE",
    "_ZTSN1b4StepE",
]
SOURCE = "".join(f"kernel void {it}() {{}}\n" for it in SYMBOLS)


def on_ur():
    with UrDevice() as device:
        program = ur.urProgramCreateWithBinary(device.context, [device.handle], [SOURCE.encode()])
        ur.urProgramBuildExp(program, [device.handle])
        queue = device.queue()
        for symbol in sys.argv[1:] or SYMBOLS:
            kernel = device.kernel(program, symbol)
            device.launch(queue, kernel, 1)
            ur.urQueueFinish(queue)
            device.release(kernel)
        device.release(queue, program)


def on_opencl():
    device = cl.clGetDeviceIDs(cl.clGetPlatformIDs()[0], "ALL")[0]
    context = cl.clCreateContext(None, [device])
    queue = cl.clCreateCommandQueueWithProperties(context, device)
    program = cl.clCreateProgramWithSource(context, [SOURCE])
    cl.clBuildProgram(program, [device])
    kernels = cl.clCreateKernelsInProgram(program)
    for kernel in kernels:
        cl.clGetKernelInfo(kernel, "FUNCTION_NAME")
        cl.clEnqueueTask(queue, kernel)
    cl.clEnqueueTask(queue, cl.clCloneKernel(cl.clCreateKernel(program, SYMBOLS[1])))
    cl.clFinish(queue)


on_opencl() if "opencl" in sys.argv else on_ur()
