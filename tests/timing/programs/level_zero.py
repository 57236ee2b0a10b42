"""Each way to run commands on Level Zero, as a region: level_zero.py [CASE...]."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from callproof import region
from callproof.api.kit import CallFailed, ZeDevice, ze

gpu = ZeDevice()
module = gpu.build(Path(__file__).parents[3] / "expectations/kernels/arithmetic.spv")
add, multiply = gpu.kernel(module, "add"), gpu.kernel(module, "multiply")
data, other = gpu.shared_array(1 << 16), gpu.shared_array(1 << 16)
COPY_ENGINE = len(ze.zeDeviceGetCommandQueueGroupProperties(gpu.handle)) - 1


def finish(*lists):
    for it in lists:
        ze.zeCommandListHostSynchronize(it, gpu.FOREVER)
    gpu.release(*lists)


def three(commands):
    gpu.fill(commands, data, 1)
    gpu.launch(commands, add, 64, data, 1)
    gpu.copy(commands, other, data)


def closed(*flags, append=three):
    append(commands := gpu.regular_list(*flags))
    ze.zeCommandListClose(commands)
    return commands


def immediate():
    three(commands := gpu.immediate_list("IN_ORDER"))
    finish(commands)


def out_of_order():
    commands = gpu.immediate_list()
    gpu.launch(commands, add, 64, data, 1)
    gpu.launch(commands, multiply, 64, other, 2)
    finish(commands)


def copy_engine():
    gpu.copy(commands := gpu.immediate_list(ordinal=COPY_ENGINE), other, data)
    finish(commands)


def gated():
    commands, (pool, [gate, done]) = gpu.immediate_list("IN_ORDER"), gpu.events(2)
    gpu.launch(commands, add, 64, data, 1, waits=[gate], signal=done)
    ze.zeEventHostSignal(gate)
    ze.zeEventHostSynchronize(done, gpu.FOREVER)
    finish(commands)
    gpu.release(gate, done, pool)


def against_events():
    """Prints how long each launch took by its own event."""
    lists = [gpu.immediate_list("IN_ORDER") for _ in range(2)]
    pool = ze.zeEventPoolCreate(gpu.context, {"flags": "KERNEL_TIMESTAMP", "count": 6})
    events = [ze.zeEventCreate(pool, {"index": index}) for index in range(6)]
    for index, event in enumerate(events):
        gpu.launch(lists[index % 2], add, 1 << 16, (data, other)[index % 2], 1, signal=event)
    finish(*lists)
    for event in events:
        times = ze.zeEventQueryKernelTimestamp(event)["global"]
        print(times["kernelEnd"] - times["kernelStart"])
    gpu.release(*events, pool)


def replays_with_waits():
    queue, commands = gpu.queue(), closed("IN_ORDER")
    for _ in range(3):
        ze.zeCommandQueueExecuteCommandLists(queue, [commands])
        ze.zeCommandQueueSynchronize(queue, gpu.FOREVER)
    ze.zeCommandListReset(commands)
    gpu.fill(commands, data, 2)
    ze.zeCommandListClose(commands)
    ze.zeCommandQueueExecuteCommandLists(queue, [commands])
    ze.zeCommandQueueSynchronize(queue, gpu.FOREVER)
    gpu.release(commands, queue)


def fills(commands):
    for value in range(70):  # more than the tracer keeps together
        gpu.fill(commands, data, value)


def replays_on_a_queue():
    """A gate holds them back, so that the host cannot look between them."""
    queue, commands, (pool, [gate]) = gpu.queue(), closed("IN_ORDER", append=fills), gpu.events(1)
    waiting = closed(append=lambda it: ze.zeCommandListAppendWaitOnEvents(it, [gate]))
    for it in waiting, commands, commands, commands:
        ze.zeCommandQueueExecuteCommandLists(queue, [it])
    ze.zeEventHostSignal(gate)
    ze.zeCommandQueueSynchronize(queue, gpu.FOREVER)
    gpu.release(waiting, commands, queue, gate, pool)


def replays_on_a_list():
    outer, commands, (pool, [gate]) = (
        gpu.immediate_list("IN_ORDER"),
        closed("IN_ORDER"),
        gpu.events(1),
    )
    for _ in range(3):
        ze.zeCommandListImmediateAppendCommandListsExp(outer, [commands], None, [gate])
    ze.zeEventHostSignal(gate)
    finish(outer)
    gpu.release(commands, gate, pool)


def twice_in_one_call():
    queue, commands = gpu.queue(), closed("IN_ORDER")
    for lists in [commands, commands], [commands]:
        ze.zeCommandQueueExecuteCommandLists(queue, lists)
        ze.zeCommandQueueSynchronize(queue, gpu.FOREVER)
    gpu.release(commands, queue)


def graph():
    root, child = gpu.immediate_list("IN_ORDER"), gpu.immediate_list("IN_ORDER")
    fork, join = gpu.counter_event(), gpu.counter_event()
    ze.zeCommandListBeginGraphCaptureExt(root)
    gpu.fill(root, data, 1, signal=fork)
    gpu.launch(child, multiply, 64, data, 2, waits=[fork], signal=join)
    gpu.launch(root, add, 64, data, 4, waits=[join])
    captured = ze.zeCommandListEndGraphCaptureExt(root, phGraph=True)
    executable = ze.zeGraphInstantiateExt(captured)
    gpu.release(captured)
    for _ in range(3):
        ze.zeCommandListAppendGraphExt(root, executable)
    gpu.fill(child, other, 0)
    finish(root, child)
    gpu.release(executable, fork, join)


def mutable():
    description = {"flags": "IN_ORDER", "pNext": {"stype": "MUTABLE_COMMAND_LIST_EXP_DESC"}}
    queue, commands = gpu.queue(), ze.zeCommandListCreate(gpu.context, gpu.handle, description)
    gpu.fill(commands, data, 1)
    number = ze.zeCommandListGetNextCommandIdExp(commands, {})
    gpu.launch(commands, add, 1, data, 1)
    gpu.launch(commands, multiply, 1, data, 2)
    ze.zeCommandListClose(commands)
    change = {"stype": "MUTABLE_KERNEL_ARGUMENT_EXP_DESC", "commandId": number, "argIndex": 1}
    ze.zeCommandListUpdateMutableCommandsExp(
        commands, {"pNext": change | {"pArgValue": b"\7\0\0\0"}}
    )
    ze.zeCommandListClose(commands)
    ze.zeCommandQueueExecuteCommandLists(queue, [commands])
    ze.zeCommandQueueSynchronize(queue, gpu.FOREVER)
    assert data.read()[0] == 16 or os.environ.get("CALLPROOF_EXECUTES") == "0"
    gpu.release(commands, queue)


def refused():
    commands = gpu.immediate_list(ordinal=COPY_ENGINE)
    with suppress(CallFailed):
        gpu.launch(commands, add, 1, data, 1)
    gpu.copy(commands, other, data)
    finish(commands)


def race():
    first, second = gpu.immediate_list("IN_ORDER"), gpu.immediate_list("IN_ORDER")
    gpu.fill(first, data, 1)
    gpu.copy(second, other, data)
    finish(first, second)


def threads():
    def work():
        commands, array = gpu.immediate_list("IN_ORDER"), gpu.shared_array(1)
        for value in range(1500):
            gpu.fill(commands, array, value)
        finish(commands)
        gpu.release(array)

    for thread in (started := [threading.Thread(target=work) for _ in range(3)]):
        thread.start()
    for thread in started:
        thread.join()


def killed():
    commands, (_, [done]) = gpu.immediate_list("IN_ORDER"), gpu.events(1)
    gpu.launch(commands, add, 64, data, 1, signal=done)
    ze.zeEventHostSynchronize(done, gpu.FOREVER)
    if child := os.fork():
        os.waitpid(child, 0)
    os.kill(os.getpid(), signal.SIGKILL)


for case in sys.argv[1:]:
    with region(case):
        globals()[case]()
gpu.release(data, other, add, multiply, module, gpu.context)
