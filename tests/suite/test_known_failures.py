"""`known_failure` excuses the failure that it names, and never a check of nothing."""

from pathlib import Path

import pytest

import callproof

FILL = Path(__file__).parent / "programs/fill.py"
KNOWN, FAILED = "known_failure", "failed"
CREATED = {"call": "urQueueCreate", "args": {"phQueue": "$queue"}}
ON_IT = {"args": {"hQueue": "$queue"}}
EXITS = {"run": ["sh", "-c", "python fill.py; echo wrong sum >&2; exit 3"]}


def mark(finding=None, message=None):
    keys = {"reason": "a defect", "finding": finding, "message": message}
    return {key: value for key, value in keys.items() if value}


@pytest.fixture(scope="module")
def trace(recorded):
    return recorded(FILL, env={"FLUSHES": "5"}).run.trace_path


def status(trace, expectation):
    [verdict] = callproof.check(trace, expectation).checks
    return verdict.status


@pytest.mark.parametrize(
    ("entry", "known", "expected"),
    [
        ({"never": "urQueueFlush"}, mark(), KNOWN),
        ({"never": "urQueueFlush"}, mark("never", "^urQueueFlush"), KNOWN),
        ({"never": "urQueueFlush"}, mark("count"), FAILED),
        ({"never": "urQueueFlush"}, mark("never", "urQueueFinish"), FAILED),
        ({"never": "urQueueFlush"}, mark(["never", "count"]), FAILED),
        ({"between": ["urQueueFinish", "urQueueFlush"], "never": "zeInit"}, mark("between"), KNOWN),
        ({"every": {"of": "urQueueFlush", "is": {"result": "error"}}}, mark("every"), KNOWN),
        # Nothing was checked.
        ({"region": "misspelt", "never": "urQueueFlush"}, mark(), FAILED),
        ({"every": {"of": "urEventWait", "is": {"result": "error"}}}, mark(), FAILED),
        # Another failure lies behind the known one: in a later stretch, or in the same.
        (
            {"inside": {"call": ["urQueueFlush", "urQueueFinish"]}, "sequence": "zeInit"},
            mark(message="inside urQueueFlush"),
            FAILED,
        ),
        ({"never": ["urQueueFlush", "urQueueFinish"]}, mark(message="urQueueFlush"), FAILED),
        ({"sequence": "urEventWait", "never": "urQueueFlush"}, mark("sequence"), FAILED),
        ({"sequence": "urEventWait", "never": "urQueueFlush"}, mark(["sequence", "never"]), KNOWN),
        (
            {"never": "urQueueFlush", "expect": {"region": "misspelt", "never": "zeInit"}},
            mark("never"),
            FAILED,
        ),
        # Without the sequence, $queue would stand for any queue.
        (
            {"sequence": ["urQueueFinish", CREATED], "never": {"call": "urQueueFlush"} | ON_IT},
            mark("sequence"),
            KNOWN,
        ),
    ],
    ids=str,
)
def test_an_entry(trace, entry, known, expected):
    assert status(trace, [entry | {"known_failure": known}]) == expected


def test_an_entry_whose_rest_cannot_be_decided(recorded):
    trace = recorded(FILL, skip=("urEventWait",)).run.trace_path
    entry = {"never": ["urQueueFinish", "urEventWait"], "known_failure": mark("never")}
    assert status(trace, entry) == "undecided"


def test_a_rule_that_is_named_excuses_no_other():
    trace = Path(__file__).parents[2] / "traces/known_bad/double_submit.cptrace"
    closed, resubmitted = "command-lists.double-close", "command-lists.resubmitted-while-running"

    def check(known, rule="all"):
        return callproof.check(
            trace, {"rules": [{"rule": rule, "known_failure": known}]}, errors=closed
        )

    assert check(mark())
    assert check(mark("command-lists"))
    assert check([mark(closed), mark(resubmitted)], "command-lists")
    assert not check(mark("lifetimes.leak"))
    assert not check(mark([closed, resubmitted], "no such text"))
    errors = [it.check for it in check(mark(closed)).findings if it.severity == "error"]
    assert errors == [resubmitted]
    assert "`memory.race` passes" in repr(check(mark([closed, resubmitted, "memory.race"])))


@pytest.mark.parametrize(
    "document",
    [
        {"rules": [{"rule": "lifetimes", "known_failure": mark("memory.race")}]},
        {"rules": "all", "known_failure": mark("never")},
        {"never": "zeInit", "known_failure": mark("lifetimes.leak")},
    ],
)
def test_a_finding_that_the_check_cannot_have_is_refused(trace, document):
    with pytest.raises(callproof.CallproofError, match="finding"):
        callproof.check(trace, document)


@pytest.mark.parametrize("command", [["true"], ["false"], ["python", "missing.py"]], ids=str)
def test_a_run_without_calls_has_no_excuse(project, command):
    entry = {"sequence": "urEnqueueUSMFill", "known_failure": mark()}
    project.write(workload={"run": command}, known_failure=mark(), expect=entry, rules="events")
    assert KNOWN not in project.run().values()
    assert project.status == 1


def test_a_workload_without_a_named_finding_takes_only_proven_failures_along(project):
    entries = [
        {"name": "follows", "sequence": "urEventWait"},
        {"name": "misspelt", "region": "misspelt", "never": "urEventWait"},
        {"name": "unknown", "never": "urEnqueueKernelLaunch"},
        {"name": "another", "never": "urQueueFinish", "known_failure": mark("count")},
    ]
    project.write(workload=EXITS, known_failure=mark(), expect=entries, baseline="absent.cptrace")
    assert project.run() == {
        "workload": KNOWN,
        "follows": KNOWN,
        "misspelt": FAILED,
        "unknown": "undecided",
        "another": FAILED,
        "baseline": FAILED,
    }


def test_a_workload_fails_in_the_named_way_only(project):
    project.write(
        workload=EXITS | {"stdout": "$printed"},
        matrix={
            "row": [
                {"name": "that", "text": "wrong sum", "printed": "42"},
                {"name": "other text", "text": "SIGSEGV", "printed": "42"},
                {"name": "stdout too", "text": "wrong sum", "printed": "41"},
            ]
        },
        known_failure=mark("exit", "$text"),
        expect={"name": "own", "sequence": "urEventWait"},
    )
    statuses = project.run()
    rows = ("that", "other text", "stdout too")
    assert [statuses[f"workload[{row}]"] for row in rows] == [KNOWN, FAILED, FAILED]
    assert statuses["own[that]"] == FAILED
