"""`callproof check` on a folder of traces."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import callproof
from callproof.parallel import in_parallel
from callproof.ranks.numbering import listed_ranks
from callproof.recorder.launchers import rank_in


def test_a_whole_job_passes_whatever_else_is_in_its_folder(job):
    (job.folder / "manifest.json").write_text("{}")
    (job.folder / "._app-9.cptrace").write_text("another system's notes on a file")
    shutil.copy(job.path(0), job.path(0, ".unfinished"))
    job.path(3).rename(job.path(3).with_suffix(".trace"))
    assert job.check() == 0
    assert "PASSED fills in 4 of 4 ranks" in job.out


def test_the_one_rank_that_fails_is_named_and_shown(job):
    job.record(2, "marks", 3)
    assert job.check() == 1
    assert f"FAILED fills in 1 of 4 ranks (rank 2 on {job.host})" in job.out
    assert "^ 3 of 3" in job.out
    assert str(job.path(2)) in job.out


def test_like_findings_fold_and_the_one_rank_without_is_named(job, tmp_path):
    job.record(1, "dies", 2, "_exit")  # its calls have other ids
    job.record(2, "marks", 0)
    share = f"in 3 of 4 ranks (all but rank 2 on {job.host})"
    assert job.check("--html", tmp_path / "r.html", never=job.fills) == 1
    for text in (job.out, (tmp_path / "r.html").read_text()):
        assert text.count("must never come here") == 1
        assert f"{share}, as in {job.path(0)}" in text
        assert "forbidden" in text
        assert f"(rank 1 on {job.host}): the workload did not succeed: exit status 7" in text

    assert job.check("--json", never=job.fills) == 1
    [check], [finding] = job.json["checks"], job.json["findings"]
    assert (check["status"], check["ranks"], check["share"]) == ("failed", [0, 1, 3], share)
    assert finding["traces"] == [str(job.path(it)) for it in (0, 1, 3)]
    assert [(it["rank"], it["status"]) for it in job.json["traces"]][:2] == [(0, 0), (1, 7)]


def test_a_rank_with_other_figures_than_most_stands_apart_and_first(job):
    job.record(2, "marks", 3)
    assert job.check("--json", count={"of": job.fills, "is": 9}) == 1
    found = [(it["message"][:7], it["ranks"]) for it in job.json["findings"]]
    assert found == [("3 calls", [2]), ("2 calls", [0, 1, 3])]


def test_rules_give_what_they_give_for_each_trace_alone(job):
    job.record(1, "dies", 2, "_exit")
    alone = [callproof.check(job.path(it), rules="all") for it in range(4)]
    folded = callproof.check(job.folder, rules="all")
    expected = {(it.check, rank) for rank in range(4) for it in alone[rank].findings}
    assert expected
    assert {(it.check, rank) for it in folded.findings for rank in it.share.ranks} == expected
    assert len(folded.findings) < sum(len(it.findings) for it in alone)
    assert "of 4 ranks" in repr(folded)


def test_a_rank_that_is_undecided_leaves_the_folder_so(job):
    job.path(1).write_bytes(job.path(1).read_bytes()[:-20])
    assert job.check() == 2
    assert f"UNDECIDED fills in 1 of 4 ranks (rank 1 on {job.host})" in job.out


def test_a_rank_on_another_stack_is_named(job, recorded, stress):
    run = recorded([stress, "marks", 2], device="soft:bmg", env={"PMI_RANK": "3", "PMI_SIZE": "4"})
    shutil.copy(run.run.trace_path, job.path(3))
    assert job.check("--json") == 0
    assert len(job.json["stacks"]) == 2
    [warning] = job.json["warnings"]
    assert f"(rank 3 on {job.host}): ran on device soft:bmg" in warning


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path: None, "there is no trace of rank 3"),
        (lambda path: path.write_text(""), "is not a readable callproof trace"),
        (lambda path: path.symlink_to("nowhere"), "No such file"),
        (os.mkfifo, "is not a regular file"),
        (lambda path: path.with_suffix(".cptrace.spool").mkdir(), "has not finished"),
    ],
    ids=["missing", "empty", "dangling", "pipe", "spool"],
)
def test_a_folder_without_its_last_rank_cannot_pass(job, spoil, reason):
    job.path(3).unlink()
    spoil(job.path(3))
    assert job.check() == 2
    assert "PASSED fills in 3 of 4 ranks (all but rank 3)" in job.out
    assert "UNDECIDED complete folder" in job.out
    assert reason in job.out
    assert not callproof.check(job.folder, {"never": "zeEventCreate"})


def test_a_trace_that_was_set_aside_does_not_stand_in_for_the_new_one(job):
    job.path(0).rename(job.path(0, ".superseded"))
    assert job.check() == 2
    assert f"cannot read the trace {job.path(0)}:" in job.out


def test_a_trace_of_an_earlier_job_does_not_stand_in_either(job):
    job.record(1, PMI_JOBID="earlier")
    assert job.check() == 2
    assert "no trace of rank 1 in one of the runs" in job.out


def test_two_whole_runs_pass_and_a_leftover_of_one_does_not(job):
    for number in range(4):
        shutil.copy(job.path(number), job.folder / f"other-{number}.cptrace")
    assert job.check() == 0
    assert "in 8 of 8 traces" in job.out
    job.path(2).unlink()
    assert job.check() == 2


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        ("app-0 app-1 app-3 app-4", "rank 2"),
        ("app-HOST-1 app-HOST-2", "rank 0"),
        ("rank0 rank9", "ranks 1-8"),
        ("run-1 run-2", None),
        ("app-HOST-4711 app-HOST-4790", None),
        ("app.node1 app.node3", None),
    ],
)
def test_traces_that_do_not_know_their_rank_go_by_their_names(job, rank, names, missing):
    for number in range(4):
        job.path(number).unlink()
    for name in names.replace("HOST", job.host).split():
        shutil.copy(rank(None), job.folder / f"{name}.cptrace")
    assert job.check() == (2 if missing else 0)
    assert not missing or f"there is no trace of {missing}," in job.out


def test_a_folder_without_a_readable_trace_is_an_error(job):
    for number in range(4):
        job.path(number).write_text("")
    assert job.check("--json") == 2
    assert not job.json["passed"]
    for number in range(4):
        job.path(number).unlink()
    assert job.check() == 2
    assert "holds no traces" in job.err


def test_a_running_rank_is_checked_and_its_spool_alone_is_one_trace(job, stress):
    words = ["record", "--runtime=2026.2", "--device=soft", "-o", job.path("%r"), "--", stress]
    with subprocess.Popen(
        [sys.executable, "-m", "callproof", *words, "hangs", "2"],
        env=os.environ | {"PMI_RANK": "1", "PMI_SIZE": "4"},
        stdout=subprocess.PIPE,
    ) as recorder:
        try:
            recorder.stdout.readline()
            assert job.check() == 2
            assert f"{job.path(1, '.spool')} is a recording that has not finished" in job.out
            assert job.check(never="zeEventCreate") == 1
            assert "FAILED fills in 1 of 4 ranks (rank 1" in job.out
            job.folder = job.path(1, ".spool").rename(job.folder / "renamed")
            assert job.check("--json", never="zeEventCreate") == 1
            assert "traces" not in job.json
        finally:
            recorder.terminate()


def test_traces_are_read_in_several_processes_at_once(tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    os.mkfifo(pipe := tmp_path / "pipe")
    ends = {"reader": pipe.read_text, "writer": lambda: pipe.write_text("met")}
    assert in_parallel(lambda end: ends[end](), list(ends), "") == ["met", 3]


def test_a_worker_that_is_killed_is_an_error(tmp_path):
    with pytest.raises(callproof.CallproofError, match="was killed"):
        in_parallel(lambda path: signal.raise_signal(signal.SIGKILL), [tmp_path], "")


def test_workers_end_with_their_parent():
    script = """if True:
        import os, signal
        from callproof.parallel import in_parallel
        in_parallel(lambda _: (os.kill(os.getppid(), signal.SIGKILL), signal.pause()), [1], "")
    """
    # The pipes close only once the worker is gone too.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGKILL


def test_the_size_of_a_job_is_its_own_launchers():
    allocation = {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}
    assert rank_in(allocation).size == 2
    assert rank_in(allocation | {"PMIX_RANK": "5", "OMPI_COMM_WORLD_SIZE": "8"}).size == 8
    assert rank_in(allocation | {"PALS_RANKID": "5"}).size is None


def test_ranks_are_listed_briefly():
    assert listed_ranks([7, 0, 1, 2]) == "ranks 0-2, 7"
    assert listed_ranks(range(0, 512, 2)).endswith("12, 14 and 248 more")
