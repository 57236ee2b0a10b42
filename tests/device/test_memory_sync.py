import ctypes
import threading
import time

import pytest

from callproof.api.kit import ze

NOT_READY = "ZE_RESULT_NOT_READY"
SCHEDULES = [
    pytest.param(it, marks=pytest.mark.device(SCHEDULE=it))
    for it in ("eager", "lazy", "reverse", "random")
]


def wait(commands, word, action, value, signal=None):
    ze.zexCommandListAppendWaitOnMemory(commands, {"actionFlag": action}, word, value, signal)


def test_each_comparison_holds_a_list_until_the_host_writes(gpu):
    for action, holding, passing in (
        ("EQUAL", 6, 5),
        ("NOT_EQUAL", 5, 6),
        ("GREATER_THAN", 5, -1),  # unsigned
        ("GREATER_THAN_EQUAL", 4, 5),
        ("LESSER_THAN", 5, 4),
        ("LESSER_THAN_EQUAL", -1, 5),
    ):
        commands, word, data = gpu.immediate_list(), gpu.array(holding, 9), gpu.array(0)
        wait(commands, word, action, 5, passed := gpu.event())
        gpu.fill(commands, data, 1)
        assert ze.zeCommandListHostSynchronize(commands, 10**7) == NOT_READY, action
        assert (data.read(), gpu.is_set(passed)) == ([0], False)
        word.write([passing, 9])
        while data.read() != [1]:  # with no call to the driver
            time.sleep(0.001)
        assert gpu.is_set(passed)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_write_lets_another_list_pass_each_time(gpu, schedule):
    producer, consumer = gpu.in_order(), gpu.in_order()
    word, source, target = gpu.array(0, 0), gpu.array(0), gpu.array(0)
    for turn in (1, 2):
        done, value = gpu.event(), turn << 32
        ze.zexCommandListAppendWaitOnMemory64(consumer, {"actionFlag": "EQUAL"}, word, value)
        gpu.copy(consumer, target, source, signal=done)
        gpu.fill(producer, source, turn)
        ze.zexCommandListAppendWriteToMemory(producer, {}, word, value)
        while not gpu.is_set(done):
            pass
        assert (target.read(), word.read()) == ([turn], [0, turn])


def test_a_regular_list_reads_the_word_at_each_submission(gpu):
    queue, commands, word = gpu.queue(), gpu.regular_list(), gpu.array(1)
    wait(commands, word, "EQUAL", 1)
    ze.zeCommandListClose(commands)
    gpu.execute(commands)
    word.write([0])
    ze.zeCommandQueueExecuteCommandLists(queue, [commands])
    assert ze.zeCommandQueueSynchronize(queue, 10**7) == NOT_READY


def test_a_wait_needs_exactly_one_comparison(gpu):
    for action in (0, ("EQUAL", "GREATER_THAN")):
        with gpu.refuses("INVALID_ARGUMENT"):
            wait(gpu.in_order(), gpu.array(0), action, 0)


@pytest.mark.device(SCHEDULE="reverse")
def test_a_stalled_host_is_told_of_the_word_and_wakes_when_it_changes(gpu):
    heard, commands, word = gpu.listen(), gpu.in_order(), ctypes.c_uint32(3)
    wait(commands, address := ctypes.addressof(word), "GREATER_THAN", 7)
    waiter = threading.Thread(target=gpu.finish, args=(commands,))
    waiter.start()
    while not heard():
        time.sleep(0.05)
    assert f"waits for a value > 7 at {address:#x}, which holds 3" in heard()
    word.value = 8
    waiter.join()
