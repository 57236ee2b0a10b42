"""`--schedule`, on the command line, in a matrix, in Python and in pytest."""

import json
from pathlib import Path

import pytest

import callproof
from callproof.stack import cache_folder

STACK = ("--runtime", "2026.2", "--device", "soft")
VARIABLE = "CALLPROOF_DEVICE_SCHEDULE"
FILLS = [{"name": "fills", "sequence": ["zeCommandListAppendMemoryFill"]}]


@pytest.fixture(scope="module")
def race(compiled):
    return str(compiled(Path(__file__).parent / "programs/race.c", "-lze_loader"))


def steering(path):
    return callproof.Trace.open(path)._stored.info.environment


def test_the_option_overrules_the_environment_and_gives_the_seed(race):
    options = {"runtime": "2026.2", "device": "soft", "env": {VARIABLE: "eager"}}
    assert callproof.record([race, "racy"], schedule="reverse", **options).stdout == "copied 0\n"
    seeded = callproof.record([race, "racy"], schedule="random:12", **options)
    assert steering(seeded.path).items() >= {(VARIABLE, "random"), ("CALLPROOF_DEVICE_SEED", "12")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([*STACK, "--schedule", "random:x"], "there is no schedule 'random:x'"),
        (["--device", "system", "--schedule", "lazy"], "the device is system"),
        ([*STACK, "--adapter", "opencl", "--schedule", "all"], "opencl adapter"),
    ],
)
def test_a_schedule_that_cannot_apply_is_refused(project, options, cause):
    assert project.callproof("record", "-o", "t.cptrace", *options, "--", "true") == 2
    assert cause in project.err


def test_record_keeps_the_trace_of_the_schedule_to_blame(project, race):
    command = ("record", *STACK, "--schedule", "all", "-o", "out/t.cptrace", "--", race)
    assert project.callproof(*command, "racy", "status") == 1
    assert "under reverse the workload exits with 3; under eager it exits with 0" in project.err
    assert "--schedule reverse" in project.err
    assert project.out == "copied 0\n"
    assert steering("out/t.cptrace")[VARIABLE] == "reverse"
    assert [it.name for it in Path("out").iterdir()] == ["t.cptrace"]


def test_a_command_that_submits_nothing_does_not_pass(project):
    assert project.callproof("record", *STACK, "--schedule=all", "-o", "t", "--", "true") == 2
    assert "no work" in project.err


def test_run_blames_a_line_that_differs_and_not_one_that_always_does(cli, race, tmp_path):
    (given := tmp_path / "input").write_text("42")
    options = (*STACK, "--schedule", "all", "--rules", "lifetimes", "--json", "--keep", tmp_path)
    with given.open() as stdin:
        done = cli("run", *options, "--", race, "racy", "noise", stdin=stdin)
    assert done.returncode == 1, done.stderr
    [failed] = (it for it in json.loads(done.stdout)["checks"] if it["status"] != "passed")
    assert failed["name"] == "schedules"
    assert "line 2: 'copied 42' -> 'copied 0'" in done.stdout
    assert "line 1" not in done.stdout
    [kept] = tmp_path.glob("*.cptrace")
    assert steering(kept)[VARIABLE] == "reverse"


def test_a_correct_workload_passes_whatever_it_prints_of_times_and_addresses(project, race):
    project.write(workload={"run": [race, "ordered", "noise"]}, expect=FILLS)
    assert project.run("--schedule", "all") == {"fills": "passed", "schedules": "passed"}
    assert project.report["findings"] == []


def test_a_known_failure_needs_to_show_under_one_schedule_only(project, race):
    workload, mark = {"run": [race, "racy", "status"]}, {"reason": "a race", "finding": "exit"}
    project.write(workload=workload, expect=FILLS, known_failure=mark)
    statuses = project.run("--schedule", "all")
    assert statuses == {"workload": "known_failure", "fills": "passed", "schedules": "passed"}
    project.write(workload={"run": [race, "ordered"]}, expect=FILLS, known_failure=mark)
    assert project.run("--schedule", "all")["workload"] == "failed"


def test_the_axis_chooses_and_the_option_picks_among_its_rows(project, race):
    matrix = {"schedule": ["eager", "reverse"]}
    project.write(workload={"run": [race, "racy", "status"]}, expect=FILLS, matrix=matrix)
    assert project.run()["workload[schedule=reverse]"] == "failed"
    assert project.run("--schedule", "eager") == {"fills[schedule=eager]": "passed"}
    assert set(project.run("--schedule", "lazy").values()) == {"skipped"}


def test_an_axis_of_that_name_may_still_be_a_variable(project, race):
    matrix, workload = {"schedule": ["static"]}, {"run": [race, "ordered"]}
    project.write(workload=workload, expect=FILLS, matrix=matrix)
    assert project.run() == {}
    assert "there is no schedule 'static'" in project.err
    workload["env"] = {"OMP_SCHEDULE": "$schedule"}
    project.write(workload=workload, expect=FILLS, matrix=matrix)
    assert project.run() == {"fills[schedule=static]": "passed"}


def test_python_s_check_has_the_comparison(race):
    trace = callproof.record([race, "racy"], runtime="2026.2", device="soft", schedule="all")
    assert [it.check for it in callproof.check(trace).findings] == ["schedules"]
    assert not callproof.check(trace, rules="lifetimes")


@pytest.mark.extended
def test_pytest_fails_a_file_and_the_fixture(request, monkeypatch, race):
    monkeypatch.setenv("CALLPROOF_CACHE", str(cache_folder()))
    pytester = request.getfixturevalue("pytester")
    document = {"workload": {"run": [race, "racy"]}, "expect": FILLS}
    (pytester.path / "race.expect.yaml").write_text(json.dumps(document))
    pytester.makepyfile(f"def test_race(callproof): callproof.record({[race, 'racy']})")
    options = (f"--callproof-{it}" for it in ("runtime=2026.2", "device=soft", "schedule=all"))
    result = pytester.runpytest_subprocess(*options)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*Repeat it with `--schedule reverse`*"])
