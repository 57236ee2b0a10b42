"""Footprints against the bytes that kernels really write on the software device."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SHAPES = ("256/32/99", "192,3/64,1/7")
DEPEND_ON_DATA = {"masked", "scattered", "until_odd", "sub_group_leaders"}


@pytest.fixture
def compared(recorded):
    def compare(module):
        run = recorded([HERE / "programs/compare.py", module, *SHAPES], timeout=3000).run
        assert run.status == 0, run.stderr
        return {name: set(results) for name, results in json.loads(run.stdout).items()}

    return compare


def test_each_way_to_reach_memory(compared):
    results = compared(HERE / "kernels/shapes.spv")
    assert len(results) > 30
    assert results == {it: {"bounded" if it in DEPEND_ON_DATA else "exact"} for it in results}


@pytest.mark.extended
@pytest.mark.parametrize(("seed", "level"), [(0, "-O2"), (1, "-O1"), (2, "-O0")])
def test_generated_kernels(compared, needs, tmp_path, monkeypatch, seed, level):
    needs("clang-15"), needs("llvm-spirv-15")
    monkeypatch.setenv("LEVEL", level)
    source = tmp_path / "generated.cl"
    generate = [sys.executable, HERE / "programs/generate.py", str(seed), "60"]
    source.write_bytes(subprocess.check_output(generate))
    subprocess.run(["sh", HERE.parents[1] / "tools/build_kernels.sh", source], check=True)
    results = list(compared(source.with_suffix(".spv")).values())
    assert not any("wrong" in it for it in results)
    assert results.count({"exact"}) > 40
