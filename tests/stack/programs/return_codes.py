"""Asks a Level Zero driver awkward questions, and prints its answers as JSON.

No answer depends on work being executed, so a driver in simulation can give them all.
Usage: return_codes.py KERNEL_FOLDER
"""

import json
import os
import sys
from pathlib import Path

from callproof.api.kit import CallFailed, ZeDevice, ze

KERNELS = Path(sys.argv[1])
device = ZeDevice()
context, handle = device.context, device.handle
data = device.host_array(64)
answers = {}


def ask(question, function, *args, **named):
    """Record the result of one call. Returns its outputs if it succeeds."""
    try:
        outputs = function(*args, **named)
    except CallFailed as failure:
        outputs, result = None, failure.result
    else:
        is_result = isinstance(outputs, str) and outputs.startswith("ZE_RESULT_")
        result = outputs if is_result else "ZE_RESULT_SUCCESS"
    answers[question] = result.removeprefix("ZE_RESULT_").removeprefix("ERROR_")
    return outputs


def closed_list():
    commands = device.regular_list()
    ze.zeCommandListClose(commands)
    return commands


def memory():
    ask("allocate nothing", device.device_array, 0)
    ask("allocate a petabyte", device.device_array, 2**48)
    ask("allocate a petabyte on the host", device.host_array, 2**48)
    ask("align to 3 bytes", ze.zeMemAllocHost, context, {}, 64, 3)
    ask("free an unknown address", ze.zeMemFree, context, 0x1000)
    ask("properties of an unknown address", ze.zeMemGetAllocProperties, context, 0x1000)
    ask("range of an unknown address", ze.zeMemGetAddressRange, context, 0x1000)
    freed = device.device_array(4)
    device.release(freed)
    ask("free twice", device.release, freed)


def lists():
    ask("unknown function by name", ze.zeDriverGetExtensionFunctionAddress, device.driver, "zeNo")
    ask("queue in a group that does not exist", device.queue, ordinal=99)
    ask("list in a group that does not exist", device.regular_list, ordinal=99)
    ask("immediate list in a group that does not exist", device.immediate_list, ordinal=99)
    ask(
        "queue on an engine that does not exist",
        ze.zeCommandQueueCreate,
        context,
        handle,
        {"index": 99},
    )
    queue, immediate = device.queue(), device.immediate_list()
    ask("close twice", ze.zeCommandListClose, closed_list())
    ask("close an immediate list", ze.zeCommandListClose, immediate)
    ask("reset an open list", ze.zeCommandListReset, device.regular_list())
    ask("execute an empty list", ze.zeCommandQueueExecuteCommandLists, queue, [closed_list()])
    ask(
        "execute an open list", ze.zeCommandQueueExecuteCommandLists, queue, [device.regular_list()]
    )
    last = device.queue(ordinal=len(ze.zeDeviceGetCommandQueueGroupProperties(handle)) - 1)
    ask(
        "execute a list in another group",
        ze.zeCommandQueueExecuteCommandLists,
        last,
        [closed_list()],
    )
    ask("query a fresh fence", ze.zeFenceQueryStatus, ze.zeFenceCreate(queue, {}))
    ask(
        "query a fence made signalled",
        ze.zeFenceQueryStatus,
        ze.zeFenceCreate(queue, {"flags": "SIGNALED"}),
    )
    ask("copy nothing", device.copy, device.regular_list(), data, data.part(0, 0))


def events():
    ask("pool of no events", device.events, 0)
    pool, (event, _) = device.events(2)
    ask("event beyond its pool", ze.zeEventCreate, pool, {"index": 2})
    ask("query a fresh event", ze.zeEventQueryStatus, event)
    ask("timestamp of a fresh event", ze.zeEventQueryKernelTimestamp, event)
    ze.zeEventHostSignal(event)
    ask("query a signalled event", ze.zeEventQueryStatus, event)
    ask("signal twice", ze.zeEventHostSignal, event)
    ze.zeEventHostReset(event)
    ask("query a reset event", ze.zeEventQueryStatus, event)


def kernels():
    module = device.build(KERNELS / "arithmetic.spv")
    ask(
        "load rubbish",
        ze.zeModuleCreate,
        context,
        handle,
        {"format": "NATIVE", "pInputModule": b"rubbish!" * 8},
    )
    ask("unknown kernel", device.kernel, module, "absent")
    ask("unknown global", ze.zeModuleGetGlobalPointer, module, "absent")
    add = device.kernel(module, "add")
    ask("argument beyond the last", ze.zeKernelSetArgumentValue, add, 2, bytes(4))
    ask("argument too short", ze.zeKernelSetArgumentValue, add, 1, bytes(2))
    ask("argument too long", ze.zeKernelSetArgumentValue, add, 1, bytes(16))
    ask("empty group", ze.zeKernelSetGroupSize, add, 0, 1, 1)
    ask("oversized group", ze.zeKernelSetGroupSize, add, 2**20, 1, 1)
    ask("launch", device.launch, device.regular_list(), add, 64, data, 1, group=8)


def linking():
    importer, exporter = (
        (KERNELS / f"{name}.spv").read_bytes() for name in ("importer", "exporter")
    )

    def link(*inputs):
        chain = [{"stype": "MODULE_PROGRAM_EXP_DESC", "pInputModules": inputs}]
        description = {"format": "IL_SPIRV", "pInputModule": inputs[0], "pNext": chain}
        return ze.zeModuleCreate(context, handle, description)

    ask("link statically", link, importer, exporter)
    ask("link a duplicate definition", link, importer, exporter, exporter)
    unlinked = ask("build with an unresolved symbol", device.build, importer)
    ask("kernel of an unlinked module", device.kernel, unlinked, "square_each")
    ask("link with a symbol missing", ze.zeModuleDynamicLink, [unlinked])
    ask("link to what is no library", ze.zeModuleDynamicLink, [unlinked, device.build(exporter)])
    library = device.build(exporter, "-library-compilation")
    ask("link again, to a library", ze.zeModuleDynamicLink, [unlinked, library])
    ask("kernel of a linked module", device.kernel, unlinked, "square_each")


def counter_events():
    event, in_order = device.counter_event(), device.regular_list("IN_ORDER")
    ask("query a fresh counter event", ze.zeEventQueryStatus, event)
    ask("host-reset a counter event", ze.zeEventHostReset, event)
    ask("host-signal a counter event", ze.zeEventHostSignal, event)
    ask("append a counter event's reset", ze.zeCommandListAppendEventReset, in_order, event)
    ask("wait on a counter event never signalled", device.fill, in_order, data, 0, waits=[event])
    ask(
        "signal a counter event out of order",
        device.fill,
        device.regular_list(),
        data,
        0,
        signal=event,
    )
    ask(
        "signal an immediate-only event from a regular list",
        device.fill,
        in_order,
        data,
        0,
        signal=device.counter_event("IMMEDIATE"),
    )
    ask("signal a counter event in order", device.fill, in_order, data, 0, signal=event)
    ask("query a counter event not yet submitted", ze.zeEventQueryStatus, event)
    ask(
        "wait on a counter event out of order",
        device.fill,
        device.regular_list(),
        data,
        0,
        waits=[event],
    )
    ask("counter event with IPC and a timestamp", device.counter_event, "IPC", "KERNEL_TIMESTAMP")


def submitting_lists():
    submit = ze.zeCommandListImmediateAppendCommandListsExp
    ask("submit through an immediate list", submit, device.immediate_list(), [closed_list()])
    ask("submit through a regular list", submit, device.regular_list(), [closed_list()])
    ask("submit an open list", submit, device.immediate_list(), [device.regular_list()])


def graphs():
    begin, end = ze.zeCommandListBeginGraphCaptureExp, ze.zeCommandListEndGraphCaptureExp
    root, side = device.immediate_list("IN_ORDER"), device.immediate_list("IN_ORDER")
    synchronous = ze.zeCommandListCreateImmediate(context, handle, {"mode": "SYNCHRONOUS"})
    ask("capture on a regular list", begin, device.regular_list())
    ask("capture on a synchronous list", begin, synchronous)
    ask("end a capture that never began", end, root)
    ask("is an idle list capturing", ze.zeCommandListIsGraphCaptureEnabledExp, root)
    ask("is a new graph empty", ze.zeGraphIsEmptyExp, ze.zeGraphCreateExp(context))

    graph, fork = ze.zeGraphCreateExp(context), device.counter_event()
    ask("begin a capture", ze.zeCommandListBeginCaptureIntoGraphExp, root, graph)
    ask("begin a capture twice", begin, root)
    device.fill(root, data, 1, signal=fork)
    ask("wait for a capturing list", ze.zeCommandListHostSynchronize, root, 0)
    ask("wait for a captured event", ze.zeEventHostSynchronize, fork, 0)
    ask("instantiate during the capture", ze.zeCommandListInstantiateGraphExp, graph)
    ask(
        "fork to a regular list",
        device.fill,
        device.regular_list("IN_ORDER"),
        data,
        2,
        waits=[fork],
    )
    ask("fork", device.fill, side, data, 2, waits=[fork])
    ask("is a forked list capturing", ze.zeCommandListIsGraphCaptureEnabledExp, side)
    ask("end with an open fork", end, root)
    ask("is a graph with an open fork empty", ze.zeGraphIsEmptyExp, graph)
    ask("instantiate with an open fork", ze.zeCommandListInstantiateGraphExp, graph)

    root = device.immediate_list("IN_ORDER")
    begin(root)
    device.fill(root, data, 1)
    graph = ask("end a capture", end, root)
    ask("is a captured graph empty", ze.zeGraphIsEmptyExp, graph)
    ask(
        "capture into a graph that is not empty",
        ze.zeCommandListBeginCaptureIntoGraphExp,
        root,
        graph,
    )
    executable = ask("instantiate", ze.zeCommandListInstantiateGraphExp, graph)
    ask("replay", ze.zeCommandListAppendGraphExp, root, executable)


def mutable_lists():
    mutable = {"pNext": [{"stype": "MUTABLE_COMMAND_LIST_EXP_DESC"}]}
    commands = ze.zeCommandListCreate(context, handle, mutable)
    add = device.kernel(device.build(KERNELS / "arithmetic.spv"), "add")
    next_id = ze.zeCommandListGetNextCommandIdExp
    ask("command id for a swap without kernels", next_id, commands, {"flags": "KERNEL_INSTRUCTION"})
    command = ask("command id", next_id, commands, {"flags": "KERNEL_ARGUMENTS"})
    device.launch(commands, add, 64, data, 1, group=8)
    ze.zeCommandListClose(commands)

    def update(stype, **fields):
        chain = [{"stype": stype, "commandId": command, **fields}]
        return ze.zeCommandListUpdateMutableCommandsExp(commands, {"pNext": chain})

    argument = "MUTABLE_KERNEL_ARGUMENT_EXP_DESC"
    ask("update an argument", update, argument, argIndex=1, pArgValue=bytes(4))
    ask("update an argument beyond the last", update, argument, argIndex=9, pArgValue=bytes(4))
    ask("update what was not declared", update, "MUTABLE_GLOBAL_OFFSET_EXP_DESC", offsetX=1)


extensions = {extension["name"] for extension in ze.zeDriverGetExtensionProperties(device.driver)}
for topic, extension in {
    memory: None,
    lists: None,
    events: None,
    kernels: None,
    linking: None,
    counter_events: "ZEX_counter_based_event",
    submitting_lists: "ZE_experimental_immediate_command_list_append",
    graphs: "ZE_experimental_record_replay_graph",
    mutable_lists: "ZE_experimental_mutable_command_list",
}.items():
    if extension is None or extension in extensions:
        topic()
print(json.dumps(answers, indent=2), flush=True)
os._exit(0)  # everything above is leaked, and in simulation some of it is pending for ever
