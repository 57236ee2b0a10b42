"""Empty assertions are refused, and dead parts earn a warning. `»` marks the place."""

import re

import pytest

from callproof.errors import CallproofError
from callproof.expect import check_entry, loads
from callproof.findings import Severity, Status
from callproof.pattern.matching import budget

WORDS = {
    "QUEUE": "{call: urQueueCreate, args: {phQueue: $q}}",
    "COPY": "urEnqueueUSMMemcpy",
    "APPEND": "zeCommandListAppendMemoryCopy",
    "LOW": "{desc: {priority: ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW}}",
}


def with_arguments(call, cases):
    return {f"never: {{call: {call}, args: {{{text}}}}}": why for text, why in cases.items()}


REFUSED = {
    "inside: COPY, never: {call: APPEND, outside: »ur*}": "both inside and outside ur*",
    "every: {of: COPY, is: »{outside: zeInit}}": "no call could break this `every`",
    "inside: zeInit, sequence: {next: »COPY}": "this `sequence` cannot hold",
    "after: QUEUE, never: {call: urContextRelease, args: {hContext: »$q}}": (
        "$q holds a UR queue, but this is a UR context, so this `never` cannot fail"
    ),
    "after: QUEUE, never: {call: zeContextDestroy, args: {hContext: »$q}}": "a Level Zero context",
    "after: QUEUE, never: {call: COPY, args: {waits: {has: »$q}}}": "this is a UR event",
    "after: QUEUE, never: {call: COPY, args: {size: »$q}}": "this is a whole number",
    "after: QUEUE, never: {call: COPY, args: {size: {min: »$q}}}": "which is no limit",
    "after: QUEUE, never: {call: COPY, thread: »$q}": "this is a thread",
    "after: QUEUE, count: {of: COPY, is: »$q}": "cannot hold",
    "after: {call: COPY, result: $r}, never: {call: APPEND, result: »$r}": "a ze_result_t",
    "sequence: [QUEUE, {call: urEventRetain, args: {hEvent: »$q}}]": "`sequence` cannot hold",
    "given: [QUEUE, {call: urEventRetain, args: {hEvent: »$q}}], never: COPY": "is never met",
    "never: {call: »COPY, inside: APPEND}": "UR is never called inside Level Zero",
    "never: {call: »+ur-enqueue, inside: {call: clFinish, inside: +ze-append}}": "inside Level",
    "inside: APPEND, never: »COPY": "UR is never called inside Level Zero",
    "inside: {call: clFlush, inside: zeInit}, count: {of: »COPY, is: 0}": "always 0",
    "inside: APPEND, expect: {region: x, sequence: {never: »COPY}}": "`never` cannot fail",
    "inside: APPEND, expect: {inside: »COPY, optional: true, never: zeInit}": "never opens",
    "inside: APPEND, expect: {between: [clFlush, »COPY], never: clFinish}": "never closes",
    "between: [zeInit, COPY], count: {of: »COPY, is: 0}": "such a call ends the stretch",
    "every: {of: COPY, is: »{}}": "no call could break this `every`",
    "every: {of: COPY, is: »+ur-enqueue}": "no call could break",
    "every: {of: COPY, is: »{result: any}}": "no call could break",
    "every: {of: COPY, is: »{result: UR_RESULT_SUCCESS}}": "only with `result: any`",
    "every: {of: COPY, is: »{args: {size: {min: 0}}}}": "no call could break",
    "every: {of: {call: COPY, args: {size: 8}}, is: »{args: {size: {max: 9}}}}": "could break",
    "inside: COPY, every: {of: APPEND, is: »{inside: +ur-enqueue}}": "no call could break",
    "every: {of: COPY, is: »{args: {waits: {len: {min: 0}}}}}": "could break",
    "count: {of: COPY, is: »{min: 0}}": "every count matches {min: 0}",
    "count: {of: COPY, is: »{any_of: [0, {not: 0}]}}": "cannot fail",
    "count: {of: COPY, is: »{max: -1}}": "cannot hold",
    "»sequence: {repeat: {min: 0}, steps: COPY}": "holds whatever the calls",
    "»sequence: {any_order: [{repeat: {max: 2}, steps: COPY}, one_of: [COPY, []]]}": "whatever",
    "sequence: »{repeat: {min: 1.2, max: 1.8}, steps: COPY}": "no value of `repeat`",
    "never: {call: urQueueCreate, args: {phQueue: »{not: null}}, result: error}": "is an output",
    "never: {call: COPY, result: »{any_of: [0], not: UR_RESULT_SUCCESS}}": "`result`",
    **with_arguments(
        "COPY",
        {
            "size: »{min: 8, not: {min: 4}}": "no value of `size` matches {min: 8, not: {min: 4}}",
            "size: »{any_of: [4], not: 4}": "no value of `size`",
            "size: »{max: -1}": "no value of `size`",
            "numEventsInWaitList: »{min: 0x100000000}": "no value",
            "blocking: »{not: {any_of: [true, false]}}": "no value of `blocking`",
            "pDst: $p, pSrc: »{any_of: [$p], not: $p}": "no value of `pSrc`",
            "waits: »{has: {not: null}, len: 0}": "no value of `waits`",
            "waits: »{has: null, all: {not: null}}": "no value of `waits`",
            "hQueue: $q, signals: »$q": "this is a UR event",
        },
    ),
    **with_arguments(
        "zeEventPoolCreate",
        {
            "desc: {flags: »{has: 1, not: {has: ZE_EVENT_POOL_FLAG_HOST_VISIBLE}}}": "`flags`",
            "desc: {count: »1, not: {count: {min: 1}}}": "no value of `count`",
        },
    ),
}
WARNED = {
    "never: {call: [zeCommandQueueCreate, »zeCommandListCreateImmediate], args: LOW}": (
        "has no parameter `desc`, so this zeCommandListCreateImmediate matches no call; "
        "write `desc|altdesc`"
    ),
    "never: {call: »zeCommand*Create*, args: LOW}": "write `desc|altdesc`",
    "never: {call: COPY, outside: »zeInit}": "this `outside` rules out no call",
    "never: {call: [zeCommandQueueCreate, »zeCommandListCreate], args: LOW}": "no field `priority`",
    "never: {call: [COPY, »APPEND], result: UR_RESULT_ERROR_INVALID_VALUE}": "value of `result`",
    "inside: zeInit, never: [»COPY, clFinish]": "this pattern matches no call",
    "inside: zeInit, never: {call: [clFinish, »COPY]}": "never called inside Level Zero",
    "inside: zeInit, sequence: {one_of: [clFinish, »COPY]}": "never called inside Level Zero",
    "inside: zeInit, sequence: [clFinish, never: »COPY]": "never called inside Level Zero",
    "after: QUEUE, never: {call: COPY, args: {signals: {not: »$q}}}": "holds a UR queue",
    "after: QUEUE, never: {call: COPY, args: {signals: {any_of: [null, »$q]}}}": "holds a UR queue",
    "sequence: [zeInit, »{repeat: {min: 0}, steps: COPY}]": "checks nothing",
    "between: [zeInit, COPY], never: »COPY": "only a failed call",
    "every: {of: »zeEventQueryStatus, is: {result: ZE_RESULT_SUCCESS}}": "add `result: any`",
    "»given: {repeat: {min: 0}, steps: zeInit}, never: COPY": "premise is met whatever",
    # These are unlikely, but not impossible.
    "after: QUEUE, never: {call: urUSMFree, args: {pMem: »$q}}": "only if the program casts",
    "never: {call: COPY, args: {pDst: $p, size: »$p}}": "$p holds an address",
    "inside: clFinish, never: »COPY": "only a callback",
    "inside: zeGraphDestroyExt, never: »urEventRelease": "only a callback",
    "inside: APPEND, never: »zeMemAllocDevice": "what the driver does",
    "after: QUEUE, never: {call: APPEND, args: {list: »$q}}": "only if an adapter passes one on",
    "never: {call: COPY, result: »{matches: OUT_OF_MEMROY}}": "no value of `result`",
}
SOUND = [
    "never: {call: [zeCommandQueueCreate, zeCommandListCreateImmediate], "
    "args: {desc|altdesc: {ordinal: 1}}}",
    "every: {of: APPEND, is: {outside: COPY}}",
    "sequence: [COPY, {repeat: {max: 2}, steps: {next: urEventWait}}, next: urQueueFinish]",
    "after: QUEUE, never: {call: clFinish, args: {command_queue: $q}}",
    "after: {call: urQueueGetNativeHandle, args: {phNativeQueue: $n}}, "
    "never: {call: APPEND, args: {list: $n}}",
    "after: QUEUE, never: {call: zeKernelSetArgumentValue, args: {pArgValue: $q}}",
    "after: {call: COPY, args: {size: $n}}, count: {of: APPEND, is: {min: $n}}",
    "given: {one_of: [QUEUE, {call: urContextCreate, args: {phContext: $q}}]}, "
    "never: [{call: urQueueRetain, args: {hQueue: $q}}, "
    "{call: urContextRetain, args: {hContext: $q}}]",
    "inside: zeInit, expect: {given: COPY, never: clFinish}",
    "inside: zeInit, never: {call: clFinish, inside: COPY}",
    "inside: zeInit, never: '*'",
    "never: {call: +ze-append, args: {size: 0}}",
    "every: {of: {call: COPY, result: any}, is: {}}",
    "every: {of: +ur-enqueue, is: COPY}",
    "every: {of: urQueueCreate, is: {args: {pProperties: {flags: {min: 0}}}}}",
    "every: {of: COPY, is: {args: {pDst: $p, pSrc: {not: $p}}}}",
    "exact: true, sequence: {repeat: {min: 0}, steps: {call: COPY, args: {size: 4}}}",
    "sequence: [{repeat: {max: 2}, steps: COPY}, never: COPY]",
    "sequence: {repeat: $n, steps: COPY}, count: {of: APPEND, is: $n}",
    "never: {call: COPY, args: {signals: null}, result: error}",
    "never: {call: COPY, args: {waits: {all: null, not: {has: null}}}}",
]


def written(entry):
    spelled = re.sub(rf"\b({'|'.join(WORDS)})\b", lambda word: WORDS[word[0]], entry)
    return f"expect: {{{spelled}}}"


def place_and_text(marked):
    text = written(marked)
    return f"<expectation>:1:{text.index('»') + 1}", text.replace("»", "")


@pytest.mark.parametrize("marked", REFUSED)
def test_an_empty_assertion_is_refused(marked):
    place, text = place_and_text(marked)
    with pytest.raises(CallproofError) as caught:
        loads(text)
    problem, _, _ = str(caught.value).splitlines()
    assert problem.startswith(f"{place}: ")
    assert REFUSED[marked] in problem


@pytest.mark.parametrize("marked", WARNED)
def test_a_dead_part_earns_a_warning(marked):
    place, text = place_and_text(marked)
    (warning,) = loads(text).entries[0].warnings
    assert (str(warning.source), warning.severity) == (place, Severity.WARNING)
    assert WARNED[marked] in warning.message


@pytest.mark.parametrize("entry", SOUND)
def test_what_means_something_loads_in_silence(entry):
    assert loads(written(entry)).entries[0].warnings == ()


def test_an_assertion_is_refused_only_if_it_is_empty_in_each_variant():
    text = "matrix: {n: [%s]}\nexpect: {count: {of: zeInit, is: {min: $n}}}"
    variants = loads(text % "0, 1").variants()
    assert [len(variant.entries[0].warnings) for variant in variants] == [1, 0]
    with pytest.raises(CallproofError, match="cannot fail"):
        loads(text % "0, -1")


def test_an_empty_assertion_is_told_beside_other_mistakes():
    with pytest.raises(CallproofError, match=r"(?s)unknown function.*cannot fail"):
        loads("expect:\n- never: zeInt\n- count: {of: zeInit, is: {min: 0}}")


def test_a_warning_changes_no_verdict(queues):
    _, text = place_and_text(next(iter(WARNED)))
    (entry,) = loads(text).entries
    verdict = check_entry(entry, queues)
    assert (verdict.status, verdict.findings) == (Status.PASSED, entry.warnings)


def test_a_review_past_its_budget_refuses_nothing(monkeypatch):
    monkeypatch.setattr(budget, "BASE_STEPS", 10_000)
    monkeypatch.setattr(budget, "STEPS_PER_CALL", 0)
    pairs = ", ".join(f"{{min: {n}, max: {n}}}" for n in range(40))
    value = f"{{any_of: [{pairs}], not: {{any_of: [{pairs}]}}}}"
    (entry,) = loads(written(f"never: {{call: COPY, args: {{size: {value}}}}}")).entries
    assert ["too intricate" in warning.message for warning in entry.warnings] == [True]
