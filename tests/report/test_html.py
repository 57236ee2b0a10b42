"""The reports, as headless Chromium shows them."""

import html
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from callproof.findings import Evidence, Finding, Severity, Status, Verdict
from callproof.report.html import write_html
from callproof.suite import Outcome

CAPTURE = Path(__file__).parent / "programs/capture.yaml"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PROBE = """<pre></pre><iframe src="report.html" width="1300" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((it) => it.textContent);
  const click = (selector) =>
    page.querySelector(selector).dispatchEvent(new MouseEvent("click", {bubbles: true}));
  document.querySelector("pre").textContent = JSON.stringify(%s);
};
</script>"""


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def browse(tmp_path, needs):
    """Evaluates JavaScript expressions against the page, in order."""
    chromium = needs("chromium")

    def browse(**expressions):
        fields = ",".join(f"{name}: ({code})" for name, code in expressions.items())
        (tmp_path / "probe.html").write_text(PROBE % f"{{{fields}}}")
        flags = ["--headless", "--disable-gpu", "--no-first-run", *QUIET]
        flags += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [chromium, *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()]
        dom = subprocess.run(
            command, capture_output=True, text=True, timeout=300, check=True
        ).stdout
        return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1]))

    return browse


def test_a_failure_beside_its_trace_where_a_click_lights_an_object(
    callproof, program, page, browse
):
    callproof("check", program("capture.py"), CAPTURE, "--html", page, status=1)
    seen = browse(
        headline="texts('h1')",
        statuses="texts('.results .badge')",
        facts="texts('.facts')[0]",
        yaml="texts('.source .here')[0]",
        blamed="texts('tr.blamed .call')[0]",
        beside="all('.account')[0].offsetTop == all('.stretch')[0].offsetTop",
        lists="texts('.cmdlist text')",
        submissions="all('.arrow.submits').length",
        unlit="texts('.lit')",
        lit="click('tr.blamed [data-object=\"list#1\"]'), texts('span.lit, text.lit')",
        uses="texts('.calls .object').filter((it) => it == 'list#1').length",
        unlit_again="click('.lit'), texts('.lit')",
    )
    assert seen["headline"] == ["1 failed, 1 passed"]
    assert seen["statuses"] == ["failed", "passed"]
    assert "soft (simulated" in seen["facts"]
    assert seen["yaml"] == "16  never: [+ze-submit, +ze-host-wait]"
    assert seen["blamed"].startswith("zeCommandListImmediateAppendCommandListsExp(list#2")
    assert seen["beside"]
    assert (sorted(seen["lists"]), seen["submissions"]) == (["list#1", "list#2"], 1)
    assert seen["uses"] > 1
    assert seen["lit"] == ["list#1"] * (seen["uses"] + 1)  # and its row
    assert seen["unlit"] == seen["unlit_again"] == []


def test_the_lists_of_a_hang(callproof, hang, page):
    callproof("check", hang, "--rules", "events", "--html", page, status=1)
    text = page.read_text()
    assert re.findall(r'<path [^>]*data-object="([^"]+)"', text) == ["event#1", "event#2"]
    assert re.search(r'class="box evidence unsubmitted"><title>zeCommandListAppendMemoryFill', text)
    assert not re.search(r"https?:|<link|<img|url\(|src=", text)


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("kill -SEGV $$", "ended by SIGSEGV"),
        ("exit 3", "exit status 3"),
        ("sleep 60", "stopped by the timeout"),
    ],
)
def test_a_workload_that_did_not_succeed_is_not_hidden(script, ending, callproof, recorded, page):
    trace = recorded(["sh", "-c", script], timeout=0.5 if "sleep" in script else 60).trace
    printed = callproof("check", trace, "--rules", "lifetimes", "--html", page, "--json", status=2)
    assert f"the workload did not succeed: {ending}" in json.loads(printed)["warnings"]
    assert ending in re.search("<h1>(.*)</h1>", page.read_text())[1]
    assert f"{script}': {ending}" in page.read_text()

    assert f"B: sh -c '{script}': {ending}" in callproof(
        "diff", trace, trace, "--html", page, status=2
    )
    assert f"B: sh -c '{script}': {ending}" in page.read_text()


def test_a_workloads_text_stays_text(program, page, browse):
    trace = program("odd_text.py")
    call = trace[trace.named("zeDriverGetExtensionFunctionAddress")[-1]]
    odd = call.args["name"]
    finding = Finding(odd, Severity.ERROR, odd, (Evidence(call.id, odd),), details=(odd,))
    verdict = Verdict(odd, Status.FAILED, (finding,), reason=odd, variant=f'"{odd}')
    write_html(page, [Outcome(Path("<img src=x>"), "", trace.path, (verdict,))])
    seen = browse(
        elements="all('img, script').length", title="page.title", string="texts('.blamed .string')"
    )
    assert seen == {
        "elements": 1,
        "title": "callproof: 1 failed",
        "string": [r'"</script><img src=x onerror=document.title=1>\x1b[2J\n\xff\u202e"'],
    }


def test_what_the_trace_lacks_is_among_what_is_left_out(callproof, program, page):
    callproof(
        "check", program("threads.py", only=("ur",)), "--rules", "events", "--html", page, status=2
    )
    assert "recorded with --only ur" in page.read_text().partition("Left out")[2]


def test_the_verdicts_outlive_a_trace_that_is_deleted(tmp_path, page):
    verdict = Verdict("a", Status.FAILED, (Finding("a", Severity.ERROR, "wrong", (Evidence(0),)),))
    write_html(page, [Outcome(Path("a"), "", tmp_path / "gone.cptrace", (verdict,))])
    account, _, left_out = page.read_text().partition("Left out")
    assert "wrong" in account
    assert "cannot read the trace" in left_out


def test_it_stays_small_and_says_what_it_left_out(two_queues, page):
    evidence = tuple(Evidence(call) for call in range(0, len(two_queues), 9))
    finding = Finding("a", Severity.ERROR, "x" * 100_000, evidence, details=("y" * 999,) * 999)
    verdicts = (Verdict("a", Status.FAILED, (finding,) * 50),) * 5000
    write_html(page, [Outcome(Path("a"), "", two_queues.path, verdicts)])
    assert page.stat().st_size < 2_000_000
    left_out = page.read_text().partition("Left out")[2]
    assert "3,500 more checks" in left_out
    assert "45 more findings of a" in left_out
    assert re.search(r"249,\d{3} findings", left_out)


def test_a_difference_shows_both_sides_and_lights_only_one(
    callproof, program, two_queues, page, browse
):
    before = program("two_queues.py", adapter="level_zero_v1")
    callproof("diff", before, two_queues, "--html", page, status=1)
    seen = browse(
        facts="texts('.facts')",
        sides="[...all('.change')[0].querySelectorAll('h4')].map((it) => it.firstChild.data)",
        clicked="click('.change .object')",
        lit_in="all('.scope:has(.lit)').length",
        versions="texts('.grid td')",
    )
    assert ["level_zero_v1" in it for it in seen["facts"]] == [True, False]
    assert (seen["sides"], seen["lit_in"]) == (["A", "B"], 1)
    assert seen["versions"][:3] == ["adapter", "level_zero_v1", "level_zero_v2"]
