"""Lists that are ordered by waits on memory."""

import ctypes

from scenarios import main
from ze_rig import BRIEFLY, Rig

from callproof.api.kit import ze


def wait(commands, word, value, action="GREATER_THAN_EQUAL"):
    ze.zexCommandListAppendWaitOnMemory(commands, {"actionFlag": action}, word, value)


def write(commands, word, value):
    ze.zexCommandListAppendWriteToMemory(commands, {}, word, value)


def parts(rig):
    """A producer and a consumer, the word, and what is copied."""
    return rig.immediate(), rig.immediate(), rig.array(2).write([0, 0]), rig.array(), rig.array()


def wait_comes_first(rig, faulty):
    producer, consumer, word, data, result = parts(rig)
    wait(consumer, word, 1, "EQUAL")
    rig.copy(consumer, result, data)
    if faulty:
        write(producer, word, 1)
    rig.fill(producer, data, 7)
    if not faulty:
        write(producer, word, 1)


def counter(rig, faulty):
    producer, consumer, word, _, result = parts(rig)
    for turn in 1, 2, 3:
        rig.fill(producer, data := rig.array(), turn)
        write(producer, word, turn)
        wait(consumer, word, 1 if faulty else turn)
        rig.copy(consumer, result, data)


def word_cleared_by_the_host(rig, _):
    producer, consumer, word, data, result = parts(rig)
    for turn in 1, 2:
        wait(consumer, word, 1)
        rig.copy(consumer, result, data)
        rig.fill(producer, data, turn)
        write(producer, word, 1)
        rig.idle()
        word.write([0, 0])


def host_breaks_a_cycle(rig, _):
    commands, _, word, data, _ = parts(rig)
    wait(commands, word, 1)
    rig.fill(commands, data, 1)
    write(commands, word, 2)
    word.write([1, 0])


def host_writes(rig, faulty):
    commands, _, word, data, _ = parts(rig)
    rig.plain = ctypes.c_uint64(0)
    rig.fill(commands, data, 0)
    wait(commands, ctypes.addressof(rig.plain) if faulty else word, 1, "EQUAL")
    rig.fill(commands, data, 1)
    word.write([1, 0])
    if faulty:
        ze.zeCommandListHostSynchronize(commands, BRIEFLY)
        rig.abandon()


def write_is_never_submitted(rig, _):
    commands, _, word, _, _ = parts(rig)
    write(rig.regular(), word, 1)
    wait(commands, word, 1)
    ze.zeCommandListHostSynchronize(commands, BRIEFLY)
    rig.abandon()


if __name__ == "__main__":
    main(globals(), Rig)
