"""`callproof show --summary` on a folder of traces."""

import json
import shutil
import sys

import pytest

FILL = "zeCommandListAppendMemoryFill"


def totals(job, path, *filters):
    assert job.callproof("show", path, "--summary", "--json", *filters) == 0
    return {it["name"]: it for it in map(json.loads, job.out.splitlines())}


def row(job, name):
    [line] = (it for it in job.out.splitlines() if f"  {name}  " in f"{it}  ")
    return line


def test_the_figures_are_those_of_all_ranks_together(job):
    job.record(1, "dies", 2, "_exit")
    each = [totals(job, job.path(number)) for number in range(4)]
    together = totals(job, job.folder)
    assert together.keys() == set().union(*each)
    for name, total in together.items():
        own = [it[name] for it in each if name in it]
        for key in ("calls", "failed", "unfinished", "total_ns", "self_ns"):
            assert total[key] == sum(it[key] for it in own)
        assert total["max_ns"] == max(it["max_ns"] for it in own)
        assert total["ranks"] == [number for number in range(4) if name in each[number]]
    assert totals(job, job.folder, "--failed").keys() == {FILL, "zeGraphDestroyExt"}


def test_the_odd_rank_is_named_beside_each_function(job):
    job.record(1, "dies", 2, "_exit")
    odd = f"rank 1 on {job.host}"
    assert job.callproof("show", job.folder, "--summary") == 0
    assert f"3 calls, not 2, in {odd}" in row(job, FILL)
    assert f"called in 1 of 4 ranks ({odd})" in row(job, "zeGraphCreateExt")
    assert f"did not return in 1 of 4 ranks ({odd})" in row(job, "zeGraphDestroyExt")
    assert row(job, "zeContextCreate").endswith("zeContextCreate")
    assert "exit status 7" in job.out


def test_a_rank_that_is_slow_is_named(job, recorded):
    script = """if True:
        import os, threading
        from callproof.api.kit import ZeDevice, ze
        device = ZeDevice()
        _, [event] = device.events(1)
        if os.environ["PMI_RANK"] == "2":
            threading.Timer(1, ze.zeEventHostSignal, [event]).start()
        else:
            ze.zeEventHostSignal(event)
        ze.zeEventHostSynchronize(event, device.FOREVER)
    """
    job.path(3).unlink()
    for number in range(3):
        launcher = {"PMI_RANK": str(number), "PMI_SIZE": "3"}
        run = recorded([sys.executable, "-c", script], env=launcher).run
        shutil.copy(run.trace_path, job.path(number))
    [remark] = totals(job, job.folder)["zeEventHostSynchronize"]["remarks"]
    assert remark.endswith(f"in rank 2 on {job.host}")


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_summary_that_lacks_a_rank_says_so_and_fails(job, form):
    job.path(3).unlink()
    job.path(0).write_text("")
    assert job.callproof("show", job.folder, "--summary", *form) == 2
    assert FILL in job.out
    assert "there is no trace of rank 3" in job.err
    assert f"{job.path(0)} is not a readable" in job.err


def test_a_mistake_in_a_filter_is_told_once(job):
    assert job.callproof("show", job.folder, "--summary", "--region", "absent") == 2
    assert (job.out, job.err.count("has no region")) == ("", 1)


def test_only_a_summary_takes_a_folder(job):
    assert job.callproof("show", job.folder) == 2
    assert "--summary" in job.err
