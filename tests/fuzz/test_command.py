"""`callproof fuzz` finds real defects of Intel's adapters."""

import json

import pytest

from callproof.expect.loading import load

V2 = ("--runtime", "2026.2", "--device", "soft", "--adapter", "level_zero_v2")
EARLY_FREES = ("--features", "release-memory,without-waiting", "--seed", "1", "--programs", "6")
extended = pytest.mark.extended


def fuzzed(cli, *args, status=0, **options):
    done = cli("fuzz", "--json", *args, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_a_known_defect_is_shrunk_saved_and_passed_over(cli, tmp_path):
    (tmp_path / "memory_freed_in_use_1.py").write_text("mine")
    note = "$5, $HOME and $${HOME}"
    found = fuzzed(cli, *V2, *EARLY_FREES, "--save", tmp_path, env={"UR_NOTE": note})
    [failure] = found["failures"]
    assert (found["programs"], found["undecided"]) == (6, {})
    assert failure["known"].endswith("defects/usm_free.expect.yaml")
    assert (failure["calls"], failure["shrunk"], failure["always"]) == (6, True, True)
    assert (tmp_path / "memory_freed_in_use_1.py").read_text() == "mine"
    assert load(failure["saved"]).variants()[0].workload.env["UR_NOTE"] == note

    again = cli("run", "--runtime", "2026.2", "--device", "soft", "--json", failure["saved"])
    assert again.returncode == 1
    assert "memory.freed-in-use" in again.stdout


@extended
def test_a_seed_repeats_a_run(cli):
    assert fuzzed(cli, *V2, *EARLY_FREES) == fuzzed(cli, *V2, *EARLY_FREES)


@extended
def test_opencl_needs_no_software_device(cli):
    stack = ("--runtime", "2026.2", "--adapter", "opencl")
    found = fuzzed(cli, *stack, "--features", "event", "--seed", "1", "--programs", "4")
    [leak] = [it for it in found["failures"] if it["symptom"] == "lifetimes.leak"]
    assert "opencl_handles/queue_release" in leak["known"]
    assert leak["env"] == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--features", "batch"], "Did you mean batched?"),
        (["--seed", "x"], "not a whole number"),
        (["--programs", "0"], "not a whole number from 1"),
        (["--seconds", "-1"], "not a time limit"),
        (["--save", "/dev/null/x"], "cannot save to /dev/null/x"),
    ],
)
def test_a_mistake_is_told_before_any_program_runs(capsys, arguments, message):
    from callproof.cli import main

    assert main(["fuzz", *V2, *arguments]) == 2
    assert message in capsys.readouterr().err
