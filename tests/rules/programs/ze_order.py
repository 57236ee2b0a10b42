"""Level Zero programs with a fault in their events, lists or captures, and their clean twins."""

import os
import signal
import threading
import time

from scenarios import main, refused
from ze_rig import BRIEFLY, FOREVER, Rig

from callproof.api.kit import ze


def wait_without_signal(rig, faulty):
    commands, event = rig.immediate(), rig.event()
    rig.fill(commands, rig.array(), 1, waits=[event])
    if faulty:
        rig.abandon()
    else:
        ze.zeEventHostSignal(event)


def one_of_two_signals(rig, _):
    never, late = rig.event(), rig.event()
    rig.fill(rig.immediate(), rig.array(), 1, waits=[never, late])
    ze.zeEventHostSignal(late)
    rig.abandon()


def signal_in_unsubmitted_list(rig, faulty):
    event, queue = rig.event(), rig.engine()
    commands = rig.filling(signal=event)
    if not faulty:
        rig.submit(queue, commands)
    ze.zeEventHostSynchronize(event, BRIEFLY)


def signal_after_the_close(rig, _):
    event, commands = rig.event(), rig.filling()
    ze.zeCommandListAppendSignalEvent(commands, event)
    rig.submit(rig.engine(), commands)
    ze.zeEventHostSynchronize(event, BRIEFLY)


def counter_signal_in_unsubmitted_list(rig, faulty):
    event, first, second = rig.counter(), rig.regular(in_order=True), rig.immediate()
    data = rig.array()
    rig.fill(first, data, 1, signal=event)
    ze.zeCommandListClose(first)
    rig.fill(second, data, 2, waits=[event])
    if faulty:
        rig.abandon()
    else:
        rig.submit(rig.engine(), first)


def fence_never_submitted(rig, faulty):
    queue = rig.engine()
    fence = rig.keep(ze.zeFenceCreate(queue, {}))
    rig.submit(queue, rig.filling(), None if faulty else fence)
    ze.zeFenceHostSynchronize(fence, FOREVER)


def cycle_of_two_lists(rig, faulty):
    one, other = rig.event(), rig.event()
    rig.fill(rig.immediate(), rig.array(), 1, waits=[one], signal=other)
    rig.fill(rig.immediate(), rig.array(), 2, waits=[other] * faulty, signal=one)
    if faulty:
        rig.abandon()


def signal_behind_its_own_wait(rig, faulty):
    commands, event = rig.immediate(), rig.event()
    ze.zeCommandListAppendWaitOnEvents(commands, [event])
    rig.fill(commands if faulty else rig.immediate(), rig.array(), 1, signal=event)
    if faulty:
        rig.abandon()


def signal_behind_a_waiting_command(rig, faulty):
    commands, event = rig.immediate(in_order=False), rig.event()
    rig.fill(commands, rig.array(), 1, waits=[event])
    rig.fill(commands if faulty else rig.immediate(), rig.array(), 2, signal=event)
    if faulty:
        rig.abandon()


def destroy_pending_event(rig, faulty):
    commands, event = rig.immediate(), rig.event()
    rig.fill(commands, rig.array(), 1, signal=event)
    if not faulty:
        ze.zeEventHostSynchronize(event, FOREVER)
    rig.drop(event)


def destroy_event_with_pending_wait(rig, faulty):
    commands, event = rig.immediate(), rig.event()
    ze.zeEventHostSignal(event)
    rig.fill(commands, rig.array(), 1, waits=[event])
    if not faulty:
        rig.idle()
    rig.drop(event)


def reset_under_barrier(rig, faulty):
    event = rig.event()
    rig.fill(rig.immediate(), rig.array(), 1, signal=event)
    ze.zeCommandListAppendBarrier(rig.immediate(), None, [event])
    ze.zeEventHostSynchronize(event, FOREVER)
    if not faulty:
        rig.idle()
    ze.zeEventHostReset(event)
    ze.zeEventHostSignal(event)


def reset_under_held_barrier(rig, faulty):
    commands, gate, event = rig.immediate(), rig.event(), rig.event()
    ze.zeEventHostSignal(event)
    ze.zeCommandListAppendWaitOnEvents(commands, [gate])
    ze.zeCommandListAppendBarrier(commands, None, [event])
    if faulty:
        ze.zeEventHostReset(event)
        ze.zeEventHostSignal(event)
    ze.zeEventHostSignal(gate)


def reset_from_another_list(rig, faulty):
    event, first = rig.event(), rig.immediate()
    rig.fill(first, rig.array(), 1, signal=event)
    ze.zeCommandListAppendEventReset(rig.immediate() if faulty else first, event)


def second_signal(rig, faulty):
    event, first = rig.event(), rig.immediate()
    rig.fill(first, rig.array(), 1, signal=event)
    if not faulty:
        ze.zeEventHostSynchronize(event, FOREVER)
        ze.zeEventHostReset(event)
    rig.fill(rig.immediate(), rig.array(), 2, signal=event)


def second_run_without_reset(rig, faulty):
    queue, commands, event, data = rig.engine(), rig.regular(), rig.event(), rig.array()
    rig.fill(commands, data, 1, signal=event)
    rig.copy(commands, rig.array(), data, waits=[event])
    if not faulty:
        ze.zeCommandListAppendBarrier(commands)
        ze.zeCommandListAppendEventReset(commands, event)
    ze.zeCommandListClose(commands)
    for _ in range(2):
        rig.submit(queue, commands)
        rig.idle()


def fence_without_reset(rig, faulty):
    queue = rig.engine()
    fence = rig.keep(ze.zeFenceCreate(queue, {}))
    for _ in range(2):
        rig.submit(queue, rig.filling(), fence)
        ze.zeFenceHostSynchronize(fence, FOREVER)
        if not faulty:
            ze.zeFenceReset(fence)


def wait_ahead_of_reset(rig, faulty):
    event, cleared, first = rig.event(), rig.event(), rig.immediate()
    ze.zeEventHostSignal(event)
    ze.zeCommandListAppendEventReset(first, event)
    ze.zeCommandListAppendSignalEvent(first, cleared)
    rig.fill(first, rig.array(), 1, signal=event)
    second = rig.immediate()
    if not faulty:
        ze.zeCommandListAppendWaitOnEvents(second, [cleared])
    rig.fill(second, rig.array(), 2, waits=[event])


def recycled_counter_event(rig, _):
    event, data, lists = rig.counter(), rig.array(), [rig.immediate(), rig.immediate()]
    for turn in range(4):
        rig.fill(lists[turn % 2], data, turn, waits=[event], signal=event)
    rig.drop(event)


def rounds_queued_ahead(rig, _):
    commands, data = rig.immediate(), rig.array()
    go, done, next_round = rig.event(), rig.event(), rig.event()
    rig.fill(commands, data, 1, waits=[go], signal=done)
    ze.zeCommandListAppendWaitOnEvents(commands, [next_round])
    rig.fill(commands, data, 2, waits=[go])
    ze.zeEventHostSignal(go)
    ze.zeEventHostSynchronize(done, FOREVER)
    ze.zeEventHostReset(go)
    ze.zeEventHostSignal(next_round)
    ze.zeEventHostSignal(go)


def signal_from_another_thread(rig, _):
    event = rig.event()
    ze.zeEventHostSynchronize(event, 1000)
    thread = threading.Timer(0.02, ze.zeEventHostSignal, [event])
    thread.start()
    ze.zeEventHostSynchronize(event, FOREVER)
    thread.join()


def completion_by_polling(rig, _):
    commands, event, data = rig.immediate(), rig.event(), rig.array()
    rig.fill(commands, data, 1, signal=event)
    while ze.zeEventQueryStatus(event) == "ZE_RESULT_NOT_READY":
        pass
    rig.drop(data, event, commands)


def host_stuck_behind_a_chain(rig, _):
    lists, event = [rig.immediate(), rig.immediate()], rig.event()
    data = rig.array()
    for turn in range(2000):
        waits, event = [event], rig.counter()
        rig.fill(lists[turn % 2], data, turn, waits=waits, signal=event)
    ze.zeEventHostSynchronize(event, FOREVER)


def host_spinning_for_ever(rig, _):
    event = rig.event()
    ze.zeEventQueryStatus(event)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    while ze.zeEventQueryStatus(event) == "ZE_RESULT_NOT_READY":
        time.sleep(0.01)


def host_spinning_on_two(rig, _):
    probed, never, done = rig.event(), rig.event(), rig.event()
    ze.zeEventHostSignal(done)
    ze.zeEventQueryStatus(probed)
    for _ in range(5):
        ze.zeEventQueryStatus(never)
        ze.zeEventQueryStatus(done)
    os.kill(os.getpid(), signal.SIGKILL)


def shared_event(rig, _):
    """Another process may signal it, and may have waited for the first fill."""
    pool = rig.keep(
        ze.zeEventPoolCreate(rig.context, {"flags": ["HOST_VISIBLE", "IPC"], "count": 1})
    )
    event, data = rig.keep(ze.zeEventCreate(pool, {})), rig.array()
    rig.fill(rig.immediate(), data, 1)
    rig.fill(rig.immediate(), data, 2, waits=[event])
    rig.abandon()


def crash_with_a_wait_pending(rig, _):
    rig.fill(rig.immediate(), rig.array(), 1, waits=[rig.event()])
    os.abort()


def append_after_close(rig, faulty):
    commands = rig.filling()
    if not faulty:
        ze.zeCommandListReset(commands)
    with refused():
        rig.fill(commands, rig.array(), 2)


def close_twice(rig, faulty):
    commands = rig.filling()
    if not faulty:
        ze.zeCommandListReset(commands)
    ze.zeCommandListClose(commands)


def submit_open(rig, faulty):
    commands = rig.regular()
    rig.fill(commands, rig.array(), 1)
    if not faulty:
        ze.zeCommandListClose(commands)
    with refused():
        rig.submit(rig.engine(), commands)


def submit_to_other_group(rig, faulty):
    commands = rig.regular(ordinal=int(faulty))
    ze.zeCommandListClose(commands)
    with refused():
        rig.submit(rig.engine(), commands)


def _after_submission(act):
    def scenario(rig, faulty):
        queue, commands = rig.engine(), rig.filling()
        fence = rig.keep(ze.zeFenceCreate(queue, {}))
        rig.submit(queue, commands, fence)
        if not faulty:
            ze.zeFenceHostSynchronize(fence, FOREVER)
        act(rig, queue, commands)

    return scenario


resubmit = _after_submission(Rig.submit)
reset_running = _after_submission(lambda rig, queue, commands: ze.zeCommandListReset(commands))
destroy_running = _after_submission(lambda rig, queue, commands: rig.drop(commands))


def translated_handles(rig, faulty):
    lists = [rig.immediate(), rig.filling()]
    target, batch = (ze.zelLoaderTranslateHandle("COMMAND_LIST", it) for it in lists)
    assert target != lists[0]
    ze.by_name("zeCommandListImmediateAppendCommandListsExp")(target, [batch])
    if not faulty:
        rig.idle()
    ze.zeCommandListReset(lists[1])


def update_running(rig, faulty):
    description = {"pNext": [{"stype": "MUTABLE_COMMAND_LIST_EXP_DESC"}]}
    commands = rig.keep(ze.zeCommandListCreate(rig.context, rig.handle, description))
    queue, first, second = rig.engine(), rig.event(), rig.event()
    command = ze.zeCommandListGetNextCommandIdExp(commands, {})
    rig.launch(commands, rig.adder(), 16, rig.array(), 1, signal=first)
    ze.zeCommandListClose(commands)
    rig.submit(queue, commands)
    if not faulty:
        ze.zeEventHostSynchronize(first, FOREVER)
    ze.zeCommandListUpdateMutableCommandSignalEventExp(commands, command, second)
    ze.zeCommandListClose(commands)
    rig.idle()
    rig.submit(queue, commands)
    ze.zeEventHostSynchronize(second, FOREVER)


def kernel_on_known_copy_list(rig, faulty):
    rig.ask_for_groups()
    kernel_on_copy_list(rig, faulty)


def submit_to_known_copy_group(rig, faulty):
    rig.ask_for_groups()
    submit_to_other_group(rig, faulty)


def kernel_on_copy_list(rig, faulty):
    with refused():
        rig.launch(rig.immediate(ordinal=int(faulty)), rig.adder(), 16, rig.array(), 1)


def _around_capture(act):
    """Acts during a capture, or after it in the clean twin."""

    def scenario(rig, faulty):
        commands, event = rig.immediate(), rig.counter()
        ze.zeCommandListBeginGraphCaptureExp(commands)
        rig.fill(commands, rig.array(), 1, signal=event)
        if faulty:
            with refused():
                act(rig, commands, event)
        rig.keep(ze.zeCommandListEndGraphCaptureExp(commands, phGraph=True))
        if not faulty:
            act(rig, commands, rig.counter())

    return scenario


@_around_capture
def flush_in_capture(rig, commands, event):
    ze.zeCommandListImmediateAppendCommandListsExp(commands, [rig.filling()])


@_around_capture
def wait_for_capturing_list(rig, commands, event):
    ze.zeCommandListHostSynchronize(commands, FOREVER)


@_around_capture
def wait_for_captured_event(rig, commands, event):
    ze.zeEventHostSynchronize(event, FOREVER)


@_around_capture
def poll_captured_event(rig, commands, event):
    ze.zeEventQueryStatus(event)


@_around_capture
def signal_captured_event(rig, commands, event):
    rig.fill(rig.immediate(), rig.array(), 2, signal=event)


@_around_capture
def reset_capturing_list(rig, commands, event):
    ze.zeCommandListReset(commands)


@_around_capture
def replay_in_capture(rig, commands, event):
    other = rig.immediate()
    ze.zeCommandListBeginGraphCaptureExp(other)
    rig.fill(other, rig.array(), 2)
    graph = rig.keep(ze.zeCommandListEndGraphCaptureExp(other, phGraph=True))
    ze.zeCommandListAppendGraphExp(commands, rig.keep(ze.zeCommandListInstantiateGraphExp(graph)))


@_around_capture
def wait_for_capturing_device(rig, commands, event):
    ze.zeDeviceSynchronize(rig.handle)


def capture_begun_twice(rig, faulty):
    commands = rig.immediate()
    for _ in range(1 + faulty):
        with refused():
            ze.zeCommandListBeginGraphCaptureExp(commands)
    rig.keep(ze.zeCommandListEndGraphCaptureExp(commands, phGraph=True))


def fork_without_join(rig, faulty):
    root, child, data = rig.immediate(), rig.immediate(), rig.array()
    forked, joined = rig.counter(), rig.counter()
    graph = rig.keep(ze.zeGraphCreateExp(rig.context))
    ze.zeCommandListBeginCaptureIntoGraphExp(root, graph)
    rig.fill(root, data, 1, signal=forked)
    rig.fill(child, data, 2, waits=[forked], signal=joined)
    rig.fill(root, data, 3, waits=[joined])
    if faulty:
        rig.fill(child, rig.array(), 4)
    with refused():
        ze.zeCommandListEndGraphCaptureExp(root)
        executable = rig.keep(ze.zeCommandListInstantiateGraphExp(graph))
        for _ in range(2):
            ze.zeCommandListAppendGraphExp(root, executable)


def capture_of_the_wrong_list(rig, faulty):
    commands = rig.immediate()
    ze.zeCommandListBeginGraphCaptureExp(commands)
    rig.fill(rig.immediate() if faulty else commands, rig.array(), 1)
    rig.keep(ze.zeCommandListEndGraphCaptureExp(commands, phGraph=True))


def capture_left_open(rig, faulty):
    commands = rig.immediate()
    ze.zeCommandListBeginGraphCaptureExp(commands)
    if faulty:
        rig.abandon()
    else:
        rig.keep(ze.zeCommandListEndGraphCaptureExp(commands, phGraph=True))


if __name__ == "__main__":
    main(globals(), Rig)
