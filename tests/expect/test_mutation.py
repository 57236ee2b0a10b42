"""Mutation tells entries that can fail from those that cannot."""

import pytest

from callproof.expect import mutate
from callproof.findings import Severity, Status

COPY = "urEnqueueUSMMemcpy"
APPEND = "zeCommandListAppendMemoryCopy"
SIGNAL = f"{{call: {COPY}, args: {{signals: $e}}}}"
ON_LIST = f"{{call: {APPEND}, args: {{list: $l}}}}"
FINISH_EVENT = "{call: urQueueFinish, args: {hQueue: $e}}"
LOW = "args: {desc: {priority: ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW}}"


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("sequence: urQueueFinish", "dropping urQueueFinish"),
        ("sequence: [urEnqueueUSMFill, urContextRelease]", "moving urContextRelease"),
        ("sequence: {one_of: [urQueueFinish, urEventWait]}", "dropping"),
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
        ("inside: urQueueFlush\noptional: true\nnever: zeInit", None),
        (f"region: copies\nexpect: [never: zeInit, {{inside: {APPEND}, never: zeInit}}]", None),
        # No call is planted that a program could not make.
        (f"inside: {APPEND}\nnever: [urQueueFlush, zeInit]", None),
        (f"never: {{call: urQueueFlush, inside: {{call: [{APPEND}, urKernelRetain]}}}}", None),
        (f"after: {SIGNAL}\nnever: {{call: zeEventHostReset, args: {{hEvent: $e}}}}", None),
        (f"after: {SIGNAL}\nnever: [{FINISH_EVENT}, urQueueFlush]", "planting urQueueFlush"),
        (f"never: {{call: [zeCommandListCreate, zeCommandQueueCreate], {LOW}}}", "QueueCreate"),
        (f"every: {{of: {COPY}, is: {{args: {{size: {{min: 0}}, blocking: false}}}}}}", "blocking"),
    ],
)
def test_only_an_entry_that_can_fail_is_broken(entry, queues, text, change):
    verdict = mutate(entry(text), queues)
    if change:
        assert (verdict.status, change in verdict.reason) == (Status.PASSED, True), verdict
    else:
        assert verdict.status == Status.FAILED
        (finding,) = (it for it in verdict.findings if it.severity == Severity.ERROR)
        assert finding.message.startswith("no change to the trace breaks")


def test_an_entry_that_fails_anyway_shows_nothing(entry, queues):
    assert mutate(entry(f"never: {COPY}"), queues).status == Status.SKIPPED
