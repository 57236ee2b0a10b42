"""A build of UR that is no known release: nothing is guessed, and its header makes up for that."""

import shutil
from pathlib import Path

import pytest

import callproof
from callproof.stack import Runtimes

PROGRAM = Path(__file__).parent / "programs/refused_query.c"
REFUSED = {"call": "urPlatformGetInfo", "result": "UR_RESULT_ERROR_INVALID_VALUE"}
ONE_PLATFORM = {"call": "urPlatformGet", "args": {"NumEntries": 1}}


@pytest.fixture(scope="module")
def header():
    return Runtimes().add("2026.2") / "include/ur_api.h"


@pytest.fixture(scope="module")
def workload(compiled, header, tmp_path_factory):
    """Intel's library, away from the header by which callproof would know it."""
    library = tmp_path_factory.mktemp("own") / "libur_loader.so.0"
    shutil.copy(header.parents[1] / "lib" / library.name, library)
    return {"run": [str(compiled(PROGRAM, "-lur_loader"))], "env": {"LD_PRELOAD": str(library)}}


@pytest.fixture(scope="module")
def traces(workload, header):
    stack = {"runtime": "2026.2", "device": "soft", "adapter": "level_zero_v2"}
    return [
        callproof.record(workload["run"], env=workload["env"], ur_header=it, **stack)
        for it in (None, header)
    ]


@pytest.mark.parametrize(
    ("entry", "without_header", "with_header"),
    [
        ({"never": "urQueueFlush"}, "passed", "passed"),
        ({"inside": "+queries", "never": "zeDriverGet"}, "failed", "failed"),
        ({"never": ONE_PLATFORM}, "undecided", "failed"),
        ({"never": REFUSED}, "undecided", "failed"),
        ({"sequence": [REFUSED]}, "undecided", "passed"),
        ({"never": "urEnqueueKernelLaunch"}, "undecided", "undecided"),
    ],
    ids=str,
)
def test_verdicts(traces, entry, without_header, with_header):
    statuses = [callproof.check(trace, entry).checks[0].status for trace in traces]
    assert statuses == [without_header, with_header]


def test_a_role_covers_calls_without_a_model(traces):
    unknown, known = ([it.name for it in t.calls("+queries") if it.api == "ur"] for t in traces)
    assert unknown == known == ["urAdapterGet", "urPlatformGet"]


def test_run_takes_the_header(project, workload, header):
    project.write(workload=workload, expect=[{"name": "one", "sequence": [ONE_PLATFORM]}])
    assert project.run("--adapter", "level_zero_v2") == {"one": "undecided"}
    assert project.run("--adapter", "level_zero_v2", "--ur-header", header) == {"one": "passed"}
