"""What a finding says of a kernel, and when it is only a warning."""

import pytest

from callproof import rules
from callproof.order import launches

pytestmark = pytest.mark.xdist_group("kernels")

CASES = (
    *("kernel_reads_kernel", "copy_reads_kernel", "interleaved_kernels", "scatter_beside_a_fill"),
    *("many_kernels_in_order", "free_under_struct", "kernel_past_the_end"),
    "loaded_pointer_without_residency",
)


@pytest.fixture(scope="module")
def traces(scenarios):
    return scenarios(
        "ze_kernels.py", [f"{it}:{twin}" for it in CASES for twin in ("faulty", "clean")]
    )


@pytest.fixture(scope="module")
def without_code(scenarios):
    cases = ["kernel_reads_kernel:faulty", "kernel_reads_kernel:clean", "free_under_struct:faulty"]
    return scenarios("ze_kernels.py", cases, no_code=True)


@pytest.mark.parametrize(
    ("case", "text"),
    [
        (
            "kernel_reads_kernel",
            'a write by kernel "produce" (argument 0) and a read by kernel "consume" (argument 1)'
            " overlap in bytes 0 to 64 of mem#",
        ),
        (
            "copy_reads_kernel",
            '"produce_in" (argument 0, byte 8) and a read by zeCommandListAppend',
        ),
        ("interleaved_kernels", "overlap in 60 of the bytes 8 to 124 of"),
        ("kernel_past_the_end", "(argument 0, byte 8) writes 4 bytes past the end of"),
    ],
)
def test_an_error_names_the_kernels_their_arguments_and_the_bytes(traces, found, case, text):
    (finding,) = found(traces[f"{case}:faulty"], ["memory"]).values()
    assert finding.severity == "error"
    assert text in finding.message


@pytest.mark.parametrize("case", ["scatter_beside_a_fill", "many_kernels_in_order"])
def test_a_race_that_is_not_proven_is_a_warning(traces, found, case):
    assert found(traces[f"{case}:faulty"])["memory.race"].severity == "warning"
    assert found(traces[f"{case}:clean"]) == {}


def test_without_the_code_nothing_is_proven(without_code, found):
    race = found(without_code["kernel_reads_kernel:faulty"])["memory.race"]
    assert (race.severity, race.message[-30:]) == ("warning", "the kernel's code is not known")
    assert found(without_code["kernel_reads_kernel:clean"]) == {}
    free = found(without_code["free_under_struct:faulty"])["memory.freed-in-use"]
    assert free.severity == "warning"


def test_a_pass_counts_the_launches_that_follow_pointers(traces):
    (verdict,) = rules.check(traces["loaded_pointer_without_residency:clean"], ["memory"])
    assert verdict.reason == "1 of 1 launch follow pointers that they load from memory"


def test_a_race_is_examined_after_the_quick_looks_have_run_out(traces, monkeypatch):
    monkeypatch.setitem(launches._GRANTS, launches.QUICK, (-1, 1 << 30))
    faulty, clean = (traces[f"interleaved_kernels:{it}"] for it in ("faulty", "clean"))
    verdicts = [rules.check(it.altered(range(len(it))), ["memory"])[0] for it in (faulty, clean)]
    assert [(it.status, len(it.findings)) for it in verdicts] == [("failed", 1), ("passed", 0)]
    assert verdicts[1].reason == "1 of 2 launches were not checked for bounds in full"


@pytest.mark.parametrize("adapter", ["level_zero_v1", "level_zero_v2", "opencl"])
def test_order_that_only_another_threads_wait_gives_is_a_warning(scenarios, found, adapter):
    cases = ["wait_on_another_thread:faulty", "wait_on_another_thread:clean"]
    faulty, clean = scenarios("ur_faults.py", cases, adapter=adapter).values()
    race = found(faulty, ["memory"])["memory.race"]
    assert (race.severity, "only a wait on another thread" in race.message) == ("warning", True)
    assert found(clean, ["memory"]) == {}
