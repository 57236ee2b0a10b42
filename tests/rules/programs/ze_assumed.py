"""Programs that count on an order that Intel's driver does not give, and their clean twins."""

from scenarios import main
from ze_rig import FOREVER, Rig

from callproof.api.kit import ze


def _event(rig, scope=0, flags="HOST_VISIBLE"):
    pool = rig.keep(ze.zeEventPoolCreate(rig.context, {"count": 1, "flags": flags}))
    return rig.keep(ze.zeEventCreate(pool, {"index": 0, "signal": scope}))


def _handed_over(rig, event, in_order=False, barrier=False):
    data, producer = rig.array(), rig.immediate(in_order)
    rig.fill(producer, data, 1)
    if barrier:
        ze.zeCommandListAppendBarrier(producer)
    ze.zeCommandListAppendSignalEvent(producer, event)
    rig.copy(rig.immediate(), rig.array(), data, waits=[event])


def signal_without_scope(rig, faulty):
    _handed_over(rig, _event(rig, 0 if faulty else "DEVICE"))


def signal_without_timestamps(rig, faulty):
    _handed_over(rig, _event(rig, flags=0 if faulty else "KERNEL_TIMESTAMP"))


def signal_out_of_order(rig, faulty):
    _handed_over(rig, _event(rig), in_order=not faulty)


def signal_without_barrier(rig, faulty):
    _handed_over(rig, _event(rig), barrier=not faulty)


def recorded_signal_for_the_host(rig, faulty):
    data, commands, event = rig.array(), rig.regular(), _event(rig, 0 if faulty else "HOST")
    rig.fill(commands, data, 1)
    ze.zeCommandListAppendSignalEvent(commands, event)
    ze.zeCommandListClose(commands)
    rig.submit(rig.engine(), commands)
    ze.zeEventHostSynchronize(event, FOREVER)
    rig.drop(data)


def reset_after_a_command(rig, faulty):
    """The engine has waited for the event before it gets to the reset, but has not signalled it."""
    commands, event = rig.immediate(in_order=False), _event(rig)
    if not faulty:
        rig.fill(rig.immediate(), rig.array(), 1, signal=event)
    rig.fill(commands, rig.array(), 1, **({"signal": event} if faulty else {"waits": [event]}))
    ze.zeCommandListAppendEventReset(commands, event)


def _two_lists(rig, first_in_order=False, closing=None, opening=None, apart=False):
    data, first, second = rig.array(), rig.regular(first_in_order), rig.regular()
    rig.fill(first, data, 1)
    if closing:
        closing(first)
    if opening:
        opening(second)
    rig.copy(second, rig.array(), data)
    queue = rig.engine()
    for commands in (first, second):
        ze.zeCommandListClose(commands)
    for lists in ([first], [second]) if apart else ([first, second],):
        ze.zeCommandQueueExecuteCommandLists(queue, lists)


def one_submission(rig, faulty):
    _two_lists(rig, apart=not faulty)


def no_closing_barrier(rig, faulty):
    _two_lists(rig, closing=not faulty and ze.zeCommandListAppendBarrier)


def no_opening_barrier(rig, faulty):
    _two_lists(rig, opening=not faulty and ze.zeCommandListAppendBarrier)


def last_of_an_in_order_list(rig, faulty):
    _two_lists(rig, True, closing=not faulty and (lambda it: rig.fill(it, rig.array(), 2)))


def _waiting_for(choose):
    """The list is on the first tile of the first card."""

    def scenario(rig, _):
        tiles = [ze.zeDeviceGetSubDevices(it) for it in rig.devices]
        commands = ze.zeCommandListCreateImmediate(
            rig.context, tiles[0][0], {"mode": "ASYNCHRONOUS"}
        )
        rig.fill(commands, data := rig.host_array(4), 1)
        ze.zeDeviceSynchronize(choose(rig.devices, tiles))
        rig.release(data)
        rig.abandon()

    return scenario


own_tile = _waiting_for(lambda cards, tiles: tiles[0][0])
own_card = _waiting_for(lambda cards, tiles: cards[0])
next_tile = _waiting_for(lambda cards, tiles: tiles[0][1])
other_card = _waiting_for(lambda cards, tiles: cards[1])
tile_of_other_card = _waiting_for(lambda cards, tiles: tiles[1][0])

if __name__ == "__main__":
    main(globals(), Rig)
