def test_a_write_that_the_attribute_forbids_is_a_warning(scenarios, found):
    cases = ["fill_of_read_only_memory", "fill_of_read_only_memory:faulty"]
    clean, faulty = scenarios("ze_memory.py", cases).values()
    [finding] = found(faulty).values()
    assert (finding.check, finding.severity, found(clean)) == ("memory.not-mapped", "warning", {})
    assert [faulty[it].name for it in finding.calls] == [
        "zeCommandListAppendMemoryFill",
        "zeVirtualMemSetAccessAttribute",
    ]
