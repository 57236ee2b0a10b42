"""The bindings and the kit drive the real runtime, untraced."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from callproof import api
from callproof.api.bindings.memory import number
from callproof.stack import ADAPTERS, Request, resolve

PROGRAMS = Path(__file__).with_name("programs")
KERNELS = Path(__file__).parents[2] / "expectations/kernels"
RELEASES = [
    release
    if release in ("2026.0", "2026.2")
    else pytest.param(release, marks=pytest.mark.extended)
    for release in api.UR_RELEASES
]


def run(program, runtime="2026.2", adapter=None):
    stack = resolve(Request(runtime=runtime, device="soft", adapter=adapter), os.environ)
    command = [sys.executable, PROGRAMS / program, KERNELS]
    return subprocess.check_output(command, env=stack.environment, text=True, timeout=120).strip()


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("release", RELEASES)
def test_one_workload_runs_on_every_release_and_adapter(release, adapter):
    assert run("ur_arithmetic.py", release, adapter) == release


def test_level_zero_kit():
    assert run("ze_arithmetic.py") == "[10, 11, 12, 13]"


def test_conventions():
    assert run("conventions.py", adapter="opencl") == "done"


def test_an_enumerator_is_known_by_the_end_of_its_name():
    flags = api.load("ze").types["zex_counter_based_event_exp_flags_t"]
    assert number(flags, "IMMEDIATE") == 1
    assert number(flags, ["NON_IMMEDIATE", "ZEX_COUNTER_BASED_EVENT_FLAG_IPC", 4]) == 14
    with pytest.raises(ValueError, match="could be any of"):
        number(api.load("cl").types["cl_device_info"], "VERSION")
