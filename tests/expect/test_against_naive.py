"""The matcher, with all its short cuts, against one that has none, on parts of real traces."""

import os
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st

from callproof.errors import CallproofError
from callproof.expect import check_entry, checking, loads, search, vectorized
from callproof.expect.vacuity import Vacuity
from callproof.findings import Status
from callproof.pattern.matching import index, paging
from callproof.trace import Gap
from callproof.yamlfile.diagnostics import Diagnostics

HERE = Path(__file__).parent
Naive = runpy.run_path(HERE / "naive.py")["Naive"]

FILL, APPEND = "urEnqueueUSMFill", "zeCommandListAppendMemoryFill"
FINISH, RELEASE, WAIT = "urQueueFinish", "urEventRelease", "zeEventHostSynchronize"
CREATE, HOST = "zeEventCreate", "ZE_EVENT_SCOPE_FLAG_HOST"
EXAMPLES = int(os.environ.get("CALLPROOF_TEST_EXAMPLES", "500"))
thorough = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

one = st.sampled_from


def some(strategy, most, least=1):
    return st.lists(strategy, min_size=least, max_size=most)


def either(*strategies):
    """Unlike `one_of`, a strategy that is given twice is twice as likely."""
    return one(strategies).flatmap(lambda strategy: strategy)


counts = one([0, 1, 2, {"min": 1}, {"max": 1}, {"min": 2}, {"not": 1}, {"any_of": [0, 2]}])
ARGUMENTS = {
    "hQueue": one(["$q", "$q", "$p", {"not": "$q"}]),
    "size": one([4, "$n", "$n", {"min": 8}, {"not": 4}, {"any_of": [0, "$n"]}]),
    "signals": one(["$e", "$f", {"not": None}]),
    "hEvent": one(["$e", "$e", "$f", {"not": "$e"}]),
    "waits": one(
        [
            [],
            ["$e"],
            ["$e", "$f"],
            {"has": "$e"},
            {"all": "$e"},
            {"len": 1},
            None,
            {"unordered": ["$e", "$f"]},
            {"not": {"has": "$e"}},
        ]
    ),
    "list": one(["$l"]),
    "patternSize|pattern_size": one([4, "$n", {"not": "$n"}, {"min": 8}]),
    "desc": one(
        [
            {"index": "$n"},
            {"index": {"min": 2}},
            {"index": {"not": "$n"}},
            {"signal": {"has": HOST}, "index": "$i"},
            {"not": {"signal": {"len": 1}}},
            {"any_of": [{"index": 1}, {"signal": {"len": 0}}]},
        ]
    ),
}
PARAMETERS = [
    (FILL, ["hQueue", "size", "signals", "waits"]),
    (FILL, ["hQueue"]),
    (APPEND, ["list", "size"]),
    (FINISH, ["hQueue"]),
    (RELEASE, ["hEvent"]),
    (WAIT, []),
    (CREATE, ["desc"]),
    ([FILL, FINISH], ["hQueue"]),
    ([FILL, APPEND], ["size", "patternSize|pattern_size"]),
]


@st.composite
def patterns(draw):
    call, names = draw(one(PARAMETERS))
    chosen = draw(st.lists(one(names), max_size=2, unique=True)) if names else []
    extra = draw(
        one(
            [
                *[{}] * 12,
                {"result": "any"},
                {"result": "error"},
                {"thread": "$t"},
                {"inside": {"call": FILL}},
                {"inside": {"call": FILL, "args": {"hQueue": "$q"}}},
                {"outside": {"call": [FILL, FINISH]}},
                {"outside": {"call": FILL, "args": {"size": {"min": 8}}}},
                {"outside": {"call": FILL, "args": {"hQueue": "$q"}}},
            ]
        )
    )
    return {"call": call, "args": {name: draw(ARGUMENTS[name]) for name in chosen}} | extra


def keyed(**strategies):
    return st.fixed_dictionaries(strategies)


pattern = patterns()
never = keyed(never=pattern)
very_next = keyed(next=pattern)
simple_steps = some(either(pattern, pattern, never, very_next), 2)
steps = some(
    either(
        *[pattern] * 5,
        never,
        never,
        very_next,
        very_next,
        keyed(any_order=some(pattern, 2, 2)),
        keyed(one_of=some(simple_steps, 2, 2)),
        keyed(repeat=counts, steps=simple_steps),
    ),
    3,
)
premises = st.builds(
    lambda a, b: [a, *b], pattern, some(either(pattern, never, never, very_next), 2, 0)
)
scopes = either(
    keyed(inside=one([{"call": FILL}, {"call": FILL, "args": {"size": "$n"}}])),
    *(keyed(**{kind: pattern}) for kind in ("inside", "after", "before")),
    keyed(between=some(pattern, 2, 2)),
)
assertions = either(
    keyed(sequence=steps),
    keyed(sequence=steps, exact=st.booleans()),
    never,
    keyed(count=keyed(of=pattern, **{"is": counts})),
    keyed(
        every=pattern.flatmap(
            lambda of: keyed(of=st.just(of), **{"is": either(st.just(of), pattern)})
        )
    ),
)


@st.composite
def entries(draw, depth=0):
    entry = draw(one([{}, {}, {}, {"per": "thread"}])) | {"optional": draw(st.booleans())}
    if draw(one([True, True, False])):
        entry |= draw(scopes)
        entry |= draw(either(keyed(), keyed(), keyed(given=premises)))
    for _ in range(draw(one([1, 1, 1, 2]))):
        entry |= draw(assertions)
    if depth == 0 and draw(one([False, False, False, True])):
        entry["expect"] = [draw(entries(depth=1))]
    return entry


@pytest.fixture(scope="module", params=[1, 3], ids=["one thread", "three threads"])
def jumble(request, recorded):
    """The jumble's calls of the functions that patterns name."""
    command = [HERE / "programs/jumble.py", request.param]
    result = recorded(
        command, adapter="level_zero_v2", env={"UR_ENABLE_LAYERS": "UR_LAYER_PARAMETER_VALIDATION"}
    )
    assert result.run.status == 0, result.run.stderr
    trace = result.trace
    ids = trace.named(FILL, APPEND, FINISH, RELEASE, WAIT, CREATE)
    ids = ids[trace.thread[ids] > 0]  # the main thread only sets up
    assert not trace.warnings
    assert trace.failed[ids].any()
    assert len(np.unique(trace.thread[ids])) == request.param
    return trace.altered(ids)


def load_entry(entry):
    """None if the loader refuses it. Empty assertions, and variables used once, are let through."""
    add = Diagnostics.add

    def add_others(self, source, problem, remedy):
        if "only once" not in problem:
            add(self, source, problem, remedy)

    try:
        with (
            mock.patch.object(Diagnostics, "add", add_others),
            mock.patch.object(Vacuity, "refuse"),
        ):
            return loads({"expect": entry}).entries[0]
    except CallproofError:
        return None


def excerpt(trace, place, length):
    first = place % (len(trace) - length)
    return trace.altered(range(first, first + length))


# The calls in a page, and the fewest stretches that are checked at once.
pagings = st.tuples(one([1, 2, 3, 8, 1000]), one([1, 1, 2]))


def checked(entry, trace, short_cuts, pages=(1000, 1)):
    """With the short cuts for large traces taken always, or never."""
    threshold = 0 if short_cuts else 10**9
    with (
        mock.patch.object(paging, "PAGE_CALLS", pages[0]),
        mock.patch.object(vectorized, "MIN_STRETCHES", threshold + pages[1]),
        mock.patch.object(search, "TRIED_BEFORE_THINNING", threshold),
        mock.patch.multiple(index, _PATIENCE=threshold - 100, _SCANS_BEFORE_SORTING=threshold),
    ):
        return check_entry(entry, trace)


@thorough
@given(entries(), st.integers(0, 1000), st.integers(1, 14), st.booleans(), pagings)
def test_the_verdict_is_the_naive_one(jumble, entry, place, length, short_cuts, pages):
    if not (loaded := load_entry(entry)):
        return
    trace = excerpt(jumble, place, length)
    verdict = checked(loaded, trace, short_cuts, pages)
    event(verdict.status)
    assert verdict.status == (Status.PASSED if Naive(trace).passes(entry) else Status.FAILED)


# Patterns that the columns decide, and that often match.
common = one(
    [
        {"call": FILL, "args": {"hQueue": "$q"}},
        {"call": FILL, "args": {"size": "$n"}},
        {"call": FILL, "args": {"signals": "$e", "hQueue": "$q"}},
        {"call": APPEND, "args": {"size": "$n"}},
        {"call": FINISH, "args": {"hQueue": "$q"}},
        {"call": RELEASE, "args": {"hEvent": "$e"}},
        {"call": WAIT, "thread": "$t"},
        {"call": WAIT},
        {"call": WAIT, "outside": {"call": "ur*"}},
        {"call": [WAIT, FILL, FINISH]},
        {"call": CREATE, "args": {"desc": {"index": "$i"}}},
    ]
)
common_steps = st.builds(
    lambda first, rest: [first, *rest],
    common,
    some(either(common, keyed(never=common), keyed(next=common)), 3),
)
group = keyed(
    any_order=some(either(*[common] * 4, keyed(one_of=some(some(common, 1), 2, 2))), 3, 2)
)
grouped_steps = some(either(group, group, common, keyed(never=common), keyed(next=common)), 3)
common_entries = either(
    keyed(after=common, sequence=grouped_steps),
    keyed(before=common, sequence=grouped_steps),
    keyed(between=some(common, 2, 2), sequence=grouped_steps, exact=st.booleans()),
    keyed(every=keyed(of=common, **{"is": common})),
    keyed(sequence=common_steps),
    keyed(sequence=common_steps),
    keyed(given=common_steps, before=common, never=common),
    keyed(after=common, sequence=some(common, 2)),
    keyed(before=common, never=common),
    keyed(between=some(common, 2, 2), count=keyed(of=common, **{"is": counts})),
)


@settings(thorough, max_examples=EXAMPLES // 2)
@given(common_entries, st.integers(0, 1000), st.integers(15, 60), pagings)
def test_short_cuts_change_nothing_in_longer_traces(jumble, entry, place, length, pages):
    loaded, trace = load_entry(entry), excerpt(jumble, place, length)
    quick, slow = checked(loaded, trace, True, pages), checked(loaded, trace, False)
    event(slow.status)
    assert quick.status == slow.status
    assert quick.stretches == slow.stretches or slow.status == Status.FAILED
    assert len(quick.findings) == len(slow.findings)


@settings(thorough, max_examples=EXAMPLES // 5)
@given(common, grouped_steps, st.integers(0, 1000), st.integers(15, 40))
def test_each_stretch_that_the_columns_prove_holds(jumble, opener, steps, place, length):
    """A verdict would hide a wrong proof behind the other stretches that fail."""
    loaded = load_entry({"after": opener, "sequence": steps, "optional": True})
    trace = excerpt(jumble, place, length)
    with mock.patch.object(checking, "MAX_FINDINGS", length):
        quick, slow = (checked(loaded, trace, short_cuts).findings for short_cuts in (True, False))
    assert [it.evidence[-1].call for it in quick] == [it.evidence[-1].call for it in slow]


@settings(thorough, max_examples=EXAMPLES // 3)
@given(entries(), st.integers(0, 1000), st.integers(1, 13), pagings)
def test_what_fails_before_a_gap_fails_in_the_whole_trace(jumble, entry, place, length, pages):
    if not (loaded := load_entry(entry)):
        return
    whole = excerpt(jumble, place, 14)
    torn = whole.altered(range(length))
    torn.gaps = [Gap(None, int(whole.start[length]), "the disk is full")]
    verdict = checked(loaded, torn, True, pages)
    assert verdict.status == checked(loaded, torn, False).status
    event(verdict.status)
    assert verdict.status != Status.PASSED
    if verdict.status == Status.FAILED:
        assert not Naive(whole).passes(entry)
