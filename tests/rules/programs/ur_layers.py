"""Mistakes of a UR program that its adapter only passes on to the driver."""

from scenarios import main, refused
from ur_faults import Rig

from callproof.api.kit import int32, ur


def race_on_a_buffer(rig, _):
    buffer = rig.keep(ur.urMemBufferCreate(rig.context, "READ_WRITE", 64))
    for queue in (rig.kept_queue(), rig.kept_queue()):
        ur.urEnqueueMemBufferFill(queue, buffer, int32(1), offset=0, size=64)


def copy_over_its_source(rig, _):
    data = rig.array()
    with refused():
        rig.copy(rig.kept_queue(), data.part(0, 8), data.part(4, 8))


def free_before_a_replay(rig, _):
    queue, data = rig.kept_queue(), rig.array()
    graph = rig.keep(ur.urCommandBufferCreateExp(rig.context, rig.handle, {}))
    ur.urCommandBufferAppendUSMMemcpyExp(graph, rig.array(), data, 64, pSyncPoint=True)
    ur.urCommandBufferFinalizeExp(graph)
    rig.release(rig.forget(data))
    ur.urEnqueueCommandBufferExp(queue, graph)


def wait_during_a_capture(rig, _):
    queue = rig.kept_queue()
    ur.urQueueBeginGraphCaptureExp(queue)
    rig.fill(queue, rig.array(), 1)
    with refused():
        ur.urQueueFinish(queue)
    rig.keep(ur.urQueueEndGraphCaptureExp(queue))


def in_order_fill_and_copy(rig, _):
    data = rig.array()
    filled = rig.keep(rig.fill(rig.kept_queue(), data, 1, event=True))
    queue = rig.kept_queue()
    ur.urEnqueueEventsWait(queue, [filled])
    rig.copy(queue, rig.array(), data)


if __name__ == "__main__":
    main(globals(), Rig)
