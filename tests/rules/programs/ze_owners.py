"""Level Zero programs that give an object to a stranger, and their clean twins. Two devices."""

import os

from scenarios import KERNELS, main, refused
from turns import in_turns
from ze_rig import FOREVER
from ze_rig import Rig as OneDevice

from callproof.api.kit import Array, int32, ze
from callproof.api.kit.values import as_bytes

ONE_GROUP = {f"groupCount{axis}": 1 for axis in "XYZ"}


class Rig(OneDevice):
    def context_for(self, faulty):
        return self.keep(ze.zeContextCreate(self.driver, {})) if faulty else self.context

    def memory_of(self, context, device):
        return Array(ze.zeMemAllocDevice(context, {}, 64, 0, device), 16)

    def pooled(self, *flags, context=None, devices=None, index=0):
        description = {"flags": flags, "count": 2}
        self.pool = self.keep(ze.zeEventPoolCreate(context or self.context, description, devices))
        return self.keep(ze.zeEventCreate(self.pool, {"index": index, "signal": "HOST"}))

    def adder_of(self, context, device):
        description = {"format": "IL_SPIRV", "pInputModule": KERNELS.read_bytes()}
        return self.keep(
            self.kernel(self.keep(ze.zeModuleCreate(context, device, description)), "add")
        )


def fill_of_another_context(rig, faulty):
    context = rig.context_for(faulty)
    data = rig.memory_of(context, rig.handle)
    rig.fill(rig.immediate(), data, 1)
    rig.idle()
    ze.zeMemFree(context, data)


def argument_of_another_context(rig, faulty):
    context = rig.context_for(faulty)
    data = rig.memory_of(context, rig.handle)
    rig.launch(rig.immediate(), rig.adder(), 16, data, 1)
    rig.idle()
    ze.zeMemFree(context, data)


def memory_that_is_never_freed(rig, _):
    commands, data = rig.regular(), rig.memory_of(rig.context_for(True), rig.handle)
    rig.fill(commands, data, 1)
    rig.launch(commands, rig.adder(), 16, data, 1)


def prefetch_of_another_context(rig, faulty):
    context = rig.context_for(faulty)
    data = Array(ze.zeMemAllocShared(context, {}, {}, 64, 0, rig.handle), 16)
    ze.zeCommandListAppendMemoryPrefetch(rig.regular(), data.address + 8, 8)
    ze.zeMemFree(context, data)


def free_in_another_context(rig, faulty):
    ze.zeMemFree(rig.context_for(faulty), rig.host_array(16))


def copy_from_the_wrong_context(rig, faulty):
    other = rig.context_for(True)
    source, named = rig.memory_of(other, rig.handle), rig.context if faulty else other
    ze.zeCommandListAppendMemoryCopyFromContext(rig.immediate(), rig.array(), named, source, 64)
    rig.idle()
    ze.zeMemFree(other, source)


def wait_for_another_context(rig, faulty):
    events = [rig.event(), rig.pooled("HOST_VISIBLE", context=rig.context_for(faulty))]
    for event in events:
        ze.zeEventHostSignal(event)
    rig.fill(rig.immediate(), rig.array(), 1, waits=events)


def kernel_of_another_context(rig, faulty):
    kernel = rig.adder_of(rig.context_for(faulty), rig.handle)
    rig.launch(rig.regular(), kernel, 16, rig.array(), 1)


def _submit(rig, context, device):
    commands = rig.keep(ze.zeCommandListCreate(context, device, {}))
    ze.zeCommandListClose(commands)
    with refused():
        rig.submit(rig.engine(), commands)


def list_of_another_context(rig, faulty):
    _submit(rig, rig.context_for(faulty), rig.handle)


def list_of_another_device(rig, faulty):
    _submit(rig, rig.context, rig.devices[faulty])


def kernel_of_another_device(rig, faulty):
    rig.launch(rig.regular(), rig.adder_of(rig.context, rig.devices[faulty]), 16, rig.array(), 1)


def device_outside_the_pool(rig, faulty):
    event = rig.pooled("HOST_VISIBLE", devices=rig.devices[faulty:])
    rig.fill(rig.immediate(), rig.array(), 1, signal=event)


def device_outside_the_context(rig, faulty):
    context = rig.keep(ze.zeContextCreateEx(rig.driver, {}, rig.devices[:1]))
    rig.keep(ze.zeCommandListCreate(context, rig.devices[faulty], {}))


def what_devices_may_share(rig, _):
    """A counter-based event, shared memory, advice about a peer, and any question."""
    event = rig.keep(ze.zexCounterBasedEventCreate2(rig.context, rig.devices[1], {"flags": 7}))
    commands, other = rig.immediate(), rig.context_for(True)
    data = rig.keep(Array(ze.zeMemAllocShared(rig.context, {}, {}, 64, 0, rig.devices[1]), 16))
    rig.fill(commands, data, 1, signal=event)
    ze.zeCommandListAppendMemAdvise(commands, rig.devices[1], data, 64, "SET_PREFERRED_LOCATION")
    ze.zeMemGetAllocProperties(other, data)


def peer_never_asked_for(rig, faulty):
    theirs = rig.keep(rig.memory_of(rig.context, rig.devices[1]))
    if not faulty:
        assert not ze.zeDeviceCanAccessPeer(*rig.devices)
        theirs = rig.array()
    rig.copy(rig.immediate(), rig.array(), theirs)


def peer_asked_for(rig, _):
    ze.zeDeviceGetP2PProperties(*rig.devices)
    rig.copy(rig.immediate(), rig.array(), rig.keep(rig.memory_of(rig.context, rig.devices[1])))


def copy_from_a_denied_peer(rig, faulty):
    assert not ze.zeDeviceCanAccessPeer(*rig.devices)
    rig.copy(
        rig.immediate(), rig.array(), rig.keep(rig.memory_of(rig.context, rig.devices[faulty]))
    )


def argument_on_a_denied_peer(rig, faulty):
    ze.zeDeviceGetP2PProperties(*rig.devices)
    data = rig.keep(rig.memory_of(rig.context, rig.devices[faulty]))
    rig.launch(rig.immediate(), rig.adder(), 16, data, 1)


def _visible(rig, faulty):
    return rig.pooled(*["HOST_VISIBLE"] * (not faulty))


def host_wait_unseen(rig, faulty):
    event = _visible(rig, faulty)
    rig.fill(rig.immediate(), rig.array(), 1, signal=event)
    ze.zeEventHostSynchronize(event, FOREVER)


def host_signal_unseen(rig, faulty):
    ze.zeEventHostSignal(_visible(rig, faulty))


def counter_poll_unseen(rig, faulty):
    ze.zeEventQueryStatus(
        rig.keep(rig.counter_event("IMMEDIATE", *["HOST_VISIBLE"] * (not faulty)))
    )


def _stamped(rig, faulty):
    event = rig.pooled("HOST_VISIBLE", *["KERNEL_TIMESTAMP"] * (not faulty))
    rig.fill(commands := rig.immediate(), rig.array(), 1, signal=event)
    return commands, event


def timestamps_without_the_flag(rig, faulty):
    _, event = _stamped(rig, faulty)
    rig.idle()
    ze.zeEventQueryKernelTimestamp(event)


def appended_query_without_the_flag(rig, faulty):
    commands, event = _stamped(rig, faulty)
    ze.zeCommandListAppendQueryKernelTimestamps(commands, [event], rig.array())


def index_past_the_count(rig, faulty):
    with refused():
        rig.pooled(index=1 + faulty)


def counter_on_a_regular_list(rig, faulty):
    event = rig.keep(rig.counter_event("IMMEDIATE", *["NON_IMMEDIATE"] * (not faulty)))
    with refused():
        rig.fill(rig.regular(in_order=True), rig.array(), 1, signal=event)


def _two_threads(rig, turns, prepare):
    """In `turns`, a small letter prepares a launch and its capital makes it."""
    kernel, lists = rig.adder(), {it: rig.regular() for it in "ab"}
    ze.zeKernelSetArgumentValue(kernel, 0, as_bytes(rig.array()))
    ze.zeKernelSetArgumentValue(kernel, 1, int32(0))

    def act(turn):
        if turn.islower():
            prepare(kernel, 1 + "ab".index(turn))
        else:
            ze.zeCommandListAppendLaunchKernel(lists[turn.lower()], kernel, ONE_GROUP)

    in_turns(turns, act)


def _set_addend(kernel, number):
    ze.zeKernelSetArgumentValue(kernel, 1, int32(number))


def argument_of_another_thread(rig, faulty):
    _two_threads(rig, "abAB" if faulty else "aAbB", _set_addend)


def group_size_of_another_thread(rig, faulty):
    _two_threads(
        rig, "abBA" if faulty else "bBaA", lambda it, n: ze.zeKernelSetGroupSize(it, n, 1, 1)
    )


def threads_that_agree(rig, _):
    _two_threads(rig, "abAB", lambda kernel, _: _set_addend(kernel, 7))


def thread_that_only_sets(rig, faulty):
    _two_threads(rig, "abA" if faulty else "bA", _set_addend)


def tiles_of_one_card(rig, faulty):
    """For Intel's driver in simulation. A tile may use what is its card's, and all its memory."""
    first, second = ze.zeDeviceGetSubDevices(rig.handle)
    commands = rig.keep(ze.zeCommandListCreate(rig.context, first, {}))
    event = rig.pooled("HOST_VISIBLE", devices=[second if faulty else rig.handle])
    rig.fill(commands, rig.keep(rig.memory_of(rig.context, second)), 1, signal=event)


def forked_child(rig, faulty):
    """The specification has each child initialise the drivers again."""
    if os.fork() == 0:
        if not faulty:
            ze.zeInit()
        ze.zeContextDestroy(ze.zeContextCreate(rig.driver, {}))
        os._exit(0)
    os.wait()


if __name__ == "__main__":
    main(globals(), Rig)
