"""The very next call, calls outside others, and a parameter under two names."""

import re
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.expect import mutate
from callproof.findings import Status

COPY, APPEND = "urEnqueueUSMMemcpy", "zeCommandListAppendMemoryCopy"
PATTERN_SIZE = "{call: [urEnqueueUSMFill, +ze-append], args: {patternSize|pattern_size: 4}}"


@pytest.fixture(scope="module")
def threads(recorded):
    """Three threads call UR, and Level Zero directly."""
    jumble = Path(__file__).parent / "programs/jumble.py"
    layers = {"UR_ENABLE_LAYERS": "UR_LAYER_PARAMETER_VALIDATION"}
    return recorded([jumble, 3], adapter="level_zero_v2", env=layers).trace


@pytest.mark.parametrize(
    "twins",
    [
        f"{{sequence: [{COPY}, next: <urEventWait;urEventRelease>]}}",
        f"{{sequence: [{COPY}, next: <{APPEND};zeEventHostSynchronize>]}}",
        f"{{after: {COPY}, sequence: [next: urEventWait, next: <urEventRelease;{COPY}>]}}",
        "{sequence: [urEventRelease, next: <urQueueFinish;urEventWait>]}",
        f"{{region: copies, sequence: {{next: <{COPY};urEventWait>}}}}",
        f"{{never: {{call: {APPEND}, outside: <ur*;urEnqueueUSMFill>}}}}",
        f"{{every: {{of: {APPEND}, is: {{outside: <urEnqueueUSMFill;+ur-enqueue>}}}}}}",
        f"{{count: {{of: {PATTERN_SIZE}, is: <2;1>}}}}",
    ],
)
def test_each_holds_and_fails(check, entry, queues, twins):
    holds, fails = (re.sub("<(.*?);(.*?)>", it, twins) for it in (r"\1", r"\2"))
    assert (check(holds).status, check(fails).status) == (Status.PASSED, Status.FAILED)
    assert mutate(entry(holds), queues).status == Status.PASSED


def test_a_finding_names_what_came_next_or_enclosed_it(check):
    [finding, *_] = check(f"{{after: {COPY}, sequence: {{next: urEventRelease}}}}").findings
    assert re.match(r"the next call, urEventWait \(call \d+\), does not match", finding.message)
    [finding] = check(f"every: {{of: {APPEND}, is: {{outside: ur*}}}}").findings
    assert any(it.startswith(f"it is inside {COPY} (call") for it in finding.details)


def test_mutation_puts_a_call_in_between(entry, queues):
    verdict = mutate(entry(f"{{after: {COPY}, sequence: {{next: urEventWait}}}}"), queues)
    assert re.match(r"broken by planting ur\w+ before urEventWait", verdict.reason)


def test_other_threads_do_not_come_between(check, threads):
    text = """
        after: {call: zeEventCreate, args: {phEvent: $event}, outside: ur*}
        sequence: {next: {call: zeEventDestroy, args: {hEvent: $event}}}
    """
    assert check(text, threads).status == Status.FAILED  # the program keeps its first event
    text = text.replace("{phEvent: $event}", "{phEvent: $event, desc: {index: {min: 1}}}")
    assert check(text, threads).status == Status.PASSED


@pytest.mark.parametrize(
    "text",
    [
        f"{{sequence: [{COPY}, next: urEventRelease]}}",
        "{never: {call: zeEventHostSynchronize, outside: ur*}}",
        f"{{given: [{COPY}, next: urEventRelease], never: urQueueFinish}}",
    ],
)
def test_calls_that_were_left_out_decide_nothing(check, record_queues, text):
    assert check(text, record_queues(skip="urEventWait")).status == Status.UNDECIDED


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"sequence: {{any_order: [{COPY}, next: {COPY}]}}", "`next` needs a fixed place"),
        (f"never: {{call: {APPEND}, inside: {{not: ur*}}}}", "write `outside: P`"),
        (
            f"never: {{call: {APPEND}, outside: {{call: {COPY}, args: {{pSrc: $p, pDst: $p}}}}}}",
            "$p is first bound under `outside`",
        ),
        (f"never: {{call: {COPY}, args: {{pSrc|pDst: null}}}}", "has more than one of `pSrc|pDst`"),
        ("never: {call: zeCommand*, args: {desc|altdsc: null}}", "did you mean `altdesc`?"),
    ],
)
def test_mistakes(entry, text, told):
    with pytest.raises(CallproofError, match=re.escape(told)):
        entry(text)
