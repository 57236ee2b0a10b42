"""Launches too large to run here, other forms of a module, and damaged ones."""

import random
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from callproof.spirv import QUICK, NdRange, Program, Runs

ROOT = Path(__file__).parents[2]
SHAPES = ROOT / "tests/spirv/kernels/shapes.spv"
OUT, IN = 0xFF00_0000_0000_0000, 0x7000_0000_0000


def footprint(program, name, size, n=0, group=256):
    arguments = struct.pack("Q", OUT), struct.pack("Q", IN), struct.pack("i", n)
    nd_range = NdRange((size, 1, 1), group and (group, 1, 1))
    return program.kernel(name).footprint(dict(enumerate(arguments)), nd_range, QUICK)


def written(*launch, **options):
    (reach,) = (it for it in footprint(*launch, **options).reaches if it.use.writes)
    return reach


@pytest.fixture(scope="module")
def shapes():
    return Program([(SHAPES.read_bytes(), {})])


@pytest.mark.parametrize(
    ("name", "size", "n", "first", "end"),
    [
        ("guarded", 1 << 30, 1_000_000_007, 0, 1_000_000_007),
        ("interior", 1 << 30, 1_000_000_007, 1, 1_000_000_006),
        ("grid_stride", 1024, 200_000_001, 0, 1_800_000_009),
        ("sub_groups", 1 << 28, 0, 0, 1 << 29),
        ("blocks", 1 << 28, 0, 0, 1 << 29),
    ],
)
def test_a_huge_launch_is_exact_after_a_quick_look(shapes, name, size, n, first, end):
    reach = written(shapes, name, size, n)
    assert reach.exact
    assert (len(reach.must), reach.must.start, reach.must.end) == (
        1,
        OUT + 4 * first,
        OUT + 4 * end,
    )


def test_too_many_runs_are_bounded_from_both_sides(shapes):
    reach = written(shapes, "strided", 1 << 28)
    assert not reach.exact
    assert (reach.must.start, reach.must.end) == (reach.may.start, reach.may.end)
    assert reach.must.size < 4 << 28 < reach.may.size


def test_when_the_effort_runs_out_the_ends_have_been_run(shapes):
    found = footprint(shapes, "butterfly", 1 << 28)
    (reach,) = found.reaches
    assert (found.final, reach.anywhere) == (False, True)
    assert (reach.must.start, reach.must.end) == (OUT + 16, OUT + (4 << 28))


def test_only_global_ids_are_known_if_the_driver_chooses_the_groups(shapes):
    assert written(shapes, "plain", 1000, group=None).exact
    assert written(shapes, "leaders", 1000, group=None).anywhere


def test_a_branch_on_data_keeps_the_bounds(shapes):
    reach = written(shapes, "masked", 1024)
    assert (reach.certain, reach.anywhere, reach.must.size, reach.may.size) == (
        False,
        False,
        0,
        4096,
    )


def test_a_function_of_another_module_is_followed():
    user, library = (
        ((ROOT / f"tests/spirv/kernels/{it}.spv").read_bytes(), {}) for it in ("user", "library")
    )
    assert written(Program([user, library]), "fill", 256).must.size == 1024
    alone = written(Program([user]), "fill", 256)
    assert (alone.must.size, alone.anywhere) == (0, True)
    assert Program([library]).kernel("fill") is None


@pytest.mark.parametrize("kind", ["tgllp,dg1", "tgllp", "tgllp --format zebin"])
def test_the_spirv_inside_intels_binaries_is_used(needs, tmp_path, kind):
    needs("intel-opencl-icd")
    module = ROOT / "tests/rules/kernels/memory.spv"
    ocloc = [
        "ocloc",
        "-q",
        "-spirv_input",
        "-file",
        module,
        "-output_no_suffix",
        "-output",
        "native",
    ]
    subprocess.run([*ocloc, "-device", *kind.split()], cwd=tmp_path, check=True)
    program = Program([((tmp_path / "native").read_bytes(), None)])
    assert written(program, "produce", 256).must.size == 1024


def test_a_damaged_module_is_not_known_or_gives_some_footprint():
    chance, words = random.Random(1), np.frombuffer(SHAPES.read_bytes(), np.uint32)
    names, outcomes = list(Program([(words.tobytes(), {})])._modules[0].entry_points), set()
    for _ in range(150):
        damaged = words[: chance.choice([len(words)] * 9 + [chance.randrange(len(words))])].copy()
        for at in chance.choices(range(len(damaged)), k=chance.choice([1, 3, 20])):
            nearby = int(damaged[at]) + chance.randrange(-3, 4)
            damaged[at] = chance.choice([nearby, nearby, 0, -1, chance.getrandbits(32)]) % (1 << 32)
        program = Program([(chance.choice([b""] * 19 + [b"\x7fELF"]) + damaged.tobytes(), {})])
        for name in chance.sample(names, 3):
            outcomes.add(bool(program.kernel(name) and footprint(program, name, 256, 9)))
    assert outcomes == {False, True}


def test_runs_behave_as_sets_of_bytes():
    def random_runs():
        starts = np.array(chance.sample(range(60), chance.randrange(6)), np.int64)
        stops = starts + [chance.randrange(1, 9) for _ in starts] if len(starts) else starts
        return Runs.of(starts, stops), members(Runs(starts, stops))

    def members(runs):
        return {it for pair in zip(runs.starts, runs.stops, strict=True) for it in range(*pair)}

    chance = random.Random(1)
    for _ in range(300):
        (one, mine), (other, theirs) = random_runs(), random_runs()
        assert one.size == len(mine)
        assert members(one & other) == mine & theirs
        assert members(one - other) == mine - theirs
        assert members(Runs.union([one, other])) == mine | theirs
