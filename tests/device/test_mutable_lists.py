import struct

import pytest

from callproof.api.kit import int32, ze


def mutable_list(gpu):
    description = {"pNext": {"stype": "MUTABLE_COMMAND_LIST_EXP_DESC"}}
    return ze.zeCommandListCreate(gpu.context, gpu.handle, description)


def update(commands, command, *changes):
    chain = [
        {"stype": f"MUTABLE_{kind}_EXP_DESC", "commandId": command, **it} for kind, it in changes
    ]
    ze.zeCommandListUpdateMutableCommandsExp(commands, {"pNext": chain})


def argument(index, value):
    return "KERNEL_ARGUMENT", {"argIndex": index, "pArgValue": value}


def groups(count):
    return "GROUP_COUNT", {
        "pGroupCount": {"groupCountX": count, "groupCountY": 1, "groupCountZ": 1}
    }


def test_updates_take_effect_when_the_list_is_closed(gpu):
    commands, data = mutable_list(gpu), gpu.array(*[0] * 6)
    command = ze.zeCommandListGetNextCommandIdExp(commands, {})
    gpu.launch(commands, gpu.feature("add"), 1, data, 1)
    ze.zeCommandListClose(commands)
    size = "GROUP_SIZE", {"groupSizeX": 2, "groupSizeY": 1, "groupSizeZ": 1}
    offset = "GLOBAL_OFFSET", {"offsetX": 1}
    update(commands, command, argument(1, int32(7)), groups(2), size, offset)
    gpu.execute(commands)
    assert data.read() == [1, 0, 0, 0, 0, 0]
    ze.zeCommandListClose(commands)
    gpu.execute(commands)
    assert data.read() == [1, 7, 7, 7, 7, 0]
    for bad_command, index in ((command + 1, 1), (command, 2)):
        with gpu.refuses("INVALID_ARGUMENT"):
            update(commands, bad_command, argument(index, int32(7)))


def test_a_kernel_is_swapped_for_a_declared_one(gpu):
    commands, data = mutable_list(gpu), gpu.array(3)
    add, multiply = gpu.feature("add"), gpu.feature("multiply")
    next_id = ze.zeCommandListGetNextCommandIdWithKernelsExp
    command = next_id(commands, {"flags": 0x7F}, [add, multiply])
    gpu.launch(commands, add, 1, data, 1)
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListUpdateMutableCommandKernelsExp(commands, [command], [gpu.feature("follow")])
    ze.zeCommandListUpdateMutableCommandKernelsExp(commands, [command], [multiply])
    pointer = struct.pack("Q", data.address)
    update(commands, command, argument(0, pointer), argument(1, int32(5)), groups(1))
    ze.zeCommandListClose(commands)
    gpu.execute(commands)
    assert data.read() == [15]


def test_events_are_replaced(gpu):
    commands, (_, (never, open_gate, old, new)) = mutable_list(gpu), gpu.events(4)
    command = ze.zeCommandListGetNextCommandIdExp(
        commands, {"flags": ["SIGNAL_EVENT", "WAIT_EVENTS"]}
    )
    gpu.fill(commands, gpu.array(0), 1, waits=[never], signal=old)
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListUpdateMutableCommandWaitEventsExp(commands, command, [never, open_gate])
    ze.zeCommandListUpdateMutableCommandWaitEventsExp(commands, command, [open_gate])
    ze.zeCommandListUpdateMutableCommandSignalEventExp(commands, command, new)
    ze.zeCommandListClose(commands)
    ze.zeEventHostSignal(open_gate)
    gpu.execute(commands)
    assert (gpu.is_set(old), gpu.is_set(new)) == (False, True)


@pytest.mark.device(profile="soft:dg2")
def test_the_profile_limits_what_may_change(gpu):
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        ze.zeCommandListGetNextCommandIdExp(mutable_list(gpu), {"flags": "KERNEL_ARGUMENTS"})
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListGetNextCommandIdExp(gpu.regular_list(), {})
