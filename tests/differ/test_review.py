"""Reading a comparison: its causes, the probes that do not count, and accepting a change."""

import pytest
import yaml

from callproof import report
from callproof.differ import Options, compare
from callproof.errors import CallproofError
from callproof.findings import Status
from callproof.options import CompareOptions

PLAIN, FLUSHED = "fill:4 fill:8 wait", "fill:4 flush fill:8 wait"


def test_a_cause_is_told_once_and_work_comes_before_set_up(steps):
    v1, v2 = (steps("fill:4 fill:8 copy", f"level_zero_{it}") for it in ("v1", "v2"))
    difference = compare(v1, v2)
    told = [(it.kind, it.function, *it.values[:1]) for c in difference.causes for it in c.edits]
    assert len(set(told)) == len(told)
    assert any(it.elsewhere for it in difference.causes)
    text = report.render_difference(difference)
    assert text.startswith("error: the device's work: ")
    heads = ["changes to the device's work:", "changes to set-up:", "start-up probes", "costs:"]
    assert sorted(heads, key=text.index) == heads


def test_a_driver_that_is_only_asked_other_questions_makes_no_difference(steps, tmp_path):
    profile = tmp_path / "older.yaml"
    profile.write_text("based_on: pvc\nextensions: {ZE_extension_device_ip_version: 1.0}")
    old, new = (steps("fill:4", "level_zero_v1", device=f"soft:{it}") for it in (profile, "pvc"))
    difference = compare(old, new)
    assert (difference.status, bool(difference.probes)) == (Status.PASSED, True)
    assert compare(old, new, Options(exact=True)).status == Status.FAILED


@pytest.fixture
def accepting(tmp_path):
    def accepting(*items):
        (path := tmp_path / "accepted.yaml").write_text(yaml.safe_dump({"accept": list(items)}))
        return Options.of(CompareOptions(accept=path))

    return accepting


@pytest.mark.parametrize(
    ("after", "item", "is_accepted"),
    [
        (FLUSHED, {"added": "urQueueFlush"}, True),
        (FLUSHED, {"removed": "urQueueFlush"}, False),
        (FLUSHED, {"added": "*", "in": "urEnqueue*"}, False),
        ("fill:4 flush fill:16 wait", {"added": "urQueueFlush"}, False),
        ("fill:4 fill:8", {"removed": "urEventWait"}, True),
        ("fill:4 fill:16 wait", {"changed": "*Fill", "arguments": "size"}, True),
        ("fill:4 fill:16 wait", {"changed": "*Fill", "arguments": "pattern"}, False),
        ("fill:4 fill:16 wait", {"changed": "urEnqueueUSMFill"}, False),
    ],
)
def test_only_what_is_named_is_accepted(steps, accepting, after, item, is_accepted):
    difference = compare(steps(PLAIN), steps(after), accepting(item | {"reason": "reviewed"}))
    assert (not difference.changes) == is_accepted
    assert not is_accepted or "accepted.yaml:2: reviewed" in report.render_difference(difference)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"added": "urQueueFlush"}, "needs `reason`"),
        ({"reason": "x"}, "names no change"),
        ({"add": "x", "reason": "x"}, "did you mean `added`"),
        ({"added": "x", "cost": "y", "reason": "x"}, "both calls and cost"),
        ({"added": "x", "arguments": "y", "reason": "x"}, "only with `changed`"),
        ({"cost": "x", "up_to": "lots", "reason": "x"}, "not an amount"),
        ({"output": "(", "reason": "x"}, "bad regular expression"),
        ("urQueueFlush", "must be a mapping"),
    ],
)
def test_mistakes_in_the_file(accepting, item, message):
    with pytest.raises(CallproofError, match=message):
        accepting(item)
