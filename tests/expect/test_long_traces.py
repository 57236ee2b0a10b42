"""What a long trace needs: few candidates at a time, an early end, and no search per stretch."""

import sys
from pathlib import Path

import pytest

from callproof.expect import assertions
from callproof.findings import Status
from callproof.pattern.matching import index, paging

COPY, APPEND = "urEnqueueUSMMemcpy", "zeCommandListAppendMemoryCopy"
COPIES, PAGE = 2000, 400


@pytest.fixture(scope="module")
def copies(queues):
    ids = queues.named(COPY, APPEND)[:2].tolist()
    return queues.altered(ids * COPIES)


@pytest.fixture
def spans(monkeypatch):
    """The ids that each index has covered."""
    spans, find = [], index.find_candidates
    monkeypatch.setattr(paging, "PAGE_CALLS", PAGE)
    monkeypatch.setattr(index, "find_candidates", lambda *it: spans.append(it[2]) or find(*it))
    return spans


@pytest.mark.parametrize(
    ("text", "stretches"),
    [
        (f"never: {{call: {APPEND}, args: {{size: 1}}}}", 1),
        (f"count: {{of: {APPEND}, is: {COPIES}}}", 1),
        (f"every: {{of: {APPEND}, is: {{args: {{size: {{min: 2}}}}}}}}", 1),
        (f"inside: {COPY}\nnever: {{call: {APPEND}, args: {{size: 1}}}}", COPIES),
        (f"inside: {COPY}\nsequence: {APPEND}", COPIES),
    ],
)
def test_a_trace_is_read_a_page_at_a_time(check, copies, spans, text, stretches):
    verdict = check(text, copies)
    assert (verdict.status, verdict.stretches) == (Status.PASSED, stretches)
    assert max(it.stop for it in spans) == len(copies)
    assert max(map(len, spans)) <= 2 * PAGE


@pytest.mark.parametrize(
    "text",
    [
        f"never: {APPEND}",
        f"every: {{of: {APPEND}, is: {{args: {{size: 1}}}}}}",
        f"inside: {COPY}\nnever: {APPEND}",
        f"between: [{COPY}, {APPEND}]\nnever: {COPY}",
    ],
)
def test_reading_ends_at_the_first_violations(check, copies, spans, text):
    assert check(text, copies).status == Status.FAILED
    assert max(it.stop for it in spans) <= 2 * PAGE


def test_one_stretch_that_never_closes_does_not_cost_the_whole_index(check, copies, spans):
    verdict = check(f"between: [{COPY}, {COPY}]\nnever: zeInit", copies)
    assert (verdict.stretches, [it.key for it in verdict.findings]) == (COPIES, ["between"])
    assert max(map(len, spans)) <= 2 * PAGE


def test_a_wrong_count_names_the_last_calls_of_several_pages(check, copies, spans, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_CALLS", 4)
    [finding] = check(f"count: {{of: {APPEND}, is: 1}}", copies.altered(range(20))).findings
    counted = [(it.call, it.note) for it in finding.evidence if it.note.endswith(" of 10")]
    assert counted == [(2 * n - 1, f"{n} of 10") for n in range(10, 5, -1)]


def test_stretches_that_overlap_do_not_each_read_the_trace(check, copies, spans):
    text = f"after: {COPY}\nexpect: {{count: {{of: {APPEND}, is: {{max: {COPIES}}}}}}}"
    assert check(text, copies).status == Status.PASSED
    assert sum(map(len, spans)) < 5 * len(copies)


def test_processes_with_many_candidates_share_no_index(check, recorded, spans, monkeypatch):
    workload = f"{sys.executable} {Path(__file__).parent / 'programs/queues.py'}"
    command = ["sh", "-c", f"{workload} & {workload} & {workload}; wait"]
    trace = recorded(command, adapter="level_zero_v2").trace
    monkeypatch.setattr(paging, "PAGE_CALLS", 20)
    monkeypatch.setattr(paging, "_CANDIDATES_PER_PASS", 8)
    verdict = check(f"count: {{of: {APPEND}, is: 3}}", trace)
    assert (verdict.status, verdict.stretches) == (Status.PASSED, 3)
    assert max(map(len, spans)) == 20
    assert len(check(f"never: {APPEND}", trace).findings) == 3


@pytest.mark.parametrize(
    "members",
    [
        f"{APPEND}, {COPY}",
        f"{COPY}, {COPY}, {COPY}",
        f"{{call: {APPEND}, args: {{size: $n}}}}, {{call: {COPY}, args: {{size: $n}}}}",
        f"{{one_of: [[urQueueFinish], [{COPY}]]}}, {APPEND}",
    ],
)
def test_any_order_is_decided_for_all_stretches_at_once(check, copies, monkeypatch, members):
    searches, search = [], assertions.Search
    monkeypatch.setattr(assertions, "Search", lambda *it: searches.append(it) or search(*it))
    verdict = check(f"after: {COPY}\nsequence: {{any_order: [{members}]}}", copies)
    assert verdict.status == Status.FAILED  # too little comes after the last copy
    assert len(searches) <= 6
