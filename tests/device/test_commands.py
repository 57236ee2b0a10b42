import ctypes
import struct

import pytest

from callproof.api.kit import ze

pytestmark = pytest.mark.device(SCHEDULE="lazy")
COPY_ONLY = 1


def region(*origin_and_extent):
    names = ("originX", "originY", "originZ", "width", "height", "depth")
    return dict(zip(names, origin_and_extent, strict=True))


def test_region_copies(gpu):
    commands, cube = gpu.in_order(), gpu.array(*range(64))
    box, square = gpu.array(*[-1] * 8), gpu.array(*[-1] * 6)
    copy = ze.zeCommandListAppendMemoryCopyRegion
    copy(commands, box, region(0, 0, 0, 8, 2, 2), 8, 16, cube, region(4, 2, 1, 8, 2, 2), 16, 64)
    copy(commands, square, region(4, 0, 0, 8, 2, 0), 12, 0, cube, region(0, 1, 0, 8, 2, 0), 16, 0)
    gpu.finish(commands)
    assert box.read() == [25, 26, 29, 30, 41, 42, 45, 46]
    assert square.read() == [-1, 4, 5, -1, 8, 9]


def test_a_fill_repeats_its_pattern_and_stops_at_its_size(gpu):
    commands, data = gpu.in_order(), gpu.array(*[0] * 8)
    ze.zeCommandListAppendMemoryFill(commands, data, struct.pack("2i", 1, 2), 28)
    gpu.finish(commands)
    assert data.read() == [1, 2, 1, 2, 1, 2, 1, 0]


def test_a_regular_list_runs_at_each_submission(gpu):
    commands, queue, calls = gpu.regular_list(), gpu.queue(), []
    fence = ze.zeFenceCreate(queue, {})
    ze.zeCommandListAppendHostFunction(commands, lambda data: calls.append(data), 42)
    with gpu.refuses("INVALID_ARGUMENT"):
        gpu.execute(commands)
    ze.zeCommandListClose(commands)
    ze.zeCommandQueueExecuteCommandLists(queue, [commands, commands], fence)
    assert (ze.zeFenceQueryStatus(fence), calls) == ("ZE_RESULT_NOT_READY", [])
    ze.zeFenceHostSynchronize(fence, gpu.FOREVER)
    assert calls == [42, 42]
    ze.zeFenceReset(fence)
    assert ze.zeFenceQueryStatus(fence) == "ZE_RESULT_NOT_READY"

    immediate, done = gpu.in_order(), gpu.counter_event()
    ze.zeCommandListImmediateAppendCommandListsExp(immediate, [commands], done)
    ze.zeEventHostSynchronize(done, gpu.FOREVER)
    assert calls == [42, 42, 42]


def test_a_synchronous_list_returns_when_the_work_is_done(gpu):
    commands = ze.zeCommandListCreateImmediate(gpu.context, gpu.handle, {"mode": "SYNCHRONOUS"})
    gpu.fill(commands, data := gpu.array(0), 1)
    assert data.read() == [1]


def test_a_copy_only_group_copies_and_takes_no_kernel(gpu):
    commands, target = gpu.immediate_list(ordinal=COPY_ONLY), gpu.array(0)
    gpu.copy(commands, target, gpu.array(3))
    gpu.finish(commands)
    assert target.read() == [3]
    with gpu.refuses("INVALID_COMMAND_LIST_TYPE"):
        gpu.launch(commands, gpu.feature("add"), 1, target, 1)
    with gpu.refuses("INVALID_ARGUMENT"):
        gpu.immediate_list(ordinal=9)


def test_timestamps_lie_between_the_hosts_readings(gpu):
    pool = ze.zeEventPoolCreate(gpu.context, {"flags": "KERNEL_TIMESTAMP", "count": 1})
    commands, event, out = gpu.in_order(), ze.zeEventCreate(pool, {}), gpu.shared_array(10)
    _, before = ze.zeDeviceGetGlobalTimestamps(gpu.handle)
    gpu.fill(commands, gpu.shared_array(1 << 16), 1, signal=event)
    ze.zeCommandListAppendQueryKernelTimestamps(commands, [event], out)
    ze.zeCommandListAppendWriteGlobalTimestamp(commands, dstptr=out.address + 32)
    gpu.finish(commands)
    _, after = ze.zeDeviceGetGlobalTimestamps(gpu.handle)
    start, end, _, _, written = (ctypes.c_uint64 * 5).from_address(out.address)
    assert before < start < end <= written < after
    assert ze.zeEventQueryKernelTimestamp(event)["global"] == {
        "kernelStart": start,
        "kernelEnd": end,
    }


def test_a_wait_keeps_the_signal_that_its_counter_event_had(gpu):
    first, second, waiter = gpu.in_order(), gpu.in_order(), gpu.in_order()
    event, source, target = gpu.counter_event(), gpu.array(0), gpu.array(0)
    assert gpu.is_set(event)
    gpu.fill(first, source, 1, signal=event)
    gpu.copy(waiter, target, source, waits=[event])
    gpu.fill(second, source, 2, waits=[gpu.event()], signal=event)
    assert not gpu.is_set(event)
    gpu.release(event)
    gpu.finish(waiter)
    assert target.read() == [1]


def test_each_execution_makes_a_counter_event_pending_again(gpu):
    commands, event, data = gpu.regular_list("IN_ORDER"), gpu.counter_event(), gpu.array(0)
    gpu.fill(commands, data, 1, signal=event)
    ze.zeCommandListClose(commands)
    for _ in range(2):
        data.write([0])
        ze.zeCommandQueueExecuteCommandLists(gpu.queue(), [commands])
        ze.zeEventHostSynchronize(event, gpu.FOREVER)
        assert data.read() == [1]


def test_faulty_programs_are_answered_and_survive(gpu):
    commands, queue, gate, done = gpu.regular_list(), gpu.queue(), gpu.event(), gpu.event()
    source, target = gpu.array(5), gpu.array(0)
    gpu.copy(commands, target, source, waits=[gate], signal=done)
    ze.zeCommandListClose(commands)
    ze.zeCommandListClose(commands)
    ze.zeCommandQueueExecuteCommandLists(queue, [commands])
    ze.zeCommandQueueExecuteCommandLists(queue, [commands])
    ze.zeCommandListReset(commands)
    gpu.release(commands, done, source, queue)
    assert gpu.array(6).address != source.address
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeEventQueryStatus(done)
    with gpu.refuses("INVALID_ARGUMENT"):
        gpu.release(source)
    with gpu.refuses("INVALID_NULL_HANDLE"):
        ze.zeCommandListClose(None)
    ze.zeEventHostSignal(gate)
    ze.zeDeviceSynchronize(gpu.handle)
    assert target.read() == [5]


def test_a_blocking_free_waits_for_pending_work(gpu):
    source, target = gpu.array(5), gpu.array(0)
    gpu.copy(gpu.in_order(), target, source)
    ze.zeMemFreeExt(gpu.context, {"freePolicy": "BLOCKING_FREE"}, source)
    assert target.read() == [5]


def test_a_command_that_is_appended_after_the_close_never_runs(gpu):
    commands, data = gpu.regular_list(), gpu.array(0)
    gpu.fill(commands, data, 1)
    ze.zeCommandListClose(commands)
    gpu.fill(commands, data, 2)
    ze.zeCommandListClose(commands)
    gpu.execute(commands)
    assert data.read() == [1]
    ze.zeCommandListReset(commands)
    gpu.fill(commands, data, 3)
    ze.zeCommandListClose(commands)
    gpu.execute(commands)
    assert data.read() == [3]
