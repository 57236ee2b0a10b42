"""OpenCL programs that give an object to a stranger or forget a flush, and their clean twins."""

import os
import signal
import struct
import threading
import time

from cl_faults import PROFILING, QUEUE_PROPERTIES
from cl_faults import Rig as OneContext
from scenarios import main, refused
from turns import in_turns

from callproof.api.kit import cl, int32

SOURCE = "kernel void put(global int *a, int b) { *a = b; }"
STATUS, COMPLETE = "COMMAND_EXECUTION_STATUS", (0, "CL_COMPLETE")


class Rig(OneContext):
    def context_for(self, faulty):
        return self.keep(cl.clCreateContext(None, [self.device])) if faulty else self.context

    def buffer_of(self, context):
        return self.keep(cl.clCreateBuffer(context, "READ_WRITE", 64))

    def kernel(self):
        program = self.keep(cl.clCreateProgramWithSource(self.context, [SOURCE]))
        cl.clBuildProgram(program, [self.device])
        return self.keep(cl.clCreateKernel(program, "put"))

    def gated(self, queue):
        """The event of a fill that starts once `self.gate` is set."""
        self.gate = self.keep(cl.clCreateUserEvent(self.context))
        return self.fill(queue, self.buffer(), [self.gate])


def buffer_of_another_context(rig, faulty):
    with refused():
        rig.fill(rig.queue(), rig.buffer_of(rig.context_for(faulty)))


def argument_of_another_context(rig, faulty):
    with refused():
        cl.clSetKernelArg(rig.kernel(), 0, struct.pack("Q", rig.buffer_of(rig.context_for(faulty))))


def wait_for_two_contexts(rig, faulty):
    contexts = rig.context, rig.context_for(faulty)
    events = [rig.keep(cl.clCreateUserEvent(it)) for it in contexts]
    for event in events:
        cl.clSetUserEventStatus(event, 0)
    with refused():
        cl.clWaitForEvents(events)


def svm_of_another_context(rig, faulty):
    context, queue = rig.context_for(faulty), rig.queue()
    data = cl.clSVMAlloc(context, "READ_WRITE", 64)
    with refused():
        cl.clEnqueueSVMMemFill(queue, data, int32(1), size=64)
    cl.clFinish(queue)
    cl.clSVMFree(context, data)


def profiling_without_the_flag(rig, faulty):
    properties = [QUEUE_PROPERTIES, 0 if faulty else PROFILING, 0]
    queue = rig.keep(cl.clCreateCommandQueueWithProperties(rig.context, rig.device, properties))
    cl.clWaitForEvents([event := rig.fill(queue, rig.buffer())])
    with refused():
        cl.clGetEventProfilingInfo(event, "CL_PROFILING_COMMAND_END")


def argument_of_another_thread(rig, faulty):
    kernel, queue = rig.kernel(), rig.queue()
    cl.clSetKernelArg(kernel, 0, struct.pack("Q", rig.buffer()))

    def act(turn):
        if turn.islower():
            cl.clSetKernelArg(kernel, 1, int32(ord(turn)))
        else:
            cl.clEnqueueNDRangeKernel(queue, kernel, None, [1])

    in_turns("abAB" if faulty else "aAbB", act)


def wait_through_two_queues(rig, faulty):
    """The flush may come after the command that needs it, and the middle queue has one."""
    first, second, third = rig.queue(), rig.queue(), rig.queue()
    middle = rig.fill(second, rig.buffer(), [rig.fill(first, rig.buffer())])
    rig.fill(third, rig.buffer(), [middle])
    for queue in (second,) if faulty else (first, second):
        cl.clFlush(queue)
    cl.clFinish(third)


def flush_before_the_work(rig, faulty):
    first, second = rig.queue(), rig.queue()
    cl.clFlush(first)
    filled = rig.fill(first, buffer := rig.buffer())
    if not faulty:
        cl.clRetainCommandQueue(first)
        cl.clReleaseCommandQueue(first)  # which flushes it
    cl.clEnqueueReadBuffer(second, buffer, True, 0, 64, bytearray(64), [filled])


def loop_of_polls(rig, faulty):
    event = rig.gated(queue := rig.queue())
    if not faulty:
        cl.clFlush(queue)
    opener = threading.Timer(0, cl.clSetUserEventStatus, (rig.gate, 0))
    cl.clGetEventInfo(event, STATUS)
    opener.start()
    while cl.clGetEventInfo(event, STATUS) not in COMPLETE:
        time.sleep(0.001)
    opener.join()
    rig.buffer()


def poll_and_then_wait(rig, _):
    event = rig.gated(rig.queue())
    for _ in range(3):
        cl.clGetEventInfo(event, STATUS)
    cl.clSetUserEventStatus(rig.gate, 0)
    cl.clWaitForEvents([event])


def wait_for_both_queues(rig, _):
    filled = rig.fill(rig.queue(), rig.buffer())
    cl.clWaitForEvents([rig.fill(rig.queue(), rig.buffer(), [filled]), filled])


def single_poll(rig, _):
    filled = rig.gated(rig.queue())
    done = threading.Event()
    cl.clSetEventCallback(filled, 0, lambda *_: done.set())
    cl.clSetUserEventStatus(rig.gate, 0)
    done.wait()
    time.sleep(0.05)
    assert cl.clGetEventInfo(filled, STATUS) in COMPLETE


def killed_while_it_polls(rig, faulty):
    event = rig.gated(queue := rig.queue())
    if not faulty:
        cl.clFlush(queue)
    for _ in range(10):
        cl.clGetEventInfo(event, STATUS)
    os.kill(os.getpid(), signal.SIGKILL)


def forked_child(rig, faulty):
    """The child makes a context of its own, or takes its parent's."""
    if os.fork() == 0:
        rig.buffer_of(rig.context_for(not faulty))
        os._exit(0)
    os.wait()


if __name__ == "__main__":
    main(globals(), Rig)
