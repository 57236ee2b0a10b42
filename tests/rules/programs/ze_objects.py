"""Level Zero programs with a fault in their objects or memory, and their clean twins."""

from scenarios import main, refused
from ze_rig import FOREVER, Rig

from callproof.api.kit import ze
from callproof.api.kit.values import as_bytes


def forgotten_list(rig, faulty):
    commands = rig.regular()
    if faulty:
        rig.forget(commands)


def destroy_twice(rig, faulty):
    commands = rig.regular()
    rig.drop(commands)
    if faulty:
        with refused():
            ze.zeCommandListDestroy(commands)


def free_twice(rig, faulty):
    data = rig.array()
    rig.drop(data)
    if faulty:
        with refused():
            rig.release(data)


def use_destroyed_event(rig, faulty):
    event = rig.event()
    if faulty:
        rig.drop(event)
    with refused():
        ze.zeEventHostSignal(event)


def pool_before_its_event(rig, faulty):
    event = rig.event()
    with refused():
        rig.drop(*((rig.pool, event) if faulty else (event, rig.pool)))


def context_before_its_list(rig, faulty):
    context = ze.zeContextCreate(rig.driver, {})
    commands = ze.zeCommandListCreate(context, rig.handle, {})
    rig.release(*((context, commands) if faulty else (commands, context)))


def destroy_running_kernel(rig, faulty):
    kernel = rig.adder()
    rig.launch(rig.immediate(), kernel, 16, rig.array(), 1)
    if not faulty:
        rig.idle()
    rig.drop(kernel)


def counter_event_and_failed_create(rig, _):
    rig.drop(rig.counter())
    with refused():
        rig.immediate_list(ordinal=99)


def reused_addresses(rig, _):
    commands = rig.immediate()
    for turn in range(3):
        event, data = rig.event(), rig.array()
        rig.fill(commands, data, turn, signal=event)
        ze.zeEventHostSynchronize(event, FOREVER)
        rig.drop(data, event, rig.pool)


def free_under_fill(rig, faulty):
    data = rig.array()
    rig.fill(rig.immediate(), data, 1)
    if not faulty:
        rig.idle()
    rig.drop(data)


def free_under_kernel(rig, faulty):
    data = rig.array()
    rig.launch(rig.immediate(), rig.adder(), 8, data.part(8, 8), 1)
    if not faulty:
        rig.idle()
    rig.drop(data)


def free_before_submission(rig, faulty):
    data, commands = rig.array(), rig.regular()
    queue = rig.engine()
    rig.fill(commands, data, 1)
    ze.zeCommandListClose(commands)
    if faulty:
        rig.drop(data)
    rig.submit(queue, commands)


def waiting_frees(rig, _):
    for policy in ("DEFER_FREE", "BLOCKING_FREE"):
        commands, data = rig.immediate(), rig.array()
        rig.fill(commands, data, 1)
        rig.forget(data)
        ze.zeMemFreeExt(rig.context, {"freePolicy": policy}, data)
    rig.drop(commands)


def fill_after_free(rig, faulty):
    commands, data = rig.regular(), rig.array()
    if faulty:
        rig.drop(data)
    with refused():
        rig.fill(commands, data, 1)


def free_of_the_middle(rig, faulty):
    data = rig.array()
    rig.forget(data)
    with refused():
        rig.release(data.part(4 * faulty, 4))


def copy_past_the_end(rig, faulty):
    rig.copy(rig.regular(), rig.array(16).part(int(faulty), 16), rig.array(16))


def fill_before_the_start(rig, faulty):
    with refused():
        rig.fill(rig.regular(), rig.array().part(-faulty, 8), 1)


def fill_just_after_the_end(rig, faulty):
    with refused():
        rig.fill(rig.regular(), rig.array(16).part(15 + faulty, 1), 1)


def timestamp_past_the_end(rig, faulty):
    ze.zeCommandListAppendWriteGlobalTimestamp(
        rig.regular(), rig.array(16).address + 56 + 4 * faulty
    )


def copy_over_its_source(rig, faulty):
    commands, data = rig.regular(), rig.array(16)
    rig.copy(commands, data, data)
    rig.copy(commands, data.part(8 - faulty, 8), data.part(0, 8))


def free_of_no_allocation(rig, faulty):
    if faulty:
        with refused():
            ze.zeMemFree(rig.context, bytearray(8))


def _box(x, y, width, height):
    return {"originX": x, "originY": y, "width": width, "height": height, "depth": 1}


def _copy_box(commands, target, box, source):
    whole = {**box, "originX": 0, "originY": 0}
    ze.zeCommandListAppendMemoryCopyRegion(commands, target, box, 16, 0, source, whole, 16, 0)


def rows_past_the_end(rig, faulty):
    _copy_box(rig.regular(), rig.array(), _box(8, int(faulty), 8, 4), rig.array())


def interleaved_columns(rig, faulty):
    target, source = rig.array(), rig.array()
    _copy_box(rig.immediate(), target, _box(0, 0, 8, 4), source)
    _copy_box(rig.immediate(), target, _box(8 - faulty, 0, 8, 4), source)


def copy_ahead_of_its_wait(rig, faulty):
    data, event, second = rig.array(), rig.event(), rig.immediate()
    rig.fill(rig.immediate(), data, 1, signal=event)
    if not faulty:
        ze.zeCommandListAppendWaitOnEvents(second, [event])
    rig.copy(second, rig.array(), data)
    ze.zeCommandListAppendWaitOnEvents(second, [event])


def out_of_order_list(rig, faulty):
    commands, data = rig.immediate(in_order=False), rig.array(64)
    for start in range(64):
        rig.fill(commands, data.part(start, 1), start)
    if not faulty:
        ze.zeCommandListAppendBarrier(commands)
    rig.copy(commands, rig.array(1), data.part(0, 1))


def overwrite_while_read(rig, faulty):
    data, readers = rig.array(), [rig.counter(), rig.counter()]
    for event in readers:
        rig.copy(rig.immediate(), rig.array(), data, signal=event)
    rig.fill(rig.immediate(), data.part(15, 1), 1, waits=readers[faulty:])


def race_on_host_memory(rig, faulty):
    rig.host = bytearray(64)
    for _ in range(2):
        ze.zeCommandListAppendMemoryCopy(rig.immediate(), rig.host, rig.array(), 64)
        if not faulty:
            rig.idle()


def free_after_callback(rig, _):
    commands, data = rig.immediate(), rig.array()
    rig.fill(commands, data, 1)
    rig.callback = lambda _: None
    ze.zeCommandListAppendHostFunction(commands, rig.callback)
    rig.drop(data)


def _stamped(rig):
    """An immediate list, and the event of a fill that has finished on it."""
    flags = ["HOST_VISIBLE", "KERNEL_TIMESTAMP"]
    pool = rig.keep(ze.zeEventPoolCreate(rig.context, {"flags": flags, "count": 1}))
    commands, event = rig.immediate(), rig.keep(ze.zeEventCreate(pool, {"signal": "HOST"}))
    rig.fill(commands, rig.array(), 1, signal=event)
    ze.zeEventHostSynchronize(event, FOREVER)
    return commands, event


def timestamps_past_the_end(rig, faulty):
    commands, event = _stamped(rig)
    ze.zeCommandListAppendQueryKernelTimestamps(commands, [event], rig.array(8 - faulty))


def timestamps_at_an_offset(rig, faulty):
    commands, event = _stamped(rig)
    offsets = [0, 64 if faulty else 32]
    ze.zeCommandListAppendQueryKernelTimestamps(commands, [event, event], rig.array(16), offsets)


def _under_a_timestamp_query(rig, faulty):
    (commands, event), stamps = _stamped(rig), rig.array(8)
    ze.zeCommandListAppendQueryKernelTimestamps(commands, [event], stamps)
    if not faulty:
        rig.idle()
    return event, stamps


def free_under_timestamp_query(rig, faulty):
    rig.drop(_under_a_timestamp_query(rig, faulty)[1])


def destroy_under_timestamp_query(rig, faulty):
    rig.drop(_under_a_timestamp_query(rig, faulty)[0])


def reset_under_timestamp_query(rig, faulty):
    ze.zeEventHostReset(_under_a_timestamp_query(rig, faulty)[0])


def completion_by_timestamp(rig, _):
    (commands, event), data = _stamped(rig), rig.array()
    ze.zeEventHostReset(event)
    rig.fill(commands, data, 1, signal=event)
    while not ze.zeEventQueryKernelTimestamp(event)["global"]["kernelEnd"]:
        pass
    rig.drop(data)


def _launch_indirectly(rig, commands, groups):
    kernel = rig.adder()
    ze.zeKernelSetArgumentValue(kernel, 0, as_bytes(rig.array()))
    ze.zeKernelSetArgumentValue(kernel, 1, as_bytes(1))
    ze.zeKernelSetGroupSize(kernel, 1, 1, 1)
    ze.zeCommandListAppendLaunchKernelIndirect(commands, kernel, groups)


def group_counts_written_elsewhere(rig, faulty):
    commands, groups = rig.immediate(), rig.array(3).write([1, 1, 1])
    rig.fill(rig.immediate() if faulty else commands, groups, 1)
    _launch_indirectly(rig, commands, groups)


def group_counts_freed(rig, faulty):
    groups = rig.array(3).write([1, 1, 1])
    _launch_indirectly(rig, rig.immediate(), groups)
    if not faulty:
        rig.idle()
    rig.drop(groups)


if __name__ == "__main__":
    main(globals(), Rig)
