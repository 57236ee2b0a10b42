import re
import threading
import time
from pathlib import Path

import pytest

from callproof.api.kit import ze

PROGRAMS = Path(__file__).parent / "programs"
NOT_READY = "ZE_RESULT_NOT_READY"
SCHEDULES = [
    pytest.param(it, marks=pytest.mark.device(SCHEDULE=it))
    for it in ("eager", "lazy", "reverse", "random")
]


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_events_order_a_chain_across_lists(gpu, schedule):
    lists = [gpu.immediate_list() for _ in range(3)]
    _, events = gpu.events(12)
    # Large enough to go to the engines' threads.
    arrays = [gpu.shared_array(1 << 15) for _ in events]
    gpu.fill(lists[0], arrays[0], 7, signal=events[0])
    for n in range(1, len(events)):
        gpu.copy(lists[n % 3], arrays[n], arrays[n - 1], waits=[events[n - 1]], signal=events[n])
    ze.zeEventHostSynchronize(events[-1], gpu.FOREVER)
    assert set(arrays[-1].read()) == {7}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_threads_share_the_device(gpu, schedule):
    arrays = [gpu.array(*[0] * 64) for _ in range(3)]
    kernels = [gpu.feature("add") for _ in arrays]

    def work(array, kernel):
        commands = gpu.in_order()
        for _ in range(10):
            event = gpu.counter_event()
            gpu.launch(commands, kernel, 64, array, 1, signal=event)
            ze.zeEventHostSynchronize(event, gpu.FOREVER)
            gpu.release(event, gpu.device_array(16))

    threads = [threading.Thread(target=work, args=it) for it in zip(arrays, kernels, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [set(it.read()) for it in arrays] == [{10}] * 3


def test_work_stays_pending_behind_an_event(gpu):
    commands, gate, done, data = gpu.immediate_list(), gpu.event(), gpu.event(), gpu.array(0)
    gpu.fill(commands, data, 1, waits=[gate], signal=done)
    assert ze.zeEventHostSynchronize(done, 10**7) == NOT_READY
    assert ze.zeCommandListHostSynchronize(commands, 0) == NOT_READY
    assert data.read() == [0]
    ze.zeEventHostSignal(gate)
    gpu.finish(commands)
    assert data.read() == [1]


def test_a_blocked_host_function_holds_up_only_its_own_list(gpu):
    blocked, other, data = gpu.in_order(), gpu.in_order(), gpu.array(0)
    may_return, threads = threading.Event(), []

    def function(_):
        threads.append(threading.get_ident())
        may_return.wait()

    ze.zeCommandListAppendHostFunction(blocked, function)
    gpu.fill(blocked, data, 2)
    ze.zeCommandListAppendHostFunction(other, lambda _: data.write([1]) and None)
    gpu.finish(other)
    assert data.read() == [1]
    may_return.set()
    gpu.finish(blocked)
    assert data.read() == [2]
    assert threads != [threading.get_ident()]


@pytest.mark.device(SCHEDULE="lazy")
def test_lazy_makes_a_missing_wait_give_stale_data(gpu):
    for waits, expected in ((False, [1]), (True, [2])):
        producer, consumer, written = gpu.in_order(), gpu.in_order(), gpu.event()
        source, target, later = gpu.array(1), gpu.array(0), gpu.array(0)
        gpu.fill(producer, source, 2, signal=written)
        gpu.fill(producer, later, 3)
        gpu.copy(consumer, target, source, waits=[written] * waits)
        gpu.finish(consumer)
        assert (target.read(), later.read()) == (expected, [0])


@pytest.mark.device(SCHEDULE="lazy")
def test_lazy_gives_in_to_polling(gpu):
    done = gpu.event()
    gpu.fill(gpu.in_order(), gpu.array(0), 1, signal=done)
    assert [gpu.is_set(done) for _ in range(3)] == [False, False, True]


@pytest.mark.device(SCHEDULE="reverse")
def test_reverse_runs_the_latest_ready_command_first(gpu):
    def first_to_last(*lists, chained=False):
        """The fill that runs last leaves its number."""
        data, before = gpu.array(0), []
        for number, commands in enumerate(lists, 1):
            gpu.fill(commands, data, number, waits=before * chained, signal=(done := gpu.event()))
            before = [done]
        gpu.finish(*lists)
        return data.read()[0]

    assert first_to_last(gpu.in_order(), gpu.in_order(), gpu.in_order()) == 1
    assert first_to_last(*[gpu.immediate_list()] * 9) == 1
    assert first_to_last(*[gpu.immediate_list()] * 3, chained=True) == 3
    assert first_to_last(gpu.in_order(), gpu.in_order(), chained=True) == 2
    assert first_to_last(*[gpu.in_order()] * 3) == 3


@pytest.mark.device(SCHEDULE="reverse")
def test_reverse_keeps_the_order_of_two_submitted_lists(gpu):
    queue, data, lists = gpu.queue(), gpu.array(0), [gpu.regular_list() for _ in range(2)]
    for number, commands in enumerate(lists):
        gpu.fill(commands, data, 10 * number + 1)
        gpu.fill(commands, data, 10 * number + 2)
        ze.zeCommandListClose(commands)
    ze.zeCommandQueueExecuteCommandLists(queue, lists)
    ze.zeCommandQueueSynchronize(queue, gpu.FOREVER)
    assert data.read() == [11]


@pytest.mark.extended
@pytest.mark.parametrize("schedule", SCHEDULES[1:])
def test_a_host_that_spins_on_memory_gets_its_work_done(gpu, schedule):
    commands, data = gpu.in_order(), gpu.array(0)
    for value in range(1, 20):
        gpu.fill(commands, data, value)
        while data.read() != [value]:
            time.sleep(0.01)


def test_the_lists_of_one_engine_run_in_the_order_of_submission(gpu):
    first, second = gpu.in_order(), gpu.in_order()
    large, small, result = gpu.shared_array(1 << 22), gpu.array(0), gpu.array(0)
    for value in range(1, 6):
        gpu.fill(first, large, value)  # on an engine's thread, unlike the rest
        gpu.fill(first, small, value)
        gpu.copy(second, result, small)
        gpu.finish(second)
        assert result.read() == [value]


def test_a_seed_fixes_the_random_order(run_python):
    def order(seed):
        return run_python(PROGRAMS / "print_order.py", SCHEDULE="random", SEED=seed).stdout.split()

    first = order(1)
    assert sorted(first) == [f"{name}{n}" for name in "ab" for n in range(8)]
    assert order(1) == first != order(2)
    for name in "ab":
        own = [it for it in first if it.startswith(name)]
        assert own == sorted(own)


@pytest.mark.device(SCHEDULE="random")
def test_random_reorders_only_an_out_of_order_list_without_barriers(gpu):
    def last_values(commands, barrier):
        for _ in range(20):
            data = gpu.array(0)
            for value in (1, 2, 3):
                gpu.fill(commands, data, value)
                if barrier:
                    ze.zeCommandListAppendBarrier(commands)
            gpu.finish(commands)
            yield data.read()[0]

    assert len(set(last_values(gpu.immediate_list(), barrier=False))) > 1
    assert set(last_values(gpu.immediate_list(), barrier=True)) == {3}
    assert set(last_values(gpu.in_order(), barrier=False)) == {3}


def test_a_wait_that_cannot_end_says_what_it_lacks_and_blocks(gpu):
    heard = gpu.listen()
    commands, never, done = gpu.in_order(), gpu.event(), gpu.event()
    gpu.fill(commands, gpu.array(0), 1, waits=[never], signal=done)
    waiter = threading.Thread(target=ze.zeEventHostSynchronize, args=(done, gpu.FOREVER))
    waiter.start()
    while not heard():
        time.sleep(0.05)
    assert f"event {done:#x}, whose signal is pending on list {commands:#x}" in heard()
    assert re.search(f"fill on list {commands:#x} waits for event {never:#x}, which no", heard())
    assert waiter.is_alive()
    ze.zeEventHostSignal(never)
    waiter.join()


@pytest.mark.parametrize("schedule", ["eager", "lazy"])
def test_a_program_may_exit_with_kernels_pending(run_python, schedule):
    run = run_python(PROGRAMS / "leave_early.py", SCHEDULE=schedule)
    assert (run.returncode, run.stderr) == (0, "")
