"""dpnp through Intel's adapters, which branch on the profile and must cope with every schedule."""

import itertools
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[1] / "clients/programs/dpnp_against_numpy.py"
V1, V2 = "level_zero_v1", "level_zero_v2"
QUICK = [(V1, "soft", "lazy"), (V2, "soft", "random")]
SLOW = [
    (V1, "soft", "random"),
    (V2, "soft", "lazy"),
    (V1, "soft", "reverse"),
    (V2, "soft", "reverse"),
    (V1, "soft:legacy", "lazy"),
    *itertools.product([V1, V2], ["soft:pvc", "soft:dg2", "soft:mtl", "soft:bmg"], ["random"]),
]


@pytest.mark.parametrize(
    ("adapter", "profile", "schedule"),
    QUICK + [pytest.param(*it, marks=pytest.mark.extended) for it in SLOW],
)
def test_dpnp_is_right(run_python, dpnp_python, adapter, profile, schedule):
    run = run_python(
        PROGRAM, python=dpnp_python, adapter=adapter, profile=profile, SCHEDULE=schedule
    )
    assert run.returncode == 0, run.stderr
    assert "agrees: sort" in run.stdout
    assert "callproof device:" not in run.stderr


@pytest.mark.parametrize("adapter", [V1, V2])
def test_a_fill_takes_a_long_pattern(run_python, adapter):
    run = run_python(Path(__file__).parent / "programs/long_pattern.py", adapter=adapter)
    assert run.returncode == 0, run.stderr
