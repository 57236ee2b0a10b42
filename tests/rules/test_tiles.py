"""What is one tile's, and what is its card's."""

import pytest

from callproof import rules

MACHINE = {
    "ZE_FLAT_DEVICE_HIERARCHY": "COMBINED",
    "CALLPROOF_DEVICE_COUNT": "2",
    "CALLPROOF_DEVICE_TILES": "2",
    "CALLPROOF_DEVICE_PEER_ACCESS": "0",
}
CASES = {
    "event_of_a_card": "ownership.foreign-device",
    "memory_of_another_tile": "ownership.peer-denied",
    "wait_for_another_tile": "memory.freed-in-use",
}


def errors(trace):
    findings = (it for verdict in rules.check(trace) for it in verdict.findings)
    return [it.check for it in findings if it.severity == "error"]


@pytest.mark.parametrize("case", CASES)
def test_only_the_faulty_twin_has_an_error(scenarios, case):
    traces = scenarios("ze_tiles.py", [*CASES, *(f"{it}:faulty" for it in CASES)], env=MACHINE)
    assert (errors(traces[case]), errors(traces[f"{case}:faulty"])) == ([], [CASES[case]])
