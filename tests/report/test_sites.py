"""Every report leads to a line of the user's program."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from callproof.stack import cache_folder
from callproof.trace import Trace

SCRIPT = Path(__file__).parent / "programs/sites.py"
CACHE = cache_folder()
"""From before pytester changes the home folder."""
BOUNDS = "--rules", "memory"


def line_of(mark):
    return next(n for n, it in enumerate(SCRIPT.read_text().split("\n"), 1) if f"# {mark}" in it)


def places(text):
    return list(map(int, re.findall(r"at \S*sites\.py:(\d+) in ", text)))


@pytest.fixture(scope="module")
def sites(program):
    return program("sites.py")


def test_a_python_workload_is_packed_without_a_symbolizer(program, monkeypatch):
    monkeypatch.setattr("callproof.symbols.resolving.read_lines", None)
    assert program("sites.py", timeout=299)[-1].backtrace


def test_findings_fold_by_site(callproof, sites):
    findings = json.loads(callproof("check", sites, *BOUNDS, "--json", status=1))["findings"]
    first, second = (it for it in findings if sites[it["calls"][0]].api == "ur")
    assert ("more like it" in first["message"], "4 more" in second["message"]) == (False, True)
    site = {"function": "Solver.step", "file": str(SCRIPT), "line": line_of("second overrun")}
    assert site | {"module": None} in second["backtraces"][0]
    assert second["backtraces"][0][0]["function"] == "urEnqueueUSMMemcpy"
    assert len(second["backtraces"]) == len(second["calls"])
    assert first["sites"][0]["text"].endswith("# first overrun <b>")


def test_the_terminal_shows_the_users_line_and_a_flag_the_rest(callproof, sites):
    text = callproof("check", sites, *BOUNDS, status=1)
    assert {line_of("first overrun"), line_of("second overrun")} <= set(places(text))
    assert re.search(r"in warm_up\n +\| ur.urEnqueueUSMMemcpy\(.*# first overrun", text)
    assert "bindings/call.py" not in text
    assert "bindings/call.py" in callproof("check", sites, *BOUNDS, "--backtraces", status=1)


def test_leaks_are_listed_by_site(callproof, sites):
    text = callproof("check", sites, "--rules", "lifetimes.alive-at-exit")
    assert places(text)[:2] == [line_of("large leak"), line_of("small leak")]


def test_html(callproof, sites, tmp_path):
    callproof("check", sites, *BOUNDS, "--html", page := tmp_path / "page.html", status=1)
    summaries = re.findall(r'class="origin"><summary>(.*?)</summary>', page.read_text())
    assert any("# first overrun &lt;b&gt;" in it for it in summaries)


def test_why_names_the_adapters_function(callproof, sites):
    call = sites.named("zeCommandListAppendMemoryCopy")[0]
    text = callproof("why", sites, call)
    assert re.search(r"by the adapter's \S+::appendUSMMemcpy\n", text)
    assert places(text)[0] == line_of("first overrun")
    assert json.loads(callproof("why", sites, call, "--json"))["site"]["function"] == "warm_up"


def test_a_difference(callproof, program, sites, tmp_path):
    on_v1 = program("sites.py", adapter="level_zero_v1")
    words = "diff", sites, on_v1, "--ignore", "urUSM*"
    text = callproof(*words, "--html", page := tmp_path / "page.html", status=1)
    assert line_of("first overrun") in places(text)
    assert "by the adapter's " in text
    assert "# first overrun &lt;b&gt;" in page.read_text()
    assert "bindings/call.py" not in text
    assert "bindings/call.py" in callproof(*words, "--backtraces", status=1)
    changes = json.loads(callproof(*words, "--json", status=1))["changes"]
    copy = next(it for it in changes if it["function"] == "urEnqueueUSMMemcpy")
    assert [it["function"] for it in copy["sites"]] == ["warm_up"] * 2


def test_show(callproof, sites):
    assert not places(callproof("show", sites))
    where = "--where", "{call: urUSMHostAlloc, caller: warm_up}", "--backtraces"
    assert places(callproof("show", sites, *where))[0] == line_of("small leak")
    [line] = callproof("show", sites, *where, "--json").splitlines()
    assert "warm_up" in [it["function"] for it in json.loads(line)["backtrace"]]


def test_junit_of_a_run_whose_trace_is_gone(pytester, monkeypatch):
    monkeypatch.setenv("CALLPROOF_CACHE", str(CACHE))
    workload = f"workload: {{run: [python, {SCRIPT}]}}\n"
    pytester.makefile(".expect.yaml", a=workload + "rules: lifetimes.alive-at-exit")
    pytester.runpytest("--callproof-runtime=2026.2", "--junitxml=j.xml").assert_outcomes(passed=1)
    assert re.search(r"sites.py:\d+ in Solver.step: `device", Path("j.xml").read_text())


def test_a_source_line_is_shown_only_as_it_was(callproof, recorded, tmp_path, monkeypatch):
    script = Path(shutil.copy(SCRIPT, tmp_path))
    trace = recorded([sys.executable, script], anonymous=True).trace
    assert "# first overrun" not in callproof("check", trace, *BOUNDS, status=1)
    monkeypatch.chdir(tmp_path)
    assert "# first overrun" in callproof("check", trace, *BOUNDS, status=1)
    script.write_text("\n" + script.read_text())
    text = callproof("check", trace, *BOUNDS, status=1)
    assert (line_of("first overrun") in places(text), "def warm_up" in text) == (True, False)


@pytest.mark.parametrize("damage", [b"", b"[[[1]]]", b'[[["f","a",1,"",0,7,0]]]', b"[" * 9999])
def test_a_damaged_table_leaves_the_calls(sites, monkeypatch, damage):
    trace = Trace.open(sites.path)
    tables = trace._contents.side_tables
    get = tables.get
    monkeypatch.setattr(tables, "get", lambda *it: damage if "places" in it else get(*it))
    assert {call.backtrace for call in trace} == {()}


def test_a_dpnp_finding_names_the_scripts_line(callproof, recorded, dpnp_python, tmp_path):
    script = tmp_path / "sites.py"
    script.write_text("import dpnp\na = dpnp.zeros(4)\ndpnp.asnumpy(a)\n")
    (file := tmp_path / "a.yaml").write_text("expect: [{never: urEnqueueUSMMemcpy}]")
    text = callproof("check", recorded([dpnp_python, script]).trace, file, status=1)
    assert places(text) == [3]
    assert "| dpnp.asnumpy(a)" in text
