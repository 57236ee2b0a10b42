from collections import defaultdict

import pytest


@pytest.fixture(scope="session")
def marks():
    """The serial numbers that a program marked, grouped by a column such as `trace.thread`."""

    def marks(trace, by):
        ids = trace.named("zeCommandListAppendMemoryFill")
        grouped = defaultdict(list)
        for group, serial in zip(by[ids], trace.values(ids, "size")[0].tolist(), strict=True):
            grouped[group].append(serial)
        return list(grouped.values())

    return marks


@pytest.fixture(scope="session")
def record_command():
    """The words of `callproof record` on the software device, up to the workload's own."""

    def record_command(output, *options):
        stack = ["--runtime", "2026.2", "--device", "soft"]
        return ["record", *stack, *options, "-o", str(output), "--"]

    return record_command
