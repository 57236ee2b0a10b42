"""What the order model, the rules and `why` make of waits on memory."""

import pytest

from callproof import order, rules

PAIRED = ("wait_comes_first", "counter")
CLEAN = (*PAIRED, "host_breaks_a_cycle", "host_writes")
FAULTY = [f"{it}:faulty" for it in (*PAIRED, "host_writes")]


@pytest.fixture(scope="module")
def traces(scenarios):
    cases = [*CLEAN, *FAULTY, "word_cleared_by_the_host", "write_is_never_submitted"]
    return scenarios("ze_memory_waits.py", cases)


def named(trace, ending):
    return [call.id for call in trace if call.name.endswith(ending)]


def last_cause(trace):
    """Of the host's last wait."""
    chain = [order.explain(trace, named(trace, "HostSynchronize")[-1])]
    while chain[-1].causes and not trace[chain[-1].call].name.endswith("WaitOnMemory"):
        chain.append(chain[-1].causes[0])
    return chain[-1]


@pytest.mark.parametrize("case", CLEAN)
def test_correct_programs_pass(traces, found, case):
    assert found(traces[case]) == {}


@pytest.mark.parametrize("case", PAIRED)
def test_a_wait_for_too_early_a_write_is_a_race(traces, found, forgetful, case):
    trace = traces[f"{case}:faulty"]
    assert found(trace)["memory.race"].severity == "error"
    forgetful(trace)


def test_two_lists_are_related_through_the_value(traces):
    trace = traces["wait_comes_first"]
    relation = order.relation(trace, *named(trace, "MemoryFill"), *named(trace, "MemoryCopy"))
    assert relation.ordering == order.Ordering.BEFORE
    assert any("the value 1 at mem#1" in link.text for link in relation.chain)


def test_a_word_that_the_host_may_clear_proves_no_race(traces):
    [verdict] = rules.check(traces["word_cleared_by_the_host"], ["memory"])
    assert verdict.status == "undecided"
    assert "which the host or a kernel may write" in verdict.reason


def test_why_ends_at_a_wait_on_memory_outside_every_allocation(traces):
    cause = last_cause(trace := traces["host_writes:faulty"])
    assert [cause.call] == named(trace, "WaitOnMemory")
    assert "waits for a value == 1 at 0x" in cause.text
    assert "in no allocation" in cause.text


def test_why_names_a_write_that_was_never_submitted(traces):
    cause = last_cause(trace := traces["write_is_never_submitted"])
    assert "waits for a value >= 1 at mem#1" in cause.text
    [write] = cause.causes
    assert [write.call] == named(trace, "WriteToMemory")
    assert "never submitted" in write.text
    assert rules.check(trace, ["events"])[0].status == "undecided"
