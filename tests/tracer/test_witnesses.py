"""The trace against two logs of the same run that we did not write: UR's and the loader's."""

import re
from pathlib import Path

import pytest

from callproof.trace import UNWRITTEN, Address, Enumerator, Handle

WORKLOAD = Path(__file__).with_name("programs") / "witnessed.py"
LOGS = {
    "UR_LOG_TRACING": "level:info;output:stdout",
    "ZE_ENABLE_VALIDATION_LAYER": "1",
    "ZEL_ENABLE_LOADER_LOGGING": "1",
    "ZEL_LOADER_LOG_CONSOLE": "1",
    "ZEL_LOADER_LOGGING_LEVEL": "trace",
    "ZEL_LOADER_LOGGING_ENABLE_SUCCESS_PRINT": "1",
}
STACKS = [
    ("2026.2", "level_zero_v2"),
    ("2026.2", "level_zero_v1"),
    ("2026.0", "level_zero_v2"),
    pytest.param(("2026.1", "level_zero_v2"), marks=pytest.mark.extended),
    pytest.param(("2025.3", "level_zero_v1"), marks=pytest.mark.extended),
]


def outermost(arguments):
    """`a=1, b={c=2}` or `.a = 1, .b = 0x10 (2)`, as text by name."""
    values, depth, start = {}, 0, 0
    for position, character in enumerate(arguments + ","):
        depth += (character in "({") - (character in ")}")
        if character == "," and depth == 0:
            name, _, value = arguments[start:position].partition("=")
            values[name.strip(" .")] = value.strip()
            start = position + 1
    return values


def compare(call, logged):
    """Checks each argument that the log prints plainly, and returns how many those are."""
    compared = 0
    for param in call.function.params:
        value, text = call.args[param.name], logged.get(param.name, "")
        if param.depth and param.content != "address":
            # UR prints `0x10 (what it points to)` and `0x10 {the, elements}`.
            behind = re.fullmatch(r"0x\w+ [({]([\w, ]+)[)}]", text)
            if param.content != "data" or not behind or value is UNWRITTEN:
                continue
            text = behind[1]
        values = value if isinstance(value, list) else [value]
        if values and all(isinstance(it, Handle | Address) or type(it) is int for it in values):
            assert [int(it, 0) for it in text.split(",")][: len(values)] == values, (call, param)
        elif isinstance(value, Enumerator):
            assert text in (value, str(value.value)), (call, param)
        else:
            continue
        compared += 1
    return compared


@pytest.fixture(params=STACKS, ids="-".join)
def logged_run(request, recorded):
    runtime, adapter = request.param
    done = recorded(WORKLOAD, runtime=runtime, adapter=adapter, env=LOGS)
    assert done.run.status == 0, done.run.stderr[-1000:]
    return done


def test_ur_log(logged_run):
    log = logged_run.run.stdout
    calls = [call for call in logged_run.trace if call.api == "ur"]
    assert [call.name for call in calls] == re.findall(r"---> (ur\w+)", log)
    returned = re.findall(r"<--- ur\w+\((.*)\) -> (\w+);", log)
    calls.sort(key=lambda call: call.end)
    assert [call.result for call in calls] == [result for _, result in returned]
    compared = (compare(call, outermost(it)) for call, (it, _) in zip(calls, returned, strict=True))
    assert sum(compared) > 100


def test_loader_log(logged_run):
    log, trace = logged_run.run.stderr, logged_run.trace
    entered = re.findall(r"\[trace\] (ze\w+)\(", log)
    # The loader logs its own calls while it looks for drivers, and few of those served by name.
    start = trace.named("urContextCreate")[0]
    calls = [call for call in trace if call.id > start and call.api == "ze"]
    calls = [call for call in calls if call.name in entered or not call.function.by_name]
    assert [call.name for call in calls] == entered[-len(calls) :]

    calls = [call for call in calls if call.function.returns.type == "ze_result_t"]
    returned = re.findall(r"\[trace\] \w+ \((.*?)\) in (\w+)\((.*)\)$", log, re.M)[-len(calls) :]
    for call, (result, name, _) in zip(calls, returned, strict=True):
        assert name == call.name
        assert result == call.result or str(call.result.value) in result  # newer than its table
    compared = (compare(call, outermost(it[2])) for call, it in zip(calls, returned, strict=True))
    assert sum(compared) > 100


def test_a_wrong_argument_would_show(recorded):
    trace = recorded(WORKLOAD, runtime="2026.2", adapter="level_zero_v2", env=LOGS).trace
    (release, *_) = trace.named("urQueueRelease")
    with pytest.raises(AssertionError):
        compare(trace[release], outermost(".hQueue = 0x10"))
