"""OpenCL programs with a fault, and their clean twins."""

import time

from scenarios import main, refused

from callproof.api.kit import cl, int32

QUEUE_PROPERTIES, OUT_OF_ORDER = 0x1093, 1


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


if __name__ == "__main__":
    main(globals(), Rig)
