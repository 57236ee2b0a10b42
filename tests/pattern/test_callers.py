"""`caller` picks calls by their backtrace."""

from pathlib import Path

import pytest

import callproof
from callproof import expect
from callproof.errors import CallproofError
from callproof.findings import Status
from callproof.pattern import matches, parse_pattern, select

SCRIPT = Path(__file__).parents[1] / "report/programs/sites.py"
COPY = "urEnqueueUSMMemcpy"


@pytest.fixture(scope="module")
def sites(recorded):
    return recorded(SCRIPT, adapter="level_zero_v2").trace


def status(trace, entry):
    return callproof.check(trace.path, entry).checks[0].status


@pytest.mark.parametrize(
    ("caller", "count"),
    [
        ("warm_up", 1),
        ("step", 5),
        ("Solver.step", 5),
        ("Solver.*", 5),
        ("tep", 0),
        ("sites.py", 6),
        ("programs/sites.py:10", 1),
        ("sites.py:1", 0),
        ("libur_loader.so", 6),
        ("[warm_up, step]", 6),
        ("{not: step}", 1),
        ("{not: sites.py}", 0),
        ("{matches: ^warm, not: step}", 1),
    ],
)
@pytest.mark.parametrize("call", [COPY, "zeCommandListAppendMemoryCopy"])
def test_names(sites, call, caller, count):
    pattern = parse_pattern(f"{{call: {call}, caller: {caller}}}")
    found = select(sites, pattern).tolist()
    assert len(found) == count
    assert found == [it for it in sites.named(call) if matches(sites, pattern, it)]


def test_a_caller_needs_no_call(sites):
    calls = [sites[it] for it in select(sites, parse_pattern("{caller: warm_up}"))]
    assert [it.name for it in calls if it.api == "ur"] == [COPY, "urUSMHostAlloc"]


def test_verdicts(sites):
    assert status(sites, {"never": {"call": "urUSMFree", "caller": "step"}}) == Status.PASSED
    assert status(sites, {"never": {"call": COPY, "caller": "step"}}) == Status.FAILED
    result = callproof.check(sites.path, {"every": {"of": COPY, "is": {"caller": "step"}}})
    assert "sites.py:10 in warm_up, expected step" in repr(result)


def test_what_has_no_backtrace_is_undecided(recorded, sites, stress):
    never = {"call": "urUSMFree", "caller": "step"}
    assert status(sites, {"never": never | {"call": "urDeviceGetInfo"}}) == Status.UNDECIDED
    bare = recorded(SCRIPT, adapter="level_zero_v2", no_backtraces=True).trace
    assert "no backtraces" in callproof.check(bare.path, {"never": never}).checks[0].reason
    assert status(bare, {"never": never}) == Status.UNDECIDED
    with pytest.raises(CallproofError, match="no backtraces"):
        select(bare, parse_pattern(never))
    without_lines = recorded([stress, "marks", 1]).trace
    assert status(without_lines, {"never": {"call": "zeInit", "caller": "main"}}) == Status.FAILED
    assert status(without_lines, {"never": {"call": "zeInit", "caller": "a.c"}}) == Status.UNDECIDED


def test_a_mutation_can_break_it(sites):
    entries = [
        {"never": {"call": "urUSMFree", "caller": "step"}},
        {"every": {"of": "urUSMFree", "is": {"caller": {"not": "step"}}}},
        {"count": {"of": {"call": COPY, "caller": ["step", "warm_*"]}, "is": 6}},
    ]
    file = expect.loads({"expect": entries})
    assert [expect.mutate(it, sites).status for it in file.entries] == [Status.PASSED] * 3


def test_suppress(sites):
    def file(*callers):
        known = [{"rule": "memory", "where": {"caller": it}, "reason": "known"} for it in callers]
        return {"rules": "memory", "suppress": known}

    rest = callproof.check(sites.path, file("step")).findings
    assert {it.sites[0].function for it in rest} == {"warm_up"}
    assert callproof.check(sites.path, file("step", "warm_up"))


@pytest.mark.parametrize(
    "caller", ["$x", "12", "null", "{}", "[]", "{has: a}", "'f(int)'", "'f<int>'", "{matches: '('}"]
)
def test_mistakes(caller):
    with pytest.raises(CallproofError, match="<pattern>:1:"):
        parse_pattern(f"{{caller: {caller}}}")
