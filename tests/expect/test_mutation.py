"""Mutation tells entries that can fail from those that cannot."""

import pytest

from callproof.expect import mutate
from callproof.findings import Status

COPY = "urEnqueueUSMMemcpy"
APPEND = "zeCommandListAppendMemoryCopy"
SIGNAL = f"{{call: {COPY}, args: {{signals: $e}}}}"
ON_LIST = f"{{call: {APPEND}, args: {{list: $l}}}}"


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("sequence: urQueueFinish", "dropping urQueueFinish"),
        ("sequence: [urEnqueueUSMFill, urContextRelease]", "moving urContextRelease"),
        ("sequence: {one_of: [urQueueFinish, urEventWait]}", "dropping"),
        (f"sequence: {{repeat: {{min: 0}}, steps: {COPY}}}\nnever: urQueueFlush", None),
        (f"count: {{of: {COPY}, is: 3}}", f"repeating {COPY}"),
        (f"count: {{of: {COPY}, is: {{min: 1}}}}", f"dropping {COPY}"),
        (f"count: {{of: {COPY}, is: {{max: 20}}}}", f"planting {COPY} 21 times"),
        (f"every: {{of: {COPY}, is: {{args: {{size: 16}}}}}}", "altering size"),
        (f"every: {{of: {APPEND}, is: {{inside: {COPY}}}}}", f"moving {APPEND}"),
        (f"inside: urEventWait\nnever: {APPEND}", f"planting {APPEND}"),
        ("region: copies\nnever: zeCommandListReset", "planting zeCommandListReset"),
        ("never: {call: zeFenceReset, inside: urEventWait}", "planting zeFenceReset"),
        (f"never: {{call: {COPY}, result: error}}", f"planting {COPY}"),
        (f"after: {ON_LIST}\nnever: {{call: zeCommandListClose, args: {{list: $l}}}}", "planting"),
        (
            "never: {call: zeModuleCreate, args: {desc: {pNext: {has: {count: {min: 2}}}}}}",
            "planting",
        ),
        (
            f"after: {SIGNAL}\nnever: {{call: urEnqueueUSMFill, args: {{waits: {{has: $e}}}}}}",
            "planting",
        ),
        ("inside: urEventWait\nsequence: {never: zeInit}", "planting zeInit"),
        (f"count: {{of: {COPY}, is: {{min: 0}}}}", None),
        (f"every: {{of: {COPY}, is: {COPY}}}", None),
        ("inside: urQueueFlush\noptional: true\nnever: zeInit", None),
        (f"region: copies\nexpect: [never: zeInit, count: {{of: {COPY}, is: {{min: 0}}}}]", None),
        (f"never: {{call: {COPY}, args: {{size: {{min: 8, not: {{min: 4}}}}}}}}", None),
    ],
)
def test_only_an_entry_that_can_fail_is_broken(entry, queues, text, change):
    verdict = mutate(entry(text), queues)
    if change:
        assert (verdict.status, change in verdict.reason) == (Status.PASSED, True), verdict
    else:
        assert verdict.status == Status.FAILED
        (finding,) = verdict.findings
        assert finding.message.startswith("no change to the trace breaks")


def test_an_entry_that_fails_anyway_shows_nothing(entry, queues):
    assert mutate(entry(f"never: {COPY}"), queues).status == Status.SKIPPED
