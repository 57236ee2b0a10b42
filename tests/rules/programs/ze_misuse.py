"""Level Zero programs that misuse an event, a fence or a device, and their clean twins."""

from scenarios import main, refused
from ze_rig import FOREVER, Rig

from callproof.api.kit import ze


def two_events_in_one_slot(rig, faulty):
    commands, first = rig.immediate(), rig.event()
    if not faulty:
        rig.drop(first)
    second = rig.keep(ze.zeEventCreate(rig.pool, {"index": 0}))
    for event in (first, second) if faulty else (second,):
        rig.fill(commands, rig.array(), 1, signal=event)


def gate_left_open(rig, faulty):
    gate, queue = rig.event(), rig.engine()
    commands = rig.filling(waits=[gate])
    for _ in range(2):
        rig.submit(queue, commands)
        ze.zeEventHostSignal(gate)
        rig.idle()
        if not faulty:
            ze.zeEventHostReset(gate)


def gate_opened_twice(rig, _):
    gate = rig.event()
    rig.fill(rig.immediate(), rig.array(), 1, waits=[gate])
    ze.zeEventHostSignal(gate)
    ze.zeEventHostSignal(gate)


def host_signals_over_a_held_signal(rig, faulty):
    gate, event = rig.event(), rig.event()
    rig.fill(rig.immediate(), rig.array(), 1, waits=[gate], signal=event)
    if faulty:
        ze.zeEventHostSignal(event)
    ze.zeEventHostSignal(gate)


def counter_event_reset(rig, faulty):
    with refused():
        ze.zeEventHostReset(rig.counter() if faulty else rig.event())


def counter_event_out_of_order(rig, faulty):
    with refused():
        rig.fill(rig.immediate(in_order=not faulty), rig.array(), 1, signal=rig.counter())


def fence_of_another_queue(rig, faulty):
    queue = rig.engine()
    fence = rig.keep(ze.zeFenceCreate(rig.engine() if faulty else queue, {}))
    with refused():
        rig.submit(queue, rig.filling(), fence)
        ze.zeFenceHostSynchronize(fence, FOREVER)


def wait_for_another_device(rig, faulty):
    data = rig.array()
    rig.fill(rig.immediate(), data, 1)
    ze.zeDeviceSynchronize(rig.devices[faulty])
    rig.drop(data)


if __name__ == "__main__":
    main(globals(), Rig)
