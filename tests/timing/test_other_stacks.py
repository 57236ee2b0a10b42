"""Under Intel's adapters, and on Intel's driver."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from callproof.trace.timing_files import is_timed

HERE = Path(__file__).parent
LOG = {
    "ZE_ENABLE_VALIDATION_LAYER": "1",
    "ZEL_ENABLE_LOADER_LOGGING": "1",
    "ZEL_LOADER_LOG_CONSOLE": "1",
    "ZEL_LOADER_LOGGING_LEVEL": "trace",
    "ZEL_LOADER_LOGGING_ENABLE_SUCCESS_PRINT": "1",
}


@pytest.mark.parametrize(
    ("adapter", "env"),
    [
        ("level_zero_v2", {}),
        ("level_zero_v1", {"UR_L0_USE_IMMEDIATE_COMMANDLISTS": "0"}),
        ("opencl", {}),
    ],
)
def test_all_work_of_a_ur_program_is_timed(recorded, adapter, env):
    program = HERE.parent / "tracer/programs/witnessed.py"
    done = recorded(program, adapter=adapter, env=env, device_times=True)
    assert done.run.status == 0, done.run.stderr
    work = done.trace.where(lambda it: is_timed(it.api.name, it.row))
    assert sorted(done.trace.device_times.call) == list(work)
    assert len(work) >= 5


def assert_accepted(recorded, device, cases, **env):
    program = [HERE / "programs/level_zero.py", *cases.split()]
    done = recorded(program, device=device, env=LOG | env, device_times=True)
    assert done.run.status == 0, done.run.stderr[-1000:]
    log = done.run.stdout + done.run.stderr
    assert "ERROR (" not in log
    added = Counter(re.findall(r"SUCCESS\) in (\w+)", log)) - Counter(it.name for it in done.trace)
    work = done.trace.where(lambda it: is_timed(it.api.name, it.row))
    copies = added["zeCommandListAppendMemoryCopy"]
    timed = len(work) - len(done.trace.named("zeCommandListGetNextCommandIdExp"))
    assert added["zeCommandListAppendWriteGlobalTimestamp"] == 2 * timed + copies > copies > 0
    assert not len(done.trace.device_times)  # nothing executes


def test_intels_driver_accepts_the_added_calls(recorded):
    assert_accepted(recorded, "intel-sim", "replays_with_waits replays_on_a_queue")


@pytest.mark.extended
@pytest.mark.parametrize("product", ["pvc", "bmg"])
def test_a_newer_one_does_on_every_kind_of_list(recorded, product):
    if not (folder := os.environ.get("NEW_INTEL_DRIVER")):
        pytest.skip("set NEW_INTEL_DRIVER to the folder of Intel's driver 26.27")
    cases = "immediate out_of_order copy_engine gated graph mutable"
    cases += " replays_on_a_queue replays_on_a_list"
    assert_accepted(recorded, f"intel-sim:{folder}", cases, ProductFamilyOverride=product)
