"""The texels of images are memory like any other."""

from dataclasses import replace

import pytest

from callproof import rules

LEVEL_ZERO = {
    "columns_from_two_lists": ("memory.race", "error"),
    "read_through_a_view": ("memory.race", "error"),
    "copy_within_an_image": ("memory.overlapping-copy", "error"),
    "read_beside_a_kernel": ("memory.race", "warning"),
    "destroy_under_a_kernel": ("lifetimes.destroyed-in-use", "error"),
}


def twins(cases):
    return [*cases, *(f"{it}:faulty" for it in cases)]


def told(trace):
    findings = [it for verdict in rules.check(trace) for it in verdict.findings]
    assert all("image#" in it.message or "buffer#" in it.message for it in findings)
    return [(it.check, it.severity) for it in findings]


@pytest.mark.xdist_group("ze_texels.py")
@pytest.mark.parametrize("case", LEVEL_ZERO)
def test_level_zero(scenarios, found, forgetful, case):
    traces = scenarios("ze_texels.py", twins(LEVEL_ZERO))
    assert found(traces[case]) == {}
    assert told(traces[f"{case}:faulty"]) == [LEVEL_ZERO[case]]
    forgetful(traces[f"{case}:faulty"])


@pytest.mark.xdist_group("ze_texels.py")
def test_one_rule_alone_sees_a_kernels_images_or_says_that_it_cannot(scenarios, without):
    whole = scenarios("ze_texels.py", twins(LEVEL_ZERO))["destroy_under_a_kernel:faulty"]
    blind = without(whole, whole.named("zeKernelSetArgumentValue"))
    blind.info = replace(whole.info, skip=("zeKernelSetArgumentValue",))
    verdicts = [rules.check(it, ["lifetimes.destroyed-in-use"])[0] for it in (whole, blind)]
    assert [it.status for it in verdicts] == ["failed", "undecided"]


def test_opencl(scenarios, found):
    cases = twins(["layers_from_two_queues"])
    clean, faulty = scenarios("cl_texels.py", cases, adapter="opencl").values()
    assert (found(clean), told(faulty)) == ({}, [("memory.race", "error")])
