import json
import sys
from pathlib import Path

import pytest

from callproof.suite import bundled_suite, load_files

V1, V2 = "level_zero_v1", "level_zero_v2"
FILL = {"run": ["python", "fill.py"]}


def fills(name, **keys):
    return {"name": name, "sequence": ["urEnqueueUSMFill"], **keys}


def never_fills(name, **keys):
    return {"name": name, "never": "urEnqueueUSMFill", **keys}


def test_each_variant_runs_once_and_a_pass_leaves_no_trace(project):
    project.write(
        workload=FILL | {"stdout": "result 42"},
        matrix={"adapter": [V1, V2]},
        expect=[fills("one"), fills("two")],
    )
    assert project.run() == {f"{n}[{a}]": "passed" for a in (V1, V2) for n in ("one", "two")}
    assert (project.status, project.starts()) == (0, 2)
    assert [stack["adapter"] for stack in project.report["stacks"]] == [V1, V2]
    assert not list(project.folder.glob("kept/*"))


def test_a_failure_is_explained_and_its_trace_is_kept(project):
    project.write(expect=[never_fills("no fill")])
    status = project.callproof("run", ".", "--runtime=2026.2", "--keep=kept", "--html=r.html")
    [trace] = project.folder.glob("kept/*")
    assert status == 1
    for text in ("FAILED no fill", "a.expect.yaml:", f"trace: {trace}", "runtime 2026.2"):
        assert text in project.out
    assert "no fill" in (project.folder / "r.html").read_text()
    assert project.callproof("check", trace, "a.expect.yaml") == 1
    assert (
        project.callproof(
            "check", trace, project.write("b"), "--rules", "waits,events.stale-signal"
        )
        == 0
    )
    assert project.callproof("check", trace) == 2
    assert project.callproof("check", trace, "--rules", "event") == 2
    assert "Did you mean events?" in project.err


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({"run": ["sh", "-c", "echo oops >&2; kill -SEGV $$"]}, "139 (SIGSEGV), not 0"),
        ({"run": ["true"], "exit": 3}, "status 0, not 3"),
        ({"run": ["echo", "41"], "stdout": "42"}, "stdout does not match '42'"),
        ({"run": ["echo", "42"], "stderr": "42"}, "stderr does not match '42'"),
        ({"run": ["sleep", "30"], "timeout": 0.1}, "did not end within 0.1 s"),
    ],
)
def test_a_workload_that_ends_otherwise_fails(project, workload, message):
    project.write(workload=workload)
    assert (project.run()["workload"], project.status) == ("failed", 1)
    assert message in project.report["findings"][0]["message"]


def test_a_missing_program_leaves_its_checks_undecided_and_the_others_run(project):
    project.write("a", workload={"run": ["./absent"]}, expect=[fills("first")])
    project.write("b", workload={"run": ["sh", "-c", "python fill.py"]})
    assert (project.run(), project.status) == ({"first": "undecided", "fills": "passed"}, 2)


def test_null_unsets_a_variable(project):
    project.write(workload=FILL | {"env": {"LOG": None}})
    assert (project.run(), project.starts()) == ({"fills": "passed"}, 0)


def test_every_mistake_is_told_before_any_workload_starts(project):
    project.write("a")
    project.write("b", expect=[{"name": "x", "never": "urEnqueueUSMFil"}])
    project.write("c", rules=["event"])
    assert (project.run(), project.status, project.starts()) == ({}, 2, 0)
    assert "b.expect.yaml:" in project.err
    assert "c.expect.yaml:" in project.err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"workload": None}, "has no `workload`"),
        ({"matrix": {"device": ["soft:nonesuch"]}}, "nonesuch"),
    ],
)
def test_a_file_that_cannot_run_stops_the_run_at_once(project, keys, message):
    project.write("a")
    project.write("b", **keys)
    assert (project.run(), project.status, project.starts()) == ({}, 2, 0)
    assert message in project.err


def test_an_empty_folder_is_no_pass(project):
    assert (project.run(), project.status) == ({}, 2)
    assert "holds no expectation files" in project.err


def test_linked_folders_are_followed_and_none_twice(project):
    for name in ("suite/own", "elsewhere"):
        Path(name).mkdir(parents=True)
        project.write(f"{name}/a")
    links = {"linked": "../elsewhere", "twice": "../elsewhere", "alias": "own", "own/loop": ".."}
    links |= {"self": "self", "dangling": "absent", "a.expect.yaml": "own/a.expect.yaml"}
    for name, target in links.items():
        Path("suite", name).symlink_to(target)
    found = load_files([Path("suite"), Path("elsewhere")])
    assert [str(file.path.parent) for file in found] == ["suite", "suite/linked", "suite/own"]


def test_requirements_are_decided_entry_by_entry(project):
    met = {"runtime": ">=2026.2", "adapter": V2, "device": "soft", "driver": ">=1.3"}
    met |= {"extension": "ZE_*_graph", "executes": True}
    unmet = {"runtime": "2026.1", "adapter": V1, "device": "system", "driver": "<1.3"}
    unmet |= {"extension": "ZE_nonesuch", "executes": False}
    entries = [never_fills(key, requires={key: value}) for key, value in unmet.items()]
    project.write(expect=[fills("met", requires=met), *entries])
    assert project.run() == {"met": "passed"} | dict.fromkeys(unmet, "skipped")
    assert project.status == 0


def test_a_skipped_file_does_not_run_and_is_no_pass(project):
    project.write(requires={"runtime": "<2026.2"})
    assert (project.run(), project.status, project.starts()) == ({"fills": "skipped"}, 2, 0)
    assert project.report["checks"][0]["reason"].startswith("needs runtime <2026.2, not 2026.2")
    assert (project.run("--fail-on-skip"), project.status) == ({"fills": "failed"}, 1)


def test_a_workload_may_find_for_itself_that_it_cannot_run(project):
    project.write(workload={"run": ["sh", "-c", "echo needs two tiles >&2; exit 77"]})
    assert (project.run(), project.status) == ({"fills": "skipped"}, 2)
    assert project.report["checks"][0]["reason"] == "needs two tiles"


def test_a_workload_that_dies_before_it_tells_its_extensions_is_not_skipped(project):
    project.write(workload={"run": ["false"]}, requires={"extension": "ZE_*_graph"})
    assert project.run() == {"workload": "failed", "fills": "undecided"}


def test_known_failures_must_fail_and_only_where_they_are_known(project):
    def known(runtime):
        return {"when": {"runtime": runtime}, "reason": "a defect"}

    project.write(
        expect=[
            never_fills("known", known_failure=known("2026.2")),
            never_fills("elsewhere", known_failure=known("2026.0")),
            fills("mended", known_failure=known("2026.2")),
        ]
    )
    assert project.run() == {"known": "known_failure", "elsewhere": "failed", "mended": "failed"}


def test_options_narrow_the_matrix(project):
    project.write("a", matrix={"adapter": [V1, V2]})
    project.write("b", matrix={"adapter": [V2]}, expect=[fills("other")])
    assert project.run("--adapter", V1) == {f"fills[{V1}]": "passed", f"other[{V2}]": "skipped"}


def test_a_suppression_silences_only_what_it_matches(project, monkeypatch):
    monkeypatch.setenv("LEAK", "1")
    project.write(expect=None, rules=["lifetimes"])
    project.run()
    leak = project.report["findings"][0]

    def findings(call):
        suppress = [{"rule": leak["check"], "where": call, "reason": "on purpose"}]
        project.write(expect=None, rules=["lifetimes"], suppress=suppress)
        project.run()
        return [finding["message"] for finding in project.report["findings"]]

    assert leak["message"] in findings("urKernelCreate")
    assert project.report["suppressed"] == 0
    assert leak["message"] not in findings("urQueueCreate")
    assert project.report["suppressed"] == project.report["checks"][0]["suppressed"] == 1


def test_reports_show_what_was_suppressed_and_what_matches_nothing(project, monkeypatch):
    monkeypatch.setenv("LEAK", "1")
    dead = {"call": "urQueueCreate", "inside": "zeInit"}
    suppress = [{"rule": "lifetimes", "where": it, "reason": "x"} for it in ("urQueueCreate", dead)]
    path = project.write(expect={"never": ["urQueueFlush", dead]}, rules="all", suppress=suppress)
    project.callproof(
        "record", "--runtime=2026.2", "--device=soft", "-o", "t", "--", sys.executable, "fill.py"
    )

    project.callproof("check", "t", path, "--json")
    findings = json.loads(project.out)["findings"]
    of_entry, of_suppression = (it["source"] for it in findings if it["source"])
    project.callproof("check", "t", path, "--html=r.html")
    assert f"{of_entry}: warning: UR is never called inside Level Zero" in project.out
    assert of_suppression in project.out
    assert "lifetimes (1 finding suppressed)" in project.out
    assert project.out.endswith(", 1 finding suppressed\n")
    page = (project.folder / "r.html").read_text()
    assert "UR is never called inside Level Zero" in page
    assert page.count("1 finding suppressed") >= 2

    known = {"never": ["urQueueCreate", dead], "known_failure": {"reason": "x"}}
    assert project.callproof("check", "t", project.write(expect=known)) == 0
    assert "warning: UR is never called" in project.out


def test_a_trace_of_another_adapter_never_passes_as_the_requested_one(project):
    project.write(workload={"run": ["env", "SYCL_UR_USE_LEVEL_ZERO_V2=0", "python", "fill.py"]})
    assert (project.run("--adapter", V2), project.status) == ({"fills": "undecided"}, 2)
    assert f"ran on {V1}" in project.report["checks"][0]["reason"]


def test_mutation_finds_the_entry_that_nothing_breaks(project):
    idle = {"name": "idle", "inside": "urQueueFlush", "optional": True, "never": "zeInit"}
    project.write(expect=[fills("real"), idle])
    assert project.run("--mutate") == {"real": "passed", "idle": "failed"}


def test_several_releases_give_a_table(project):
    project.write(expect=[fills("new", requires={"runtime": ">=2026.2"})])
    assert project.callproof("run", ".", "--runtime=2026.0", "--runtime=2026.2") == 0
    rows = [line.replace("|", " ").split() for line in project.out.splitlines()]
    assert ["check", "2026.0", "2026.2"] in rows
    assert ["new", "skipped", "passed"] in rows


def test_the_bundled_suite_is_found():
    assert len(load_files([bundled_suite()])) > 5


def test_suffixes_in_capitals_are_found(project):
    (project.folder / "sub").mkdir()
    (project.folder / "sub/TWO.YAML").write_text("devices: 2")
    path = project.write(
        workload={"run": ["python", "../fill.py"]}, matrix={"device": "soft:TWO.YAML"}
    )
    path.rename(project.folder / "sub/A.EXPECT.YAML")
    assert project.run() == {"fills[soft:TWO.YAML]": "passed"}
