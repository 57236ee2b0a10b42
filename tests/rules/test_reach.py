"""Memory that a device cannot reach, or not as a command wants to."""


def test_a_write_that_the_attribute_forbids_is_a_warning(scenarios, found):
    cases = ["fill_of_read_only_memory", "fill_of_read_only_memory:faulty"]
    clean, faulty = scenarios("ze_memory.py", cases).values()
    [finding] = found(faulty).values()
    assert (finding.check, finding.severity, found(clean)) == ("memory.not-mapped", "warning", {})
    assert [faulty[it].name for it in finding.calls] == [
        "zeCommandListAppendMemoryFill",
        "zeVirtualMemSetAccessAttribute",
    ]


def test_ordinary_memory_needs_shared_system_allocations(scenario, found):
    case = "ze_memory.py", "kernel_on_ordinary_memory"
    assert found(scenario(*case)) == {}
    trace = scenario(*case, device="soft:bmg")
    [finding] = found(trace).values()
    assert finding.check == "memory.not-usm"
    assert finding.calls[0] == trace.named("zeCommandListAppendLaunchKernel")[1]
