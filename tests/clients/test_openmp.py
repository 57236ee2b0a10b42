"""OpenMP offload, built by icpx with intel-openmp in its prefix: see docs/clients.md."""

import shutil
import subprocess
from pathlib import Path

import pytest

from callproof import rules

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def libraries(release):
    folder = Path(shutil.which("icpx")).parents[1] / "lib"
    if not (folder / "libomptarget.so").exists():
        pytest.skip("icpx's prefix lacks intel-openmp")
    return folder


@pytest.fixture(scope="module")
def program(libraries, tmp_path_factory):
    source = Path(__file__).with_name("programs") / "openmp_offload.cpp"
    program = tmp_path_factory.mktemp("icpx") / source.stem
    flags = ["-fiopenmp", "-fopenmp-targets=spir64"]
    subprocess.run(["icpx", *flags, source, "-o", program], check=True)
    return program


@pytest.mark.parametrize("schedule", ["eager", "lazy"])
@pytest.mark.parametrize(
    ("plugin", "adapter"),
    [("LEVEL0", None), ("UNIFIED_RUNTIME", "level_zero_v1"), ("UNIFIED_RUNTIME", "level_zero_v2")],
)
def test_target_regions(plugin, adapter, schedule, program, libraries, release, recorded):
    env = {
        "LD_LIBRARY_PATH": str(libraries),
        "LIBOMPTARGET_PLUGIN": plugin,
        "CALLPROOF_DEVICE_SCHEDULE": schedule,
    }
    recording = recorded(program, runtime=release, adapter=adapter, env=env)
    assert recording.run.stdout == "on the device: last 3070, sum 1572352\n", recording.run.stderr
    assert recording.trace.info.stack.adapter == adapter
    assert {verdict.status for verdict in rules.check(recording.trace)} == {"passed"}
