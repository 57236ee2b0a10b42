"""UR programs with a fault, or that meet one of an adapter's, and their clean twins."""

import ctypes
import mmap
import signal
import threading

from scenarios import KERNELS, MEMORY_KERNELS, main, refused

from callproof.api.kit import Array, Local, UrDevice, int32, ur

OUT_OF_ORDER = "OUT_OF_ORDER_EXEC_MODE_ENABLE"


class Rig(UrDevice):
    def __init__(self):
        super().__init__()
        self.made, self.queues = [], []

    def keep(self, thing):
        self.made.append(thing)
        return thing

    def forget(self, thing):
        self.made.remove(thing)
        return thing

    def kept_queue(self, *flags):
        self.queues.append(self.keep(self.queue(*flags)))
        return self.queues[-1]

    def array(self, count=16):
        return self.keep(self.device_array(count))

    def finish(self):
        for queue in self.queues:
            ur.urQueueFinish(queue)
        self.release(*reversed(self.made))
        self.close()


def forgotten_event(rig, faulty):
    event = rig.keep(rig.fill(rig.kept_queue(OUT_OF_ORDER), rig.array(), 1, event=True))
    if faulty:
        ur.urEventRetain(event)


def event_after_release(rig, faulty):
    """v2 keeps released events in a pool, so the fault does no harm."""
    event = rig.keep(rig.fill(rig.kept_queue(), rig.array(), 1, event=True))
    if faulty:
        rig.release(rig.forget(event))
    ur.urEventWait([event])


def free_under_fill(rig, faulty):
    queue, data = rig.kept_queue(), rig.array()
    event = rig.keep(rig.fill(queue, data, 1, event=True))
    if not faulty:
        ur.urEventWait([event])
    rig.release(rig.forget(data))


def enqueued_free_on_another_queue(rig, faulty):
    first, second = rig.kept_queue(), rig.kept_queue()
    data = Array(ur.urEnqueueUSMDeviceAllocExp(first, size=64), 16)
    filled = rig.keep(rig.fill(first, data, 1, event=True))
    ur.urEnqueueEventsWait(second, None if faulty else [filled])
    ur.urEnqueueUSMFreeExp(second, pMem=data)


def rectangle_past_a_buffer(rig, faulty):
    buffer = rig.keep(ur.urMemBufferCreate(rig.context, "READ_WRITE", 64))
    rows = {"width": 8, "height": 4 + faulty, "depth": 1}
    with refused():
        ur.urEnqueueMemBufferReadRect(
            rig.kept_queue(), buffer, True, {}, {}, rows, 16, 0, 8, 0, bytearray(64)
        )


def free_under_kernel(rig, faulty):
    queue, data = rig.kept_queue(), rig.array()
    kernel = rig.keep(rig.kernel(rig.keep(rig.build(KERNELS)), "add"))
    rig.launch(queue, kernel, 16, data, 1)
    if not faulty:
        ur.urQueueFinish(queue)
    rig.release(rig.forget(data))


def _add_in_one_place(rig, sizes, waits):
    """The same launch each time, since the pool hands out the freed address again."""
    queue, addresses = rig.kept_queue(), set()
    kernel = rig.keep(rig.kernel(rig.keep(rig.build(KERNELS)), "add"))
    for size, waits_for_it in zip(sizes, waits, strict=True):
        rig.launch(queue, kernel, 16, data := rig.device_array(size), 1)
        if waits_for_it:
            ur.urQueueFinish(queue)
        rig.release(data)
        addresses.add(data.address)
    assert len(addresses) == 1


def free_under_repeated_kernel(rig, faulty):
    _add_in_one_place(rig, [16, 16, 16], [True, True, not faulty])


def repeated_kernel_on_less_memory(rig, faulty):
    _add_in_one_place(rig, [16, 16, 16 - faulty], [True] * 3)


def _after_two_fills(rig, size=16):
    """Their queue, and the next allocation in their place."""
    queue, addresses = rig.kept_queue(), set()
    for _ in range(2):
        rig.fill(queue, data := rig.device_array(16), 1)
        ur.urQueueFinish(queue)
        rig.release(data)
        addresses.add(data.address)
    heir = rig.array(size)
    assert addresses == {heir.address}
    return queue, heir


def free_under_repeated_fill(rig, faulty):
    queue, data = _after_two_fills(rig)
    rig.fill(queue, data, 1)
    if not faulty:
        ur.urQueueFinish(queue)
    rig.release(rig.forget(data))


def repeated_fill_on_less_memory(rig, faulty):
    queue, data = _after_two_fills(rig, 16 - faulty)
    with refused():
        rig.fill(queue, Array(data.address, 16), 1)


def repeated_fill_after_free(rig, faulty):
    queue, data = _after_two_fills(rig)
    if faulty:
        rig.release(rig.forget(data))
    rig.fill(queue, data, 1)


def repeated_fills_in_no_order(rig, faulty):
    queue, data = _after_two_fills(rig)
    rig.fill(queue, data, 1)
    rig.fill(rig.kept_queue() if faulty else queue, data, 1)


def fill_after_free(rig, faulty):
    _, data = rig.array(), rig.array()
    if faulty:
        rig.release(rig.forget(data))
    rig.fill(rig.kept_queue(), data.part(4, 4), 1)


def copy_into_the_slab(rig, faulty):
    with refused():
        rig.copy(rig.kept_queue(), rig.array(12), rig.array(12 + faulty))


def fill_beside_an_allocation(rig, faulty):
    rig.fill(rig.kept_queue(), rig.array(12).part(11 + faulty, 1), 1)


def release_twice(rig, faulty):
    event = rig.keep(rig.fill(rig.kept_queue(), rig.array(), 1, event=True))
    if faulty:
        rig.release(event)


def wait_for_open_batch(rig, faulty):
    """Hangs on 2026.2: only a batched queue flushes the batch that it waits for."""
    batched, other = rig.kept_queue("SUBMISSION_BATCHED"), rig.kept_queue()
    event = rig.keep(rig.fill(batched, rig.array(), 1, event=True))
    if not faulty:
        ur.urQueueFlush(batched)
    rig.fill(other, rig.array(), 2, waits=[event])
    if faulty:
        signal.setitimer(signal.ITIMER_REAL, 1)  # ends the hang
    ur.urQueueFinish(other)


def finish_after_last_event(rig, faulty):
    queue = rig.kept_queue(OUT_OF_ORDER)
    upload = rig.copy(queue, rig.array(), rig.keep(rig.host_array(16)), event=True)
    events = [rig.keep(upload), rig.keep(rig.fill(queue, rig.array(), 1, event=True))]
    ur.urEventWait([events[faulty]])
    ur.urQueueFinish(queue)
    ur.urEventWait(events)


def _command_buffer(rig):
    graph = rig.keep(ur.urCommandBufferCreateExp(rig.context, rig.handle, {}))
    ur.urCommandBufferAppendUSMMemcpyExp(graph, rig.array(), rig.array(), 64, pSyncPoint=True)
    ur.urCommandBufferFinalizeExp(graph)
    return graph


def second_replay(rig, faulty):
    queue, graph = rig.kept_queue(), _command_buffer(rig)
    for _ in range(1 + faulty):
        ur.urEnqueueCommandBufferExp(queue, graph)
        ur.urQueueFinish(queue)


def replay_after_its_event(rig, _):
    queue, graph = rig.kept_queue(), _command_buffer(rig)
    for _ in range(2):
        ur.urEventWait([rig.keep(ur.urEnqueueCommandBufferExp(queue, graph, phEvent=True))])


def fill_past_a_buffer(rig, faulty):
    buffer = rig.keep(ur.urMemBufferCreate(rig.context, "READ_WRITE", 48))
    with refused():
        ur.urEnqueueMemBufferFill(rig.kept_queue(), buffer, int32(1), offset=4 * faulty, size=48)


def mapping_where_an_allocation_was(rig, _):
    queue, _, freed = rig.kept_queue(), rig.keep(rig.host_array(16)), rig.host_array(16)
    buffer = rig.keep(ur.urMemBufferCreate(rig.context, "READ_WRITE", 64))
    rig.release(freed)
    mapped = ur.urEnqueueMemBufferMap(queue, buffer, True, "READ", 0, 64)
    assert mapped == freed.address
    ur.urEnqueueUSMMemcpy(queue, True, rig.array(), mapped, 64)
    ur.urEnqueueMemUnmap(queue, buffer, mapped)


def two_queues(rig, faulty):
    data = rig.array()
    event = rig.keep(rig.fill(rig.kept_queue(), data, 1, event=True))
    rig.copy(rig.kept_queue(), rig.array(), data, waits=[] if faulty else [event])


def copy_after_kernel(rig, _):
    data, result = rig.array(), rig.array()
    kernel = rig.keep(rig.kernel(rig.keep(rig.build(KERNELS)), "add"))
    event = rig.keep(rig.launch(rig.kept_queue(), kernel, 16, data, 1, event=True))
    copied = rig.keep(rig.copy(rig.kept_queue(), result, data, waits=[event], event=True))
    ur.urEventWait([copied])


def barrier(rig, _):
    queue, arrays = rig.kept_queue(OUT_OF_ORDER), [rig.array() for _ in range(12)]
    for data in arrays:
        rig.fill(queue, data, 1)
    ur.urEnqueueEventsWaitWithBarrier(queue)
    for data in arrays:
        rig.copy(queue, rig.array(), data)


def twelve_flushes(rig, _):
    queue, data = rig.kept_queue("SUBMISSION_BATCHED"), rig.array()
    for turn in range(12):
        rig.fill(queue, data, turn)
        ur.urQueueFlush(queue)


def barrier_in_capture(rig, faulty):
    queue = rig.kept_queue("SUBMISSION_BATCHED")
    ur.urQueueBeginGraphCaptureExp(queue)
    rig.fill(queue, rig.array(), 1)
    if faulty:
        ur.urEnqueueEventsWaitWithBarrier(queue)
    ur.urQueueFinish(queue)
    graph = rig.keep(ur.urQueueEndGraphCaptureExp(queue))
    ur.urEnqueueGraphExp(queue, rig.keep(ur.urGraphInstantiateGraphExp(graph)))


def last_command_with_event(rig, faulty):
    rig.keep(rig.fill(rig.kept_queue(*[OUT_OF_ORDER] * (not faulty)), rig.array(), 1, event=True))


def kernels_on_one_buffer(rig, faulty):
    program = rig.keep(rig.build(MEMORY_KERNELS))
    kernel = rig.keep(rig.kernel(program, "every_other"))
    buffer = rig.keep(ur.urMemBufferCreate(rig.context, "READ_WRITE", 256))
    for first in (0, 2 if faulty else 1):
        rig.launch(rig.kept_queue(), kernel, 16, buffer, first)


def wait_on_another_thread(rig, faulty):
    data = rig.array()
    filled = rig.keep(rig.fill(rig.kept_queue(), data, 1, event=True))
    waiter = threading.Thread(target=ur.urEventWait, args=[[filled]])
    waiter.start()
    waiter.join()
    rig.copy(rig.kept_queue(), rig.array(), data, waits=[] if faulty else [filled])


def marker_without_a_wait_list(rig, faulty):
    queue = rig.kept_queue(OUT_OF_ORDER)
    fills = [rig.keep(rig.fill(queue, rig.array(), 1, event=True)) for _ in range(6)]
    marker = ur.urEnqueueEventsWait(queue, None if faulty else fills, phEvent=True)
    ur.urEventWait([rig.keep(marker)])


def queue_found_empty(rig, _):
    for flags in ([], [OUT_OF_ORDER]):
        queue, data = rig.kept_queue(*flags), rig.array()
        # v1 never finds an in-order queue empty if its last command returned no event.
        rig.keep(rig.fill(queue, data, 1, event=True))
        ur.urQueueFlush(queue)
        while not ur.urQueueGetInfo(queue, "EMPTY"):
            pass


def _from_source(rig, source, name):
    program = rig.keep(ur.urProgramCreateWithBinary(rig.context, [rig.handle], [source]))
    ur.urProgramBuild(rig.context, program)
    return rig.keep(rig.kernel(program, name))


def kernel_that_loses_the_device(rig, faulty):
    source = b"kernel void pass(global int *a, local int *s) { s[0] = a[0]; a[1] = s[0]; }"
    queue, kernel = rig.kept_queue(), _from_source(rig, source, "pass")
    rig.launch(queue, kernel, 1, rig.array(), Local(1 << 30 if faulty else 64))
    with refused():
        ur.urQueueFinish(queue)
    if faulty:
        rig.finish = lambda: None


def end_pointer(rig, faulty):
    """The pool's next chunk has been freed. The faulty twin is given that, and another."""
    source = b"kernel void none(global int *begin, global int *end) {}"
    arrays = [rig.array(1024) for _ in range(4)]
    first, second = next((a, b) for a in arrays for b in arrays if a.address + a.size == b.address)
    other = next(it for it in arrays if it not in (first, second))
    rig.release(rig.forget(second))
    rig.launch(
        rig.kept_queue(), _from_source(rig, source, "none"), 1, other if faulty else first, second
    )


def host_memory_where_an_allocation_was(rig, _):
    mappings = []  # the runtime's threads map memory too; one that lands elsewhere fills that gap
    for _ in range(20):
        old = ur.urUSMDeviceAlloc(rig.context, rig.handle, size=64 << 20)
        ur.urUSMFree(rig.context, old)
        mappings.append(mmap.mmap(-1, 64 << 20))
        target = ctypes.addressof(ctypes.c_char.from_buffer(mappings[-1])) + (32 << 20)
        if old < target < old + (64 << 20):
            break
    assert old < target < old + (64 << 20)
    ur.urEnqueueUSMMemcpy(rig.kept_queue(), True, target, b"abcd", size=4)


if __name__ == "__main__":
    main(globals(), Rig)
