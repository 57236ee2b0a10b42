"""What is said of a pattern without a trace, against what the matcher finds in a real one."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st

from callproof.pattern import parse_pattern, select
from callproof.pattern.analysis.feasibility import Feasibility
from callproof.pattern.analysis.flaws import is_proven
from callproof.pattern.matching.budget import Budget

one = st.sampled_from
PROFILING = "UR_QUEUE_FLAG_PROFILING_ENABLE"
UNORDERED = "UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE"


@pytest.fixture(scope="module")
def trace(recorded):
    return recorded(Path(__file__).parent / "programs/assorted.py", adapter="level_zero_v2").trace


def keyed(**strategies):
    return st.fixed_dictionaries(strategies)


def logic(terms):
    def around(inner):
        options = st.lists(inner, min_size=1, max_size=2)
        return st.one_of(
            keyed(**{"not": inner}), keyed(any_of=options), keyed(any_of=options, **{"not": inner})
        )

    return st.recursive(terms, around, max_leaves=4)


def numbers(*values):
    limits = (keyed(min=one(values)), keyed(max=one((*values, 0.5))))
    return logic(st.one_of(one(values), *limits))


def lists(element):
    items = st.lists(element, max_size=2)
    operators = (keyed(has=element), keyed(all=element), keyed(len=numbers(0, 1, 2)))
    return st.one_of(st.none(), items, keyed(unordered=items), *operators)


flag = one([PROFILING, UNORDERED, "UR_QUEUE_FLAG_ON_DEVICE"])
flags = logic(st.one_of(flag, numbers(0, 3), lists(logic(flag)).filter(lambda it: it is not None)))
ARGUMENTS = [
    ("urEnqueueUSMFill", "size", numbers(0, 8, 16)),
    ("urEnqueueUSMFill", "pPattern", logic(st.one_of(numbers(0, 254), lists(numbers(254, 255))))),
    ("urEnqueueUSMFill", "waits", logic(lists(logic(st.none())))),
    ("urEventWait", "waits", logic(lists(logic(st.none())))),
    ("urQueueCreate", "pProperties", logic(st.one_of(st.none(), keyed(flags=flags)))),
    ("urDeviceGetInfo", "propName", logic(one(["UR_DEVICE_INFO_NAME", 0, {"matches": "NAME"}]))),
    ("zeModuleCreate", "phModule", logic(st.none())),
    ("zeModuleCreate", "desc", logic(keyed(pBuildFlags=logic(one(["-O2 no", {"len": 6}, None]))))),
]
results = one(["any", "any", "error", 0, {"not": 0}, {"max": 3}])


@st.composite
def pairs(draw):
    call, name, values = draw(one(ARGUMENTS))
    patterns = keyed(call=st.just(call), args=keyed(**{name: values}), result=results)
    return parse_pattern(draw(patterns)), parse_pattern(draw(patterns))


@settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(pairs())
def test_no_call_contradicts_a_proof(trace, pair):
    feasibility = Feasibility(Budget(0))
    narrow, wide = (set(select(trace, pattern).tolist()) for pattern in pair)
    dead, implied = is_proven(feasibility.flaw(pair[0])), feasibility.implies(*pair)
    event(f"{dead=} {implied=}")
    assert not (dead and narrow)
    assert not (implied and narrow - wide)
