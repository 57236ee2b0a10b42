"""Kernels by name: in patterns, listings and differences."""

import json
import re
from pathlib import Path

import pytest

from callproof import report
from callproof.errors import CallproofError
from callproof.expect import check_entry, loads
from callproof.findings import Status
from callproof.pattern import matches, parse_pattern, select

PROGRAM = Path(__file__).parent / "programs/named_kernels.py"
NAMES = ["Scale<float>", "Scale<double>", "Scale<float> [rounded]", "Step", "b::Step"]


@pytest.fixture(scope="module")
def traced(recorded):
    def traced(*arguments, **options):
        result = recorded([PROGRAM, *arguments], adapter="level_zero_v2", **options)
        assert result.run.status == 0, result.run.stderr
        return result.trace

    return traced


def picked(trace, call, kernel):
    pattern = parse_pattern(f"{{call: {call}, kernel: {kernel}}}")
    ids = select(trace, pattern).tolist()
    every = select(trace, parse_pattern(call)).tolist()
    assert ids == [it for it in every if matches(trace, pattern, it)]
    return [every.index(it) for it in ids]


def status(trace, entry):
    (entry,) = loads(f"expect: [{entry}]").entries
    return check_entry(entry, trace).status


@pytest.mark.parametrize("call", ["+ur-launch", "+ze-launch", "urKernelCreate", "zeKernelDestroy"])
@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("Scale", [0, 1, 2]),
        ("Scale<float>", [0, 2]),
        ("'Scale<float> [rounded]'", [2]),
        ("b::Step", [4]),
        ("_ZTSN1a4StepE", [3]),
        ("{matches: ^Step}", [3]),
        ("{not: Scale}", [3, 4]),
        ("Sca", []),
    ],
)
def test_a_pattern_picks_calls_by_their_kernel(traced, call, kernel, expected):
    assert picked(traced(), call, kernel) == expected


def test_opencl_kernels_that_are_cloned_or_made_all_at_once(traced):
    trace = traced("opencl")
    assert len(picked(trace, "+cl-launch", "Scale")) == 4
    assert picked(trace, "+cl-launch", "Scale<double>")[1:] == [5]


def test_a_variable_links_a_launch_with_the_drivers(traced):
    entry = "{inside: {call: +ur-launch, kernel: $k}, %s: {call: +ze-launch, kernel: $k}}"
    assert status(traced(), entry % "sequence") is Status.PASSED
    assert status(traced(), entry % "never") is Status.FAILED


def test_a_kernel_whose_creation_is_missing_cannot_pass(traced):
    entry = "{never: {call: +ur-launch, kernel: Other}}"
    assert status(traced(), entry) is Status.PASSED
    assert status(traced(skip=("urKernelCreate",)), entry) is Status.UNDECIDED


def test_a_function_without_a_kernel_is_refused():
    with pytest.raises(CallproofError, match="urQueueFinish has no kernel"):
        parse_pattern("{call: urQueueFinish, kernel: Scale}")


def test_listings_name_each_kernel_the_same_in_both_layers(traced, cli):
    listing = cli("show", traced().path, "--no-fold").stdout
    for function in ("urKernelCreate", "zeKernelCreate", "urEnqueueKernel", "AppendLaunch"):
        assert re.findall(rf'{function}.*?"(.*?)"', listing) == NAMES
    assert "_ZTS" not in listing
    last = select(traced(), parse_pattern("+ur-launch"))[-1:]
    assert json.loads(next(report.json_lines(traced(), last)))["kernel"] == NAMES[-1]


def test_a_difference_does_not_confuse_kernels_with_one_short_name(traced, cli):
    difference = cli("diff", traced("_ZTSN1a4StepE").path, traced("_ZTSN1b4StepE").path).stdout
    assert re.search("kernel 'Step'.*kernel 'b::Step'", difference), difference
    assert "pKernelName: 'Step' -> 'b::Step'" in difference
