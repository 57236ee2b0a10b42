"""UR programs that give an object to a stranger, and their clean twins. Two devices."""

import os

from scenarios import KERNELS, main, refused
from ur_faults import Rig as OneDevice

from callproof.api.kit import Array, ur


class Rig(OneDevice):
    def use_both_devices(self):
        ur.urContextRelease(self.context)
        self.context = ur.urContextCreate(self.devices)

    def context_for(self, faulty):
        return self.keep(ur.urContextCreate([self.handle])) if faulty else self.context

    def memory_of(self, device):
        return self.keep(Array(ur.urUSMDeviceAlloc(self.context, device, size=64), 16))

    def queue_of(self, context, device):
        self.queues.append(self.keep(ur.urQueueCreate(context, device, {})))
        return self.queues[-1]

    def adder(self):
        return self.keep(self.kernel(self.keep(self.build(KERNELS)), "add"))


def copy_to_another_context(rig, faulty):
    context = rig.context_for(faulty)
    pinned = Array(ur.urUSMHostAlloc(context, size=64), 16)
    rig.copy(rig.kept_queue(), pinned, rig.array(), blocking=True)
    ur.urUSMFree(context, pinned)


def wait_for_another_context(rig, faulty):
    first = rig.queue_of(rig.context_for(faulty), rig.handle)
    marker = rig.keep(ur.urEnqueueEventsWait(first, phEvent=True))
    rig.fill(rig.kept_queue(), rig.array(), 1, waits=[marker])


def buffer_of_another_context(rig, faulty):
    whole = rig.keep(ur.urMemBufferCreate(rig.context_for(faulty), "READ_WRITE", 256))
    part = rig.keep(ur.urMemBufferPartition(whole, "READ_WRITE", "REGION", {"size": 64}))
    ur.urEnqueueMemBufferRead(rig.kept_queue(), part, True, 0, 64, bytearray(64))


def what_contexts_may_share(rig, _):
    """A host wait, and host memory that a buffer is read into."""
    other = rig.context_for(True)
    queues = rig.kept_queue(), rig.queue_of(other, rig.handle)
    ur.urEventWait([rig.keep(ur.urEnqueueEventsWait(it, phEvent=True)) for it in queues])
    buffer = rig.keep(ur.urMemBufferCreate(other, "READ_WRITE", 64))
    ur.urEnqueueMemBufferRead(queues[1], buffer, True, 0, 64, rig.keep(rig.host_array(16)))


def device_outside_the_context(rig, faulty):
    with refused():
        rig.queue_of(rig.context, rig.devices[faulty])


def kernel_built_for_another_device(rig, faulty):
    rig.use_both_devices()
    queue, data = rig.queue_of(rig.context, rig.devices[faulty]), rig.keep(rig.host_array(16))
    with refused():
        rig.launch(queue, rig.adder(), 16, data, 1)


def peer_never_enabled(rig, faulty):
    rig.use_both_devices()
    queue, data = rig.kept_queue(), rig.memory_of(rig.devices[1])
    rig.copy(queue, data, rig.array())
    if not faulty:
        ur.urUsmP2PEnablePeerAccessExp(*rig.devices)
    rig.launch(queue, rig.adder(), 16, data, 1)


def peer_disabled_again(rig, faulty):
    rig.use_both_devices()
    ur.urUsmP2PEnablePeerAccessExp(*rig.devices)
    if faulty:
        ur.urUsmP2PDisablePeerAccessExp(*rig.devices)
    rig.launch(rig.kept_queue(), rig.adder(), 16, rig.memory_of(rig.devices[1]), 1)


def profiling_without_the_flag(rig, faulty):
    queue = rig.kept_queue(*["PROFILING_ENABLE"] * (not faulty))
    event = rig.keep(rig.fill(queue, rig.array(), 1, event=True))
    ur.urEventWait([event])
    with refused():
        ur.urEventGetProfilingInfo(event, "COMMAND_END")


def forked_child(rig, faulty):
    queue, data = rig.kept_queue(), rig.array()
    if os.fork() == 0:
        if faulty:
            rig.fill(queue, data, 1)
        os._exit(0)
    os.wait()


def forked_child_that_releases(rig, _):
    queue = rig.kept_queue()
    if os.fork() == 0:
        ur.urQueueRetain(queue)
        ur.urQueueRelease(queue)
        os._exit(0)
    os.wait()


if __name__ == "__main__":
    main(globals(), Rig)
