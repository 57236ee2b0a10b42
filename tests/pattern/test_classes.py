"""Deciding on one call of each class, against decoding every call.

Each real call is set among copies of itself that differ in one stored word, so whatever the
classes overlook tells two of them apart.
"""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

from callproof.pattern import Pattern, parse_pattern, select
from callproof.pattern.matching.bindings import index_key
from callproof.pattern.matching.calls import CallMatcher
from callproof.pattern.matching.candidates import find_candidates
from callproof.pattern.syntax import (
    AllOf,
    AnyOf,
    Constant,
    Each,
    Field,
    Has,
    Items,
    Length,
    Limit,
    Not,
    Null,
    ResultClass,
    Variable,
)
from callproof.trace import NEVER, Flags, Gap, Trace
from callproof.trace.block import SPARE_WORDS

HERE = Path(__file__).parent
STORED = ["gpu/graph_capture", "gpu/opencl", "known_bad/captured_kernel_leak"]
MAX_WORDS = 80


def among_neighbours(trace, call):
    entry, exit = (np.frombuffer(it, np.uint64) for it in trace[call].raw)
    words = np.concatenate([entry, exit])
    rows = np.tile(words, (3 * len(words) + 3, 1))
    for place, word in enumerate(words.tolist()):
        rows[3 * place : 3 * place + 3, place] = 0, word ^ 1, word ^ 1 << 32
    copies = trace.altered([call] * len(rows), statuses={len(rows) - 1: 1})
    block = copies._blocks[0]
    block.words = np.concatenate([rows.ravel(), SPARE_WORDS])
    block.entry_at = np.arange(len(rows)) * len(words)
    block.exit_at = block.entry_at + len(entry)
    return copies


def described(actual, choose, names):
    """A value that looks at some of `actual`, and mostly matches it."""

    def inner(part):
        return described(part, choose, names)

    match choose.randrange(14), actual:
        case 0, _:
            return Not(inner(actual))
        case 1, _:
            return AnyOf((Null(), inner(actual)))
        case 2 | 3, int() | None if names:
            return Variable(names.pop())
        case _, dict() if actual:
            pointers = [key for key, it in actual.items() if isinstance(it, list | dict)]
            keys = dict.fromkeys([*pointers, choose.choice(list(actual))])
            return AllOf(tuple(Field(key, inner(actual[key])) for key in keys))
        case roll, list() | Flags() if len(actual):
            items = tuple(map(inner, actual[:4]))
            length = Length(inner(len(actual)))
            ways = Items(items), Items(items, False), Has(items[-1]), Each(items[0]), length
            return ways[roll % len(ways)]
        case roll, int() if roll > 9:
            return Limit(Constant("", actual), upper=roll > 11)
    return spelled_out(actual)


def spelled_out(actual):
    """A value that looks at all of `actual`."""
    match actual:
        case dict():
            fields = (Field(key, spelled_out(it)) for key, it in actual.items())
            return AllOf(tuple(fields))
        case list() | Flags():
            return Items(tuple(map(spelled_out, actual)))
        case bytes():
            return Constant("", int.from_bytes(actual, "little"))
        case str():
            return Constant(str(actual))
        case int() | float():
            return Constant("", actual)
    return Null()


def compare(trace, pattern):
    """Whether the columns decide it."""
    found, calls = find_candidates(CallMatcher(trace), pattern), CallMatcher(trace)
    rows = {call: row for row, call in enumerate(found.ids.tolist())}
    for call in range(len(trace)):
        possible = calls.match(pattern, call, {}, lenient=True)
        assert call in rows or not possible, (str(pattern), call)
        if call in rows and found.exact:
            assert calls.match(pattern, call, {}), (str(pattern), call)
        for env, (name, column) in itertools.product(possible, found.columns.items()):
            assert index_key(env[name]) == column.values[rows[call]], (str(pattern), call)
    assert not found.exact or not rows or found.columns.keys() == pattern.variables
    return found.exact


@pytest.fixture(scope="module")
def assorted(recorded):
    return recorded(HERE / "programs/assorted.py", adapter="level_zero_v2").trace


@pytest.mark.parametrize("source", ["assorted", *STORED])
def test_calls_of_one_class_match_alike(assorted, source):
    trace = Trace.open(HERE / f"../../traces/{source}.cptrace") if source in STORED else assorted
    forms = {(it.name, *map(len, it.raw)): it for it in trace}
    choose, outcomes = random.Random(0), []
    for call in forms.values():
        if len(b"".join(call.raw)) > 8 * MAX_WORDS:
            continue
        copies = among_neighbours(trace, call.id)
        for name, actual in call.args.items():
            tries = 3 if isinstance(actual, dict | list) else 1
            values = [described(actual, choose, list("abc")) for _ in range(tries)]
            for value in [*values, spelled_out(actual)] if tries > 1 else values:
                for either in (value, Not(value)):
                    pattern = Pattern((call.name,), (Field(name, either),), ResultClass.ANY)
                    outcomes.append(compare(copies, pattern))
    assert len(outcomes) > 100
    assert 0.2 < np.mean(outcomes) < 1


def test_an_output_whose_return_fell_into_a_gap_is_not_taken_for_unwritten(assorted):
    create = int(assorted.named("urQueueCreate")[0])
    trace = assorted.altered([create] * 2, statuses={0: 1})
    trace._blocks[0].end[1] = NEVER
    trace.gaps = [Gap(None, 0, "the disk is full")]
    assert not compare(
        trace, parse_pattern("{call: urQueueCreate, result: any, args: {phQueue: {not: null}}}")
    )


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("urQueueCreate", "pProperties: {flags: {has: UR_QUEUE_FLAG_PROFILING_ENABLE}}"),
        ("zeModuleCreate", "desc: {inputSize: {min: 3}, pBuildFlags: {matches: O2}}"),
        ("zeModuleCreate", "desc: {format: ZE_MODULE_FORMAT_IL_SPIRV}"),
        ("zeCommandListCreateImmediate", "altdesc: {pNext: {not: {len: 9}}}"),
        ("urEventWait", "waits: {len: 2, all: {not: null}}"),
        ("urEnqueueUSMFill", "pPattern: -2"),
    ],
)
def test_one_of_many_like_calls_is_decoded(assorted, monkeypatch, function, arguments):
    trace = assorted.altered([int(assorted.named(function)[0])] * 100)
    decoded, argument = [], CallMatcher.argument
    monkeypatch.setattr(CallMatcher, "argument", lambda *it: decoded.append(it) or argument(*it))
    pattern = parse_pattern(f"{{call: {function}, result: any, args: {{{arguments}}}}}")
    assert len(select(trace, pattern)) == 100
    assert len(decoded) == 1
