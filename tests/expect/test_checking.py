"""Scopes and assertions on real traces: each with a case that holds and one that does not."""

# ruff: noqa: E501

import sys
from dataclasses import replace

import pytest

from callproof.expect import check_entry, loads
from callproof.findings import Status
from callproof.trace import Gap

COPY = "urEnqueueUSMMemcpy"
APPEND = "zeCommandListAppendMemoryCopy"
RELEASED = "{call: urEventRelease, args: {hEvent: $e}}"
CREATED = "{call: urQueueCreate, args: {phQueue: $q}}"

# In each text, <a|b> holds with a and fails with b.
TWINS = [
    f"{{inside: {COPY}, sequence: <{APPEND}|zeCommandListAppendMemoryFill>}}",
    f"{{between: [{COPY}, urEventRelease], never: <{APPEND}|urEventWait>}}",
    f"{{between: [urQueueFinish, <urQueueRelease|{COPY}>], never: zeInit}}",
    f"{{<after|before>: urQueueFinish, never: {COPY}}}",
    f"{{region: <copies|copy>, count: {{of: {COPY}, is: 3}}}}",
    "{region: copies, count: {of: +ur-enqueue, is: <3|4>}}",
    "{inside: urQueueFlush, optional: <true|false>, never: zeInit}",
    "{region: copies, expect: {inside: <urEventWait|urQueueFinish>, never: zeInit}}",
    f"{{every: {{of: <{COPY}|urQueueFlush>, is: {{args: {{hQueue: {{not: null}}}}}}}}}}",
    f"{{given: {CREATED}, count: {{of: {{call: <urQueueFinish|{COPY}>, args: {{hQueue: $q}}}}, is: 1}}}}",
    f"{{given: [{COPY}, never: <urQueueFlush|urEventWait>], before: urQueueFinish, never: zeMemFree}}",
    f"{{sequence: [{{repeat: <3|2>, steps: [{COPY}, urEventWait]}}], exact: true}}",
    f"{{sequence: [{COPY}, {{any_order: [urEventWait, <{APPEND}|urEnqueueUSMFill>]}}]}}",
    f"{{sequence: [{COPY}, {{one_of: [urQueueFlush, <urQueueFinish|urQueueCreate>]}}]}}",
    f"{{sequence: [urEnqueueUSMFill, never: <urQueueFinish|{COPY}>, urEventWait]}}",
    f"{{sequence: {{call: {COPY}, args: {{hQueue: $q}}}}, expect: {{never: {{call: <urEnqueueUSMFill|urQueueFinish>, args: {{hQueue: $q}}}}}}}}",
    f"{{count: {{of: {COPY}, is: $n}}, expect: {{count: {{of: <urEventWait|urEventRelease>, is: $n}}}}}}",
    f"{{<after|before>: {RELEASED}, never: {{call: +ur-enqueue, args: {{signals: $e}}}}}}",
]


@pytest.mark.parametrize("twin", TWINS)
def test_twins(check, twin):
    before, choice, after = twin.replace(">", "<").split("<")
    statuses = [check(before + option + after).status for option in choice.split("|")]
    assert statuses == [Status.PASSED, Status.FAILED]


def test_an_address_that_is_reused_is_another_object(check, queues):
    addresses = {queues[call].args["phEvent"] for call in queues.named(COPY)}
    assert len(addresses) == 1, "the adapter recycles its events"
    signal = f"{{call: {COPY}, args: {{signals: $e}}}}"
    assert check(f"sequence: [{signal}, {signal}]").status == Status.FAILED


def test_stretches_are_counted(check):
    assert check(f"{{inside: {COPY}, never: zeInit}}").stretches == 3


def test_each_process_is_a_stretch_of_its_own(check, recorded):
    once = f"{sys.executable} -c 'from callproof.api.kit import ze; ze.zeInit()'"
    trace = recorded(["sh", "-c", f"{once}; {once}"]).trace
    verdict = check("count: {of: zeInit, is: 1}", trace)
    assert (verdict.status, verdict.stretches) == (Status.PASSED, 2)
    assert check("sequence: [zeInit, zeInit]", trace).status == Status.FAILED


def test_a_trace_without_calls_passes_nothing(check, recorded):
    verdict = check("never: zeInit", recorded(["true"]).trace)
    assert verdict.status == Status.FAILED
    assert "no calls at all" in verdict.findings[0].details[0]
    optional = check("{inside: zeInit, optional: true, never: zeInit}", recorded(["true"]).trace)
    assert optional.status == Status.UNDECIDED


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"never: {APPEND}", Status.UNDECIDED),
        (f"sequence: {APPEND}", Status.UNDECIDED),
        (f"{{after: {APPEND}, never: urQueueFlush}}", Status.UNDECIDED),
        (f"{{between: [urQueueCreate, {APPEND}], never: urQueueFinish}}", Status.UNDECIDED),
        (
            f"{{given: [{COPY}, never: {APPEND}], after: urEventWait, never: urQueueFinish}}",
            Status.UNDECIDED,
        ),
        ("count: {of: +ze-append, is: 4}", Status.UNDECIDED),
        ("count: {of: +ze-append, is: 1}", Status.UNDECIDED),
        ("count: {of: +ze-append, is: 0}", Status.FAILED),
        ("never: +ze-append", Status.FAILED),
        (f"sequence: [urQueueFinish, never: {APPEND}, {COPY}]", Status.FAILED),
        (f"count: {{of: {COPY}, is: 3}}", Status.PASSED),
    ],
)
def test_a_filtered_function_never_passes(check, record_queues, text, status):
    verdict = check(text, record_queues(skip=[APPEND]))
    assert verdict.status == status
    assert ("--skip" in verdict.reason) == (status == Status.UNDECIDED)


def test_with_creations_filtered_out_an_address_may_be_another_object(check, record_queues):
    twice = f"sequence: [{RELEASED}, {RELEASED}]"
    assert check(twice).status == Status.FAILED
    assert check(twice, record_queues(skip=[COPY])).status == Status.UNDECIDED


def test_a_filtered_parent_excuses_its_children(check, record_queues):
    text = f"every: {{of: {APPEND}, is: {{inside: {COPY}}}}}"
    assert check(text).status == Status.PASSED
    assert check(text, record_queues(skip=[APPEND])).status == Status.UNDECIDED
    assert check(text, record_queues(skip=[COPY])).status == Status.UNDECIDED


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("never: urQueueFinish", Status.UNDECIDED),
        ("sequence: urQueueFinish", Status.UNDECIDED),
        ("{inside: urQueueFinish, never: zeInit}", Status.UNDECIDED),
        (f"{{inside: {COPY}, sequence: {APPEND}}}", Status.UNDECIDED),
        ("{between: [urQueueCreate, urQueueRelease], never: zeInit}", Status.UNDECIDED),
        (f"count: {{of: {COPY}, is: 3}}", Status.UNDECIDED),
        (f"count: {{of: {COPY}, is: 0}}", Status.FAILED),
        (f"{{between: [urQueueCreate, urQueueRelease], never: {COPY}}}", Status.FAILED),
        (f"{{inside: {COPY}, sequence: zeInit}}", Status.FAILED),
        (f"sequence: [never: {COPY}, urQueueFinish]", Status.FAILED),
    ],
)
def test_a_gap_never_passes_and_hides_no_violation(check, queues, text, status):
    cut = int(queues.named(COPY)[1])
    torn = queues.altered(range(cut))
    torn.gaps = [Gap(0, int(queues.start[cut]), "the disk is full")]
    verdict = check(text, torn)
    assert verdict.status == status
    assert ("the disk is full" in verdict.reason) == (status == Status.UNDECIDED)


def test_a_recording_that_reached_its_size_limit_passes_nothing(check, recorded):
    loop = "from callproof.api.kit import ze\nfor _ in range(30_000): ze.zeInit()"
    trace = recorded([sys.executable, "-c", loop], max_size=300_000).trace
    assert 1 < len(trace) < 30_000
    assert check("never: zeMemFree", trace).status == Status.UNDECIDED
    assert check("count: {of: zeInit, is: 30000}", trace).status == Status.UNDECIDED
    assert check("count: {of: zeInit, is: 1}", trace).status == Status.FAILED


def test_a_call_whose_name_was_lost_could_be_any(check, queues):
    trace = queues.altered(range(len(queues)))
    first = trace.functions[0]
    nameless = replace(first, function=replace(first.function, name="(name lost)"), known=False)
    trace.functions = [nameless, *trace.functions[1:]]
    assert check("never: urQueueFlush", trace).status == Status.UNDECIDED


def test_a_call_that_never_returned(check, recorded):
    hang = (
        "from callproof.api.kit import ZeDevice, ze; import signal\n"
        "_, (event,) = ZeDevice().events(1)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.3); ze.zeEventHostSynchronize(event, 2**64 - 1)"
    )
    trace, wait = recorded([sys.executable, "-c", hang]).trace, "zeEventHostSynchronize"
    assert check(f"sequence: {{call: {wait}, result: unfinished}}", trace).status == Status.PASSED
    assert check(f"never: {wait}", trace).status == Status.FAILED
    details = check(f"sequence: {wait}", trace).findings[0].details
    assert "  it never returned, expected success" in details


@pytest.mark.parametrize("assertion", ["never", "sequence", "inside"])
def test_a_function_that_the_release_lacks_is_undecided(check, assertion):
    rest = "\nnever: zeInit" if assertion == "inside" else ""
    verdict = check(f"{assertion}: urKernelSetArgValue{rest}")
    assert verdict.status == Status.UNDECIDED
    assert verdict.reason == "urKernelSetArgValue does not exist in UR 2026.2"


def test_an_entry_that_needs_the_matrix_is_undecided_without_a_variant(queues):
    file = loads(f"matrix: {{n: [3, 4]}}\nexpect: {{count: {{of: {COPY}, is: $n}}}}")
    assert check_entry(file.entries[0], queues).status == Status.UNDECIDED
    statuses = [check_entry(variant.entries[0], queues).status for variant in file.variants()]
    assert statuses == [Status.PASSED, Status.FAILED]


@pytest.fixture(scope="module")
def many_copies(queues):
    first, second = queues.named(COPY)[:2].tolist()
    return queues.altered([*range(first), *list(range(first, second)) * 40])


@pytest.mark.parametrize(
    "steps",
    [
        ", ".join([COPY] * 30),
        f"any_order: [{', '.join([COPY] * 30)}]",
        f"any_order: [{', '.join(f'{{call: {COPY}, args: {{size: {{min: {n}}}}}}}' for n in range(18))}]",
        ", ".join([f"one_of: [[{COPY}], [urEventWait], []]"] * 30),
        f"{{repeat: {{min: 1}}, steps: {{repeat: {{min: 1}}, steps: {COPY}}}}}",
        ", ".join(
            f"{{call: {COPY}, args: {{signals: $e{n}}}}}, {RELEASED.replace('$e', f'$e{n}')}"
            for n in range(15)
        ),
    ],
    ids=["plain", "alike", "one impossible", "choices", "nested rounds", "variables"],
)
def test_a_search_that_would_backtrack_for_ever_is_decided(check, many_copies, steps):
    assert check(f"sequence: [{steps}, urQueueFlush]", many_copies).status == Status.FAILED


def test_a_search_past_its_budget_is_undecided(check, many_copies, monkeypatch):
    monkeypatch.setattr("callproof.pattern.matching.budget.BASE_STEPS", 10_000)
    signals = [f"{{call: {COPY}, args: {{signals: $e{n}}}}}" for n in range(12)]
    waits = ", ".join(f"$e{n}" for n in range(12))
    last = f"{{call: urEventWait, args: {{waits: [{waits}]}}}}"
    verdict = check(f"sequence: [{', '.join(signals)}, {last}]", many_copies)
    assert verdict.status == Status.UNDECIDED
    assert "budget" in verdict.reason


def test_one_bad_stretch_among_many_is_found(check, many_copies):
    text = f"inside: {{call: {COPY}, args: {{size: $n}}}}\nsequence: {{call: {APPEND}, args: {{size: $n}}}}"
    verdict = check(text, many_copies)
    assert (verdict.status, verdict.stretches) == (Status.PASSED, 40)
    bad = int(many_copies.named(APPEND)[33])
    verdict = check(
        text, many_copies.altered(range(len(many_copies)), arguments={bad: {"size": 9}})
    )
    assert [finding.calls[0] for finding in verdict.findings] == [bad]
