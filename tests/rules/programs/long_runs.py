"""Level Zero programs that give the device a thousand commands before the host first waits."""

from scenarios import main
from ze_rig import Rig

from callproof.api.kit import ze

COMMANDS = 1000


def _fill_in_turn(rig, lists, events):
    """Each fill waits for the one before it."""
    data, waits = rig.array(), []
    for turn, event in zip(range(COMMANDS), events, strict=False):
        rig.fill(lists[turn % len(lists)], data, turn, waits=waits, signal=event)
        waits = [event]


def one_list(rig, _):
    commands, data = rig.immediate(), rig.array()
    for turn in range(COMMANDS):
        rig.fill(commands, data, turn)


def two_lists(rig, _):
    _fill_in_turn(
        rig, [rig.immediate(), rig.immediate()], [rig.counter(), rig.counter()] * COMMANDS
    )


def many_lists(rig, _):
    lists = [rig.immediate() for _ in range(40)]
    _fill_in_turn(rig, lists, [rig.counter(), rig.counter()] * COMMANDS)


def long_wait_lists(rig, _):
    commands, data, events = rig.immediate(), rig.array(), [rig.counter() for _ in range(40)]
    for event in events:
        rig.fill(commands, data, 0, signal=event)
    for turn in range(40):
        rig.fill(commands, data, turn, waits=events)


def fresh_events(rig, _):
    commands, data, last = rig.immediate(), rig.array(), rig.counter_event()
    for turn in range(COMMANDS):
        event = rig.counter_event()
        rig.fill(commands, data, turn, waits=[last], signal=event)
        rig.release(last)
        last = event
    rig.keep(last)


def resubmitted(rig, _):
    commands, queue, data = rig.regular(in_order=True), rig.engine(), rig.array()
    for turn in range(20):
        rig.fill(commands, data, turn)
    ze.zeCommandListClose(commands)
    for _ in range(COMMANDS // 20):
        rig.submit(queue, commands)
        rig.idle()


def race_at_the_end(rig, _):
    first, second, data, other = rig.immediate(), rig.immediate(), rig.array(), rig.array()
    rig.fill(first, data, 1)
    for turn in range(COMMANDS):
        rig.fill(first, other, turn)
    rig.fill(second, data, 2)


if __name__ == "__main__":
    main(globals(), Rig)
