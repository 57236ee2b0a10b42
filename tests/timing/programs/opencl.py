"""Runs commands on OpenCL queues with and without profiling, and prints what it is told as JSON.

opencl.py [ROUNDS]: the longest kernel loops so often.
"""

import json
import sys

from callproof import region
from callproof.api.kit import CallFailed, cl, int32

PROPERTIES, OUT_OF_ORDER, PROFILING = 0x1093, 1, 2
SOURCE = """kernel void spin(global float *data, int rounds) {
    float value = data[get_global_id(0)];
    for (int i = 0; i < rounds; i++)
        value = value * 0.999f + 1;
    data[get_global_id(0)] = value;
}"""
ITEMS, ROUNDS = 1024, int(sys.argv[1]) if sys.argv[1:] else 4096

device = cl.clGetDeviceIDs(cl.clGetPlatformIDs()[0], "ALL")[0]
context = cl.clCreateContext(None, [device])
program = cl.clCreateProgramWithSource(context, [SOURCE])
cl.clBuildProgram(program, [device])
kernel = cl.clCreateKernel(program, "spin")
data, other = (cl.clCreateBuffer(context, "READ_WRITE", 4 * ITEMS) for _ in range(2))
cl.clSetKernelArg(kernel, 0, int(data).to_bytes(8, "little"))


def new_queue(*properties):
    return cl.clCreateCommandQueueWithProperties(context, device, [*properties] or None)


def launch(queue, rounds, **more):
    cl.clSetKernelArg(kernel, 1, int32(rounds))
    return cl.clEnqueueNDRangeKernel(queue, kernel, global_work_size=[ITEMS], **more)


def answer(ask, *arguments):
    try:
        return repr(ask(*arguments))
    except CallFailed as error:
        return str(error.result)


def work(queue, **more):
    yield cl.clEnqueueFillBuffer(queue, data, int32(0), size=4 * ITEMS, **more)
    yield from (launch(queue, ROUNDS >> shift, **more) for shift in (8, 4, 0))
    yield cl.clEnqueueCopyBuffer(queue, data, other, size=4 * ITEMS, **more)


def profiled():
    events = list(work(queue := new_queue(PROPERTIES, PROFILING), event=True))
    cl.clFinish(queue)
    times = [[cl.clGetEventProfilingInfo(it, at) for at in ("START", "END")] for it in events]
    cl.release(*events, queue)
    return times


def without_events():
    list(work(queue := new_queue()))
    cl.clFinish(queue)
    cl.release(queue)


def unprofiled():
    answers = []
    for queue in new_queue(), new_queue(PROPERTIES, 0), cl.clCreateCommandQueue(context, device):
        event = launch(queue, 1, event=True)
        cl.clWaitForEvents([event])
        answers.append(answer(cl.clGetEventProfilingInfo, event, "START"))
        for question in "PROPERTIES", "PROPERTIES_ARRAY":
            answers.append(answer(cl.clGetCommandQueueInfo, queue, question))
        cl.release(event, queue)
    return answers


def overtaken():
    queue, gate = new_queue(PROPERTIES, OUT_OF_ORDER), cl.clCreateUserEvent(context)
    held = launch(queue, 1, event_wait_list=[gate], event=True)
    cl.clEnqueueFillBuffer(queue, other, int32(0), size=4 * ITEMS)
    references = cl.clGetEventInfo(held, "REFERENCE_COUNT")
    cl.clSetUserEventStatus(gate, 0)
    cl.clFinish(queue)
    cl.release(held, gate, queue)
    return references


def many():
    queue = new_queue()
    for _ in range(300):
        cl.clEnqueueFillBuffer(queue, other, int32(0), size=4)
    cl.clFinish(queue)
    cl.release(queue)


told = {}
for case in profiled, without_events, unprofiled, overtaken, many:
    with region(case.__name__):
        told[case.__name__] = case()
print(json.dumps(told))
cl.release(data, other, kernel, program, context)
