"""Loaders are traced under any name, and whatever goes around them is told."""

import sys
from pathlib import Path

import pytest

from callproof.api.semantics import Aspect
from callproof.stack import Runtimes
from callproof.trace import Coverage

PROGRAMS = Path(__file__).with_name("programs")
ASK = {
    "ze": "{}.zeInit(0)",
    "cl": "{}.clGetPlatformIDs(0, None, byref(c_uint32()))",
}


@pytest.fixture(scope="module")
def loaders(tmp_path_factory):
    """Each real loader, and a copy with another file name and soname, as in a wheel."""
    folder, found = tmp_path_factory.mktemp("renamed"), {}
    for api, loader in (
        ("ze", Runtimes().loader() / "libze_loader.so.1"),
        ("cl", Runtimes().cpu_opencl() / "libOpenCL.so.1"),
    ):
        copy = folder / f"lib{api}-1f3a".ljust(len(loader.name), "0")
        copy.write_bytes(loader.read_bytes().replace(loader.name.encode(), copy.name.encode()))
        found[api] = loader, copy
    return found


@pytest.fixture(scope="module")
def run(recorded):
    def run(*lines, **options):
        script = "\n".join(["from ctypes import *", *lines])
        done = recorded([sys.executable, "-c", script], **options)
        assert done.run.status == 0, done.run.stderr
        return done

    return run


def ask(api, library):
    return ASK[api].format(f"CDLL({str(library)!r})")


@pytest.mark.parametrize(("api", "function"), [("ze", "zeInit"), ("cl", "clGetPlatformIDs")])
def test_a_renamed_loader_beside_the_usual_one(run, loaders, api, function):
    trace = run(*(ask(api, it) for it in loaders[api])).trace
    assert [call.name for call in trace if call.parent is None] == [function, function]
    assert trace.warnings == []


def test_a_renamed_loader_counts_when_its_calls_are_filtered(run, loaders):
    trace = run(ask("cl", loaders["cl"][1]), skip=["cl"]).trace
    assert [it.api for it in Coverage.of(trace).lacks(0, Aspect.CALLS)] == ["cl"]


def test_a_filter_is_not_taken_for_a_bypass(run, loaders):
    trace = run(ask("cl", loaders["cl"][0]), only=["clFinish"]).trace
    assert [it.unrecorded for it in trace.processes] == [{}]


def test_a_driver_of_both_apis_that_is_used_directly(run, compiled, loaders):
    driver = compiled(PROGRAMS / "two_api_driver.c", "-shared", "-fPIC")
    direct = f"CDLL({str(driver)!r}).zeGetGlobalProcAddrTable(0, None)"
    (process,) = run(ask("ze", loaders["ze"][0]), direct).trace.processes
    assert process.unrecorded == {
        "ze": "the Level Zero driver two_api_driver was used without going through a loader"
    }


def test_an_opencl_driver_that_is_used_directly_as_well(run, loaders):
    driver = next(Runtimes().cpu_opencl().glob("libintelocl.so.*"))
    (process,) = run(ask("cl", loaders["cl"][0]), ask("cl", driver)).trace.processes
    assert list(process.unrecorded) == ["cl"]
    assert driver.name in process.unrecorded["cl"]


@pytest.mark.parametrize("flag", ["-fplt", "-fno-plt"])
def test_a_program_that_is_linked_to_a_driver(recorded, compiled, tmp_path, flag):
    driver, source = compiled(PROGRAMS / "two_api_driver.c", "-shared", "-fPIC"), tmp_path / "a.c"
    source.write_text(
        "int zeGetGlobalProcAddrTable(int, void *);\n"
        "int main(void) { return zeGetGlobalProcAddrTable(0, 0); }"
    )
    (process,) = recorded(compiled(source, flag, str(driver))).trace.processes
    assert list(process.unrecorded) == ["ze"]


def test_a_table_that_is_served_by_name_stays_a_table(run, compiled):
    loader = compiled(PROGRAMS / "future_loader.c", "-shared", "-fPIC")
    done = run(
        f"ze, table = CDLL({str(loader)!r}), POINTER(CFUNCTYPE(c_int))()",
        "ze.zeDriverGetExtensionFunctionAddress(None, b'ZE_extension_graph', byref(table))",
        "print(table[0]())",
    )
    assert done.run.stdout == "42\n"
    assert "ZE_extension_graph" in done.trace.processes[0].unrecorded["ze"]
