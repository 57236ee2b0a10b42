"""OpenCL programs with a fault, and their clean twins."""

import struct
import time

from scenarios import MEMORY_KERNELS, main, refused

from callproof.api.kit import cl, int32

QUEUE_PROPERTIES, OUT_OF_ORDER, PROFILING = 0x1093, 1, 2


class Rig:
    def __init__(self):
        self.device = cl.clGetDeviceIDs(cl.clGetPlatformIDs()[0], "ALL")[0]
        self.context = cl.clCreateContext(None, [self.device])
        self.made, self.queues = [self.context], []

    def keep(self, thing):
        self.made.append(thing)
        return thing

    def queue(self, in_order=True):
        properties = [QUEUE_PROPERTIES, 0 if in_order else OUT_OF_ORDER, 0]
        queue = cl.clCreateCommandQueueWithProperties(self.context, self.device, properties)
        self.queues.append(queue)
        return self.keep(queue)

    def buffer(self):
        return self.keep(cl.clCreateBuffer(self.context, "READ_WRITE", 64))

    def fill(self, queue, buffer, waits=None):
        arguments = {"size": 64, "event_wait_list": waits, "event": True}
        return self.keep(cl.clEnqueueFillBuffer(queue, buffer, int32(1), **arguments))

    def finish(self):
        for queue in self.queues:
            cl.clFinish(queue)
        cl.release(*reversed(self.made))


def user_event_never_set(rig, faulty):
    gate = rig.keep(cl.clCreateUserEvent(rig.context))
    rig.fill(rig.queue(), rig.buffer(), [gate])
    if faulty:
        rig.made, rig.queues = [], []
    else:
        cl.clSetUserEventStatus(gate, 0)


def out_of_order_queue(rig, faulty):
    queue, buffer = rig.queue(in_order=False), rig.buffer()
    rig.fill(queue, buffer)
    enqueue = cl.clEnqueueMarkerWithWaitList if faulty else cl.clEnqueueBarrierWithWaitList
    enqueue(queue)
    cl.clEnqueueCopyBuffer(queue, buffer, rig.buffer(), size=64)


def free_under_fill(rig, faulty):
    queue, data = rig.queue(), cl.clSVMAlloc(rig.context, "READ_WRITE", 64)
    done = rig.keep(cl.clEnqueueSVMMemFill(queue, data, int32(1), size=64, event=True))
    if faulty:
        # The work is over, but no call has said so.
        cl.clFlush(queue)
        time.sleep(0.2)
    else:
        cl.clWaitForEvents([done])
    cl.clSVMFree(rig.context, data)


def read_past_a_buffer(rig, faulty):
    with refused():
        cl.clEnqueueReadBuffer(rig.queue(), rig.buffer(), True, 4 * faulty, 64, bytearray(64))


def sub_buffer_and_its_parent(rig, faulty):
    queue, whole = rig.queue(in_order=False), rig.keep(cl.clCreateBuffer(rig.context, 0, 256))
    region = {"origin": 128, "size": 64}
    rig.fill(queue, rig.keep(cl.clCreateSubBuffer(whole, 0, "REGION", region)))
    cl.clEnqueueFillBuffer(queue, whole, int32(2), offset=128 * faulty, size=128)


def interleaved_rectangles(rig, faulty):
    queue, source, target = rig.queue(in_order=False), rig.buffer(), rig.buffer()
    for x in (0, 8 - faulty):
        cl.clEnqueueCopyBufferRect(queue, source, target, [0] * 3, [x, 0, 0], [8, 4, 1], 0, 0, 16)


def free_on_another_queue(rig, faulty):
    queue, data = rig.queue(), cl.clSVMAlloc(rig.context, "READ_WRITE", 64)
    cl.clEnqueueSVMMemFill(queue, data, int32(1), size=64)
    if faulty:
        cl.clFlush(queue)
        time.sleep(0.2)
    cl.clEnqueueSVMFree(rig.queue() if faulty else queue, [data])


def produce(rig, buffer, size, offset=0):
    program = rig.keep(cl.clCreateProgramWithIL(rig.context, MEMORY_KERNELS.read_bytes()))
    cl.clBuildProgram(program)
    kernel = rig.keep(cl.clCreateKernel(program, "produce"))
    cl.clSetKernelArg(kernel, 0, arg_value=struct.pack("Q", buffer))
    cl.clEnqueueNDRangeKernel(rig.queue(), kernel, [offset], [size])


def kernel_on_a_sub_buffer(rig, faulty):
    whole = rig.keep(cl.clCreateBuffer(rig.context, "READ_WRITE", 8192))
    part = rig.keep(
        cl.clCreateSubBuffer(whole, "READ_WRITE", "REGION", {"origin": 4096, "size": 64})
    )
    produce(rig, part, 16)
    produce(rig, whole, 16, offset=1008 + faulty)


def kernel_past_a_buffer(rig, faulty):
    whole = rig.keep(cl.clCreateBuffer(rig.context, "READ_WRITE", 8192))
    part = rig.keep(cl.clCreateSubBuffer(whole, "READ_WRITE", "REGION", {"origin": 0, "size": 64}))
    produce(rig, part, 16 + faulty)


def forgotten_retain(rig, faulty):
    buffer = rig.buffer()
    cl.clRetainMemObject(buffer)
    if not faulty:
        cl.clReleaseMemObject(buffer)


def queue_after_release(rig, faulty):
    """Its event keeps the queue's memory alive, so the fault does no harm."""
    queue = rig.queue()
    cl.clWaitForEvents([rig.fill(queue, rig.buffer())])
    if faulty:
        rig.made.remove(rig.queues.pop())
        cl.clReleaseCommandQueue(queue)
    with refused():
        cl.clFlush(queue)


def completion_by_profiling(rig, faulty):
    properties = [QUEUE_PROPERTIES, PROFILING, 0]
    queue = rig.keep(cl.clCreateCommandQueueWithProperties(rig.context, rig.device, properties))
    buffer = rig.buffer()
    filled = rig.fill(queue, buffer)
    cl.clFlush(queue)
    while not faulty:
        with refused():
            cl.clGetEventProfilingInfo(filled, "CL_PROFILING_COMMAND_END")
            break
    rig.fill(rig.queue(), buffer)
    rig.queues.append(queue)


def _image(rig):
    """4 by 4 texels of 4 bytes."""
    format = {"image_channel_order": "CL_RGBA", "image_channel_data_type": "CL_UNSIGNED_INT8"}
    desc = {"image_type": "CL_MEM_OBJECT_IMAGE2D", "image_width": 4, "image_height": 4}
    return rig.keep(cl.clCreateImage(rig.context, "READ_WRITE", format, desc))


def image_past_a_buffer(rig, faulty):
    with refused():
        cl.clEnqueueCopyImageToBuffer(
            rig.queue(), _image(rig), rig.buffer(), [0, 0, 0], [4, 4, 1], 4 * faulty
        )


def padded_rows_past_the_end(rig, faulty):
    texels, pitch = cl.clSVMAlloc(rig.context, "READ_WRITE", 64), 52 if faulty else 48
    cl.clEnqueueWriteImage(rig.queue(), _image(rig), True, [0, 0, 0], [4, 2, 1], pitch, 0, texels)
    cl.clSVMFree(rig.context, texels)


def image_from_a_buffer_being_filled(rig, faulty):
    queue, buffer = rig.queue(), rig.buffer()
    rig.fill(rig.queue() if faulty else queue, buffer)
    cl.clEnqueueCopyBufferToImage(queue, buffer, _image(rig), 0, [0, 0, 0], [4, 4, 1])


def fill_behind_an_enqueued_free(rig, faulty):
    queue, data = rig.queue(), cl.clSVMAlloc(rig.context, "READ_WRITE", 64)
    gate = rig.keep(cl.clCreateUserEvent(rig.context))
    cl.clEnqueueMarkerWithWaitList(queue, [gate])
    steps = [
        lambda: cl.clEnqueueSVMMemFill(queue, data, int32(1), size=64),
        lambda: cl.clEnqueueSVMFree(queue, [data]),
    ]
    for step in reversed(steps) if faulty else steps:
        step()
    if faulty:
        rig.made, rig.queues = [], []  # it would crash if it ran
    else:
        cl.clSetUserEventStatus(gate, 0)


def order_switched_off(rig, _):
    queue, buffer = rig.queue(), rig.buffer()
    rig.fill(queue, buffer)
    with refused():
        cl.clSetCommandQueueProperty(queue, OUT_OF_ORDER, True)
    rig.fill(queue, buffer)


if __name__ == "__main__":
    main(globals(), Rig)
