"""What a failure says."""

# ruff: noqa: E501

import re

import pytest


@pytest.fixture
def failure(check, queues):
    """The first finding's line, text and evidence, with calls by name alone."""

    def failure(text):
        finding = check(text).findings[0]
        said = [re.sub(r" \(call \d+\)", "", it) for it in (finding.message, *finding.details)]
        assert not re.search(r"0x[0-9a-f]{6}|\d{9}", " ".join(said))
        evidence = [(queues[it.call].name, it.note) for it in finding.evidence]
        return finding.source.line, [re.sub(r"mem#\d+", "mem#N", it) for it in said], evidence

    return failure


def test_a_missing_step_shows_what_matched_and_the_argument_that_differed(failure):
    line, said, evidence = failure("""
        sequence:
          - {call: urEnqueueUSMFill, args: {hQueue: $queue, pMem: $data}}
          - {call: urEnqueueUSMMemcpy, args: {hQueue: $queue, pSrc: $data}}
    """)
    assert line == 4
    assert said == [
        "no call matches urEnqueueUSMMemcpy(hQueue: $queue, pSrc: $data) after the steps before it",
        "with $queue = queue#1, $data = mem#N",
        "matched line 3: urEnqueueUSMFill",
        "nearest miss: urEnqueueUSMMemcpy",
        "  hQueue is queue#2, expected $queue = queue#1",
    ]
    assert [name for name, _ in evidence] == ["urEnqueueUSMMemcpy", "urEnqueueUSMFill"]


def test_a_forbidden_driver_call_names_the_call_that_caused_it(failure):
    line, said, evidence = failure("""
        between: [urEnqueueUSMFill, urQueueFinish]
        never:
          - zeInit
          - zeCommandListAppendMemoryCopy
    """)
    assert line == 5
    assert said == [
        "zeCommandListAppendMemoryCopy, made by urEnqueueUSMMemcpy, must never come here",
        "between urEnqueueUSMFill and urQueueFinish",
    ]
    assert evidence == [
        ("zeCommandListAppendMemoryCopy", "forbidden"),
        ("urEnqueueUSMMemcpy", "the enclosing call"),
        ("urEnqueueUSMFill", "opens the stretch"),
        ("urQueueFinish", "closes the stretch"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sequence: [urQueueFinish, urEnqueueUSMFill]", "urEnqueueUSMFill matches, but comes too early"),
        ("sequence: urQueueFlush", "there is no urQueueFlush in the stretch"),
        ("sequence: [urQueueFinish, {call: urEventWait, result: error}]", "there is no urEventWait after urQueueFinish"),
        ("sequence: {call: +ze-append, inside: {call: +ur-enqueue, result: error}}", "  in the urEnqueueUSMFill around it, it returned UR_RESULT_SUCCESS, expected error"),
        ("sequence: [urEnqueueUSMFill, never: urEventWait, urQueueFinish]", "urEventWait must never come here"),
        ("{sequence: urQueueFinish, exact: true}", "the sequence is exact, and urQueueFinish is left over"),
        ("count: {of: urEventWait, is: {max: 2}}", "3 calls match urEventWait, expected {max: 2}"),
        ("sequence: {call: urEventWait, result: error}", "  it returned UR_RESULT_SUCCESS, expected error"),
        ("every: {of: +ze-append, is: {inside: urEnqueueUSMFill}}", "it is not inside urEnqueueUSMFill"),
        ("sequence: {call: zeMemAllocHost, args: {host_desc: {stype: 1}}}", "  host_desc.stype is ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, expected 1"),
        ("{between: [urQueueFinish, urEventWait], never: zeInit}", "urQueueFinish is not followed by urEventWait"),
        ("{region: copy, never: zeInit}", "regions that the workload marked: copies"),
        ("{inside: {call: urEnqueueUSMMemcpy, args: {size: 8}}, never: zeInit}", "  size is 16, expected 8"),
    ],
)  # fmt: skip
def test_each_kind_of_failure_names_its_cause(failure, text, expected):
    assert expected in failure(text)[1]
