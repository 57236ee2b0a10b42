"""Correct programs that look like faulty ones get no error."""

import pytest

from callproof import rules


def memory(trace):
    return [(it.check, it.severity) for it in rules.check(trace, ["memory"])[0].findings]


@pytest.fixture(scope="module")
def on_one_heap(compiled, recorded, programs):
    flags = ("-shared", "-fPIC", "-Wl,-soname,libze_loader.so.1")
    loader = compiled(programs / "one_heap_loader.c", *flags)
    loader.with_name("libze_loader.so.1").symlink_to(loader)

    def record(*words):
        env = {"LD_LIBRARY_PATH": str(loader.parent)}
        command = [programs / "on_one_heap.py", *words]
        recording = recorded(command, runtime=None, device="system", env=env)
        assert recording.run.status == 0, recording.run.stderr
        return recording.trace

    return record


@pytest.mark.parametrize("case", ["imported", "global", "registered"])
def test_other_memory_may_lie_where_an_allocation_was(on_one_heap, case):
    assert memory(on_one_heap(case)) == []
    assert memory(on_one_heap(case, "faulty")) == [("memory.use-after-free", "error")]


def test_a_copy_between_host_buffers_may_meet_a_freed_address(scenario):
    trace = scenario("ur_faults.py", "host_memory_where_an_allocation_was", adapter="opencl")
    assert (trace.info.status, memory(trace)) == (0, [])


def test_malloc_does_not_take_over_an_address_of_the_software_device(compiled, recorded, programs):
    program = compiled(programs / "malloc_after_free.c", "-lze_loader")
    assert memory(recorded([program]).trace) == []
    assert memory(recorded([program, "faulty"]).trace) == [("memory.use-after-free", "error")]


def test_an_end_pointer_is_only_perhaps_a_use_of_the_next_allocation(scenarios):
    cases = ["end_pointer", "end_pointer:faulty"]
    clean, faulty = scenarios("ur_faults.py", cases, adapter="level_zero_v2").values()
    assert memory(clean) == [("memory.use-after-free", "warning")]
    assert memory(faulty) == [("memory.use-after-free", "error")]


def test_a_call_that_is_refused_writes_nothing(scenario):
    trace = scenario("cl_faults.py", "read_past_a_buffer:faulty", adapter="opencl")
    [verdict] = rules.check(trace, ["memory"])
    assert verdict.status == "passed"
    assert "is refused; it asks for" in verdict.findings[0].message
