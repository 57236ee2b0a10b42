"""Each kind of value, against what a real runtime was really given."""

from pathlib import Path

import pytest

from callproof import Trace
from callproof.errors import CallproofError
from callproof.expect import check_entry, loads
from callproof.findings import Status
from callproof.pattern import Regex, matches, parse_pattern, select

PROFILING = "UR_QUEUE_FLAG_PROFILING_ENABLE"
UNORDERED = "UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE"
QUEUE = "{call: urQueueCreate, args: {pProperties: {flags: %s}}}"
FILL = "{call: urEnqueueUSMFill, args: {%s}}"
WAIT = "{call: urEventWait, args: {waits: %s}}"
MODULE = "{call: zeModuleCreate, result: error, args: {%s}}"
NAME = "{call: urDeviceGetInfo, args: {propName: UR_DEVICE_INFO_NAME, pPropValue: %s}}"


@pytest.fixture(scope="module")
def trace(recorded):
    result = recorded(Path(__file__).parent / "programs/assorted.py", adapter="level_zero_v2")
    assert result.run.status == 0, result.run.stderr
    return result.trace


@pytest.mark.parametrize(
    ("template", "value", "count"),
    [
        ("%s", "urEnqueueUSMFil?", 2),
        ("%s", "+ur-enqueue", 2),
        ("%s", "[urEventWait, urQueueCreate]", 2),
        ("%s", "zeModuleCreate", 0),
        ("{call: zeModuleCreate, result: %s}", "any", 1),
        ("{call: zeModuleCreate, result: %s}", "unfinished", 0),
        ("{call: zeModuleCreate, result: %s}", "{not: ZE_RESULT_SUCCESS}", 1),
        ("{call: zeModuleCreate, result: %s}", "{matches: NOT_READY}", 0),
        ("{call: +ze-append, inside: %s}", FILL % "size: 8", 1),
        ("{call: [urEnqueueUSMFill, urEventWait], args: {%s}}", "size: {min: 0}", 2),
        (FILL, "size: 0x10", 1),
        (FILL, "size: {min: 8, max: 15}", 1),
        (FILL, "size: {any_of: [4, 8, 16]}", 2),
        (FILL, "size: {not: 8}", 1),
        (FILL, "size: $n, patternSize: $n", 0),
        (FILL, "patternSize: $n, size: {min: $n}", 2),
        (FILL, "pPattern: -2", 1),
        (FILL, "pPattern: 0.1", 1),
        (FILL, "pPattern: [254, 255, 255, 255]", 1),
        (FILL, "waits: []", 2),
        (FILL, "waits: null, signals: {not: null}", 2),
        (FILL, "waits: {len: 0, all: null}", 2),
        (QUEUE, f"[{PROFILING}, {UNORDERED}]", 1),
        (QUEUE, f"[{UNORDERED}, {PROFILING}]", 1),
        (QUEUE, PROFILING, 0),
        (QUEUE, f"{{has: {PROFILING}}}", 1),
        (QUEUE, "3", 1),
        (QUEUE, "[]", 0),
        (WAIT, "[$a, {not: $a}]", 1),
        (WAIT, "[$a, $a]", 0),
        (WAIT, "{all: $a, has: $a}", 0),
        (WAIT, "{has: {not: null}, at: 1}", 1),
        (WAIT, "{has: {not: null}, at: 2}", 0),
        (WAIT, "{unordered: [{not: null}, {not: null}]}", 1),
        (WAIT, "{unordered: [{not: null}, null]}", 0),
        (MODULE, "desc: {format: ZE_MODULE_FORMAT_IL_SPIRV, pNext: []}", 1),
        (MODULE, "desc: {format: ZE_MODULE_FORMAT_NATIVE}", 0),
        (MODULE, "desc: {pInputModule: {size: 10}, pBuildFlags: -O2 no}", 1),
        (MODULE, "desc: {pBuildFlags: no}", 0),
        (MODULE, "desc: {pBuildFlags: {matches: no$}}", 1),
        (MODULE, "phModule: {not: null}", 0),
        (MODULE, "phModule: null", 0),
        (NAME, "{matches: software device}", 1),
        (NAME, "software device", 0),
    ],
)
def test_the_columns_and_the_calls_agree_on_what_matches(trace, template, value, count):
    pattern = parse_pattern(template % value)
    selected = select(trace, pattern).tolist()
    assert len(selected) == count
    assert selected == [call for call in range(len(trace)) if matches(trace, pattern, call)]


def test_a_mapping_is_a_pattern_too(trace):
    pattern = parse_pattern({"call": "urEnqueueUSMFill", "args": {"size": 16, "waits": None}})
    assert len(select(trace, pattern)) == 1
    with pytest.raises(CallproofError, match="did you mean `size`"):
        parse_pattern({"call": "urEnqueueUSMFill", "args": {"sise": 16}})


def test_failed_calls_can_be_asked_for(trace):
    assert len(select(trace, parse_pattern("zeModuleCreate"), any_result=True)) == 1
    assert len(select(trace, parse_pattern("zeModuleCreate", any_result=True))) == 1


def status(trace, entry):
    return check_entry(loads(f"expect: {entry}").entries[0], trace).status


@pytest.mark.parametrize(
    ("source", "expected"), [("Context", Status.PASSED), ("Device", Status.FAILED)]
)
def test_a_native_handle_is_the_object_that_it_names(trace, source, expected):
    native = f"{{call: ur{source}GetNativeHandle, args: {{phNative{source}: $it}}}}"
    created = "{call: zeDriverGetDefaultContext, args: {returned: $it}}"
    used = "{call: zeContextGetStatus, args: {hContext: $it}}"
    assert status(trace, f"{{sequence: [{created}, {native}]}}") == expected
    assert status(trace, f"{{sequence: {{any_order: [{native}, {used}]}}}}") == expected


@pytest.mark.parametrize(
    ("entry", "arguments", "expected"),
    [
        ("{never: %s}", "pattern: 5", Status.UNDECIDED),
        ("{never: %s}", "pattern: {not: 5}", Status.UNDECIDED),
        ("{never: %s}", "pattern: 5, size: 1", Status.PASSED),
        ("{never: %s}", "size: 16", Status.FAILED),
        ("{sequence: %s}", "pattern: 5", Status.UNDECIDED),
        ("{sequence: %s}", "pattern: 5, size: 1", Status.FAILED),
        ("{count: {of: %s, is: 0}}", "pattern: 5", Status.UNDECIDED),
        ("{count: {of: %s, is: {max: 1}}}", "pattern: 5", Status.PASSED),
        ("{count: {of: %s, is: 2}}", "pattern: 5", Status.FAILED),
        ("{after: %s, never: urQueueRelease}", "pattern: 5", Status.UNDECIDED),
        ("{given: %s, never: urQueueRelease}", "pattern: 5", Status.UNDECIDED),
        ("{between: [urQueueCreate, %s], never: zeInit}", "pattern: 5", Status.UNDECIDED),
        ("{every: {of: %s, is: {args: {size: 16}, result: any}}}", "pattern: 5", Status.UNDECIDED),
        ("{every: {of: %s, is: {args: {size: 1}}}}", "pattern: 5", Status.UNDECIDED),
    ],
)
def test_an_unrecorded_value_decides_nothing(trace, entry, arguments, expected):
    pattern = f"{{call: zeCommandListAppendMemoryFill, result: error, args: {{{arguments}}}}}"
    assert status(trace, entry % pattern) == expected


def test_a_regular_expression_that_would_backtrack_for_ever():
    assert not Regex("^(a+)+$").search("a" * 100_000 + "!")
    assert Regex("^(a+)+$").search("first line\naaa\n")


def test_python_warns_of_a_pattern_that_matches_nothing(trace):
    with pytest.warns(UserWarning, match="UR is never called inside Level Zero"):
        assert not Trace.open(trace.path).calls({"call": "urEventWait", "inside": "zeInit"})
