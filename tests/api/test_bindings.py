"""The bindings and the kit drive the real runtime, untraced."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from callproof import api
from callproof.api.bindings.memory import Memory, named, number
from callproof.stack import ADAPTERS, Request, resolve
from callproof.trace import Handle

PROGRAMS = Path(__file__).with_name("programs")
KERNELS = Path(__file__).parents[2] / "expectations/kernels"


def run(program, runtime="2026.2", adapter=None):
    stack = resolve(Request(runtime=runtime, device="soft", adapter=adapter), os.environ)
    command = [sys.executable, PROGRAMS / program, KERNELS]
    return subprocess.check_output(command, env=stack.environment, text=True, timeout=120).strip()


@pytest.mark.parametrize("adapter", ADAPTERS)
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


def test_a_workloads_handle_prints_its_type_and_a_recorded_one_does_not():
    live = named(api.load("ze").types["ze_event_handle_t"], 0x10)
    assert isinstance(live, Handle)
    assert (repr(live), repr(Handle(live, live.type))) == ("<ze_event_handle_t 0x10>", "0x10")


def test_threads_may_be_the_first_to_use_a_struct_together():
    model = api.load("ze")
    structs = [api.Member("", name) for name in model.chained.values()][:12]
    with ThreadPoolExecutor(4) as pool:
        declared = pool.map(Memory(model).c_type, [it for it in structs for _ in range(4)])
        assert len(set(declared)) == len(set(structs))
