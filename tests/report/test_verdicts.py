import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof import report
from callproof.device_choice import DeviceChoice
from callproof.findings import Evidence, Finding, Severity, Source, Status, Verdict
from callproof.report.text.results import merge_rules, results_table
from callproof.suite import Outcome
from callproof.trace import StackInfo

CAPTURE = Path(__file__).parent / "programs/capture.yaml"


def test_a_failure_shows_the_yaml_the_flush_and_the_ur_call_around_it(callproof, program):
    output = callproof("check", program("capture.py"), CAPTURE, status=1)
    assert "capture.yaml:16:" in output
    assert "      - name: nothing is flushed while the capture is open\n" in output
    assert "  >     never: [+ze-submit, +ze-host-wait]\n" in output
    assert re.search(
        r"\d  urEnqueueEventsWaitWithBarrier\(queue#1, (.*\n){1,5}"
        r"  > \d+    zeCommandListImmediateAppendCommandListsExp\(list#2, phCommandLists=\[list#1",
        output,
    )
    assert "device soft (simulated" in output
    assert not re.search(r"0x[0-9a-f]{5}", output)
    assert len(output.splitlines()) < 50


def test_json_has_the_documented_keys_and_names_the_device(callproof, program):
    trace = program("capture.py")
    result = json.loads(callproof("check", trace, CAPTURE, "--json", status=1))
    assert result["passed"] is False
    assert [(it["variant"], it["status"]) for it in result["checks"]] == [
        ("", "passed"),
        ("", "failed"),
    ]
    (finding,) = result["findings"]
    assert (finding["check"], finding["severity"]) == (result["checks"][1]["name"], "error")
    assert trace[finding["calls"][0]].name == "zeCommandListImmediateAppendCommandListsExp"
    assert [(it["device"], it["simulated"]) for it in result["stacks"]] == [("soft", True)]


@pytest.mark.parametrize("statuses", [[], [Status.SKIPPED], [Status.PASSED, Status.UNDECIDED]])
def test_json_does_not_pass_what_was_not_decided(statuses):
    assert report.verdicts_json(Verdict("a", status) for status in statuses)["passed"] is False


def test_a_long_failure_stays_short_and_says_what_it_left_out(two_queues):
    evidence = tuple(Evidence(call) for call in range(0, 1000, 10))
    findings = [Finding("a", Severity.WARNING, "mild")] * 9
    findings.append(Finding("a", Severity.ERROR, "grave", evidence))
    text = report.render_verdict(Verdict("a", Status.FAILED, tuple(findings)), two_queues)
    assert text.index("E   grave") < text.index("W   mild")
    assert "92 more calls" in text
    assert "5 more findings" in text
    assert len(text.splitlines()) < 80


def test_a_file_that_changed_since_the_check_is_not_quoted(tmp_path):
    (tmp_path / "a.yaml").write_text("one\nrewritten\n")
    source = Source(str(tmp_path / "a.yaml"), 2, text="  never: clFinish")
    verdict = Verdict("a", Status.FAILED, (Finding("a", Severity.ERROR, "no", source=source),))
    text = report.render_verdict(verdict, None)
    assert ">   never: clFinish" in text
    assert "rewritten" not in text


def test_the_table_gives_the_worst_status_of_each_release():
    def outcome(release, status):
        verdicts, stack = (Verdict("a|b", status),), StackInfo(DeviceChoice("soft"), simulated=True)
        return Outcome(Path("suite/x.expect.yaml"), "", None, verdicts, stack, release)

    old = [outcome("2026.0", it) for it in (Status.PASSED, Status.KNOWN_FAILURE, Status.SKIPPED)]
    assert results_table([outcome("2026.2", Status.PASSED), *old]).splitlines() == [
        "| check | 2026.0                 | 2026.2 |",
        "| ----- | ---------------------- | ------ |",
        r"| a\|b  | known failure (1 of 2) | passed |",
        "",
        "Device: soft (simulated).",
    ]


def test_the_table_of_several_files_has_a_row_for_each():
    def outcome(name, *statuses):
        verdicts = tuple(Verdict(str(index), it) for index, it in enumerate(statuses))
        return Outcome(Path(f"suite/{name}.expect.yaml"), "", None, verdicts)

    files = [outcome("x", Status.PASSED, Status.FAILED, Status.PASSED), outcome("y", Status.PASSED)]
    assert results_table(files).splitlines()[2:] == [
        "| suite/x | failed (1 of 3) |",
        "| suite/y | passed          |",
    ]


def test_families_of_rules_that_fare_alike_share_a_row():
    statuses = {"events": Status.PASSED, "waits": Status.FAILED, "memory": Status.PASSED}
    verdicts = tuple(Verdict(*it) for it in statuses.items())
    assert [it.name for it in merge_rules(verdicts)] == ["rules: events, memory", "waits"]
    table = results_table([Outcome(Path("a/b.yaml"), "", None, verdicts)])
    assert re.findall(r"\| (\w[\w ]*?) +\| (passed|failed)", table) == [
        ("waits", "failed"),
        ("other rules", "passed"),
    ]


def test_a_check_that_passed_gives_each_warning_one_line(two_queues):
    warning = Finding("results.swallowed", Severity.WARNING, "it failed", (Evidence(7),))
    text = report.render_verdict(Verdict("results", Status.PASSED, (warning,)), two_queues)
    assert text == "PASSED results\nW   results.swallowed: it failed (call 7)"


def test_a_difference_in_text_and_json(callproof, program, two_queues):
    before = program("two_queues.py", adapter="level_zero_v1")
    text = callproof("diff", before, two_queues, status=1)
    assert re.search(r"^A: device soft \(simulated.*level_zero_v1.*\nB: .*level_zero_v2", text)
    assert re.search(
        r"in \d+ of 201 urEnqueueUSMFill: (.+\n)+?  ~ zeCommandListAppendMemoryFill", text
    )
    result = json.loads(callproof("diff", before, two_queues, "--json", status=1))
    assert result["passed"] is False
    assert f"\n{len(result['changes'])} changes in " in text
    assert "no difference in " in callproof("diff", two_queues, two_queues)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(exclude_categories=()) | st.characters(categories=["Cc", "Cs"])))
def test_any_text_becomes_fit_for_xml_and_terminals(text):
    element = ElementTree.Element("out")
    element.text = safe = report.printable(text)
    assert (ElementTree.fromstring(ElementTree.tostring(element, "utf-8")).text or "") == safe
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", safe)
