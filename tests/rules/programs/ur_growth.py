"""UR programs whose objects or memory pile up, and ones where it only looks so."""

from collections import deque

from scenarios import KERNELS, main
from ur_faults import Rig

from callproof.api.kit import int32, ur

ROUNDS = 60


def _work(rig, queue, data):
    rig.fill(queue, data, 1)
    ur.urQueueFinish(queue)


def temporaries(rig, faulty):
    queue = rig.kept_queue()
    for _ in range(ROUNDS):
        _work(rig, queue, data := rig.array(1024))
        if not faulty:
            rig.release(rig.forget(data))


def events(rig, faulty):
    """The clean twin has them in flight."""
    queue, data = rig.kept_queue(), rig.array()
    for _ in range(ROUNDS):
        rig.keep(rig.fill(queue, data, 1, event=True))
        if faulty:
            ur.urQueueFinish(queue)


def kernels(rig, faulty):
    """The clean twin caches a kernel of each name."""
    source = "".join(f"kernel void k{n}(global int *a) {{}}" for n in range(ROUNDS)).encode()
    program = rig.keep(ur.urProgramCreateWithBinary(rig.context, [rig.handle], [source]))
    ur.urProgramBuild(rig.context, program)
    queue, data = rig.kept_queue(), rig.array()
    for turn in range(ROUNDS):
        rig.keep(rig.kernel(program, f"k{0 if faulty else turn}"))
        _work(rig, queue, data)


def modules(rig, faulty):
    queue, data = rig.kept_queue(), rig.array()
    for turn in range(ROUNDS):
        spirv = KERNELS.read_bytes()
        generator = int32(0 if faulty else turn)
        rig.keep(rig.program(spirv[:8] + generator + spirv[12:]))
        _work(rig, queue, data)


def profiled(rig, _):
    """v1 puts each event into a cache from which it takes none."""
    queue, data = rig.kept_queue("PROFILING_ENABLE"), rig.array()
    for _ in range(ROUNDS):
        ur.urEventWait([event := rig.fill(queue, data, 1, event=True)])
        rig.release(event)


def command_buffers(rig, faulty):
    """v1 keeps driver events of each, even once it is released."""
    queue, data = rig.kept_queue(), rig.array()
    for _ in range(ROUNDS):
        graph = ur.urCommandBufferCreateExp(rig.context, rig.handle, {})
        ur.urCommandBufferAppendUSMFillExp(graph, data, int32(1), size=64, pSyncPoint=True)
        ur.urCommandBufferFinalizeExp(graph)
        if faulty:
            ur.urEnqueueCommandBufferExp(queue, rig.keep(graph))
            ur.urQueueFinish(queue)
        else:
            rig.release(graph)


def one_long_recording(rig, _):
    graph = rig.keep(ur.urCommandBufferCreateExp(rig.context, rig.handle, {}))
    for _ in range(ROUNDS):
        ur.urCommandBufferAppendUSMFillExp(graph, rig.array(), int32(1), size=64, pSyncPoint=True)
    ur.urCommandBufferFinalizeExp(graph)
    ur.urEnqueueCommandBufferExp(rig.kept_queue(), graph)


def temporaries_in_flight(rig, _):
    queue = rig.kept_queue()
    for _ in range(ROUNDS):
        rig.fill(queue, rig.array(), 1)


def warm_up(rig, _):
    queue = rig.kept_queue()
    for turn in range(2 * ROUNDS):
        _work(rig, queue, rig.array() if turn < ROUNDS else rig.made[-1])


def setting_up(rig, _):
    arrays = [rig.array() for _ in range(ROUNDS)]
    _work(rig, rig.kept_queue(), arrays[0])


def bounded_cache(rig, _):
    queue, cache = rig.kept_queue(), deque()
    for _ in range(3 * ROUNDS):
        cache.append(rig.array())
        _work(rig, queue, cache[-1])
        if len(cache) > ROUNDS:
            rig.release(rig.forget(cache.popleft()))


def epochs(rig, _):
    queue = rig.kept_queue()
    for size in (ROUNDS, ROUNDS + 1):
        batch = []
        for _ in range(size):
            batch.append(rig.device_array(16))
            _work(rig, queue, batch[-1])
        rig.release(*batch)


def history(rig, _):
    """Each round looks at one of the earlier results."""
    queue, results = rig.kept_queue(), []
    for turn in range(ROUNDS):
        results.append(rig.array())
        rig.copy(queue, results[-1], results[turn * 2 // 3])
        ur.urQueueFinish(queue)


def leak_beside_a_table(rig, _):
    rig.queue()
    rig.host_array(1024)
    for count in (16, *[1 << 16] * 10, 1 << 17):
        rig.device_array(count)


if __name__ == "__main__":
    main(globals(), Rig)
