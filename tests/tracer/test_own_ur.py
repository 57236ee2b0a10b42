"""Builds of UR that are no known release, and headers that do not fit."""

import shutil
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.stack import Runtimes
from callproof.trace import Trace

PROGRAMS = Path(__file__).with_name("programs")
LOADER = "lib/libur_loader.so.0"


def header_of(release):
    return Runtimes().add(release) / "include/ur_api.h"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Installs Intel's loader of 2026.2 beside another header, or without Intel's name in it."""

    def installed(header=None, compiler=b"Compiler 2026.2."):
        prefix = tmp_path_factory.mktemp("own")
        (prefix / "lib").mkdir()
        library = (Runtimes().add("2026.2") / LOADER).read_bytes()
        (prefix / LOADER).write_bytes(library.replace(b"Compiler 2026.2.", compiler))
        if header:
            (prefix / "include").mkdir()
            (prefix / "include/ur_api.h").write_text(header)
        return prefix

    return installed


@pytest.fixture(scope="module")
def own_build(installed):
    """With a header that no release has: `phPlatforms` is called `phFound`."""
    return installed(header_of("2026.2").read_text().replace("phPlatforms", "phFound"))


@pytest.fixture(scope="module")
def program(compiled):
    return compiled(PROGRAMS / "linked_ur.c", "-lur_loader")


@pytest.fixture(scope="module")
def record_on(recorded, program):
    def record_on(prefix, **options):
        env = {"LD_PRELOAD": str(prefix / LOADER)}
        done = recorded(program, adapter="level_zero_v2", env=env, **options)
        assert done.run.status == 0, done.run.stderr
        return done, platform_query(done.trace)

    return record_on


def platform_query(trace):
    (call,) = (trace[id] for id in trace.named("urPlatformGet"))
    return call


@pytest.mark.parametrize("beside", [None, "2026.0", "#error not a header"])
def test_without_a_header_that_fits_nothing_is_guessed(record_on, installed, beside):
    text = header_of(beside).read_text() if beside == "2026.0" else beside
    done, call = record_on(installed(text))
    assert (call.known, call.result, dict(call.args)) == (False, "UR_RESULT_SUCCESS", {})
    assert "--ur-header" in "".join(done.run.warnings)


def test_the_named_header_is_used(record_on, own_build):
    done, call = record_on(own_build, ur_header=own_build / "include/ur_api.h")
    assert call.args["phFound"] == [int(done.run.stdout)]
    assert not done.run.warnings


def test_the_header_beside_is_used_unasked(record_on, own_build):
    done, call = record_on(own_build)
    assert call.args["phFound"] == [int(done.run.stdout)]
    (warning,) = done.trace.warnings
    assert f"as {own_build}/include/ur_api.h declares" in warning


def test_a_release_that_was_built_from_source(record_on, installed):
    prefix = installed(header_of("2026.2").read_text(), compiler=b"clang version 23")
    done, call = record_on(prefix)
    assert call.args["phPlatforms"] == [int(done.run.stdout)]
    assert f"as {prefix}/include/ur_api.h declares" in done.trace.warnings[0]


def test_a_header_that_contradicts_a_release_is_refused(recorded, program):
    with pytest.raises(CallproofError, match=r"contradicts .*, which is UR 2026\.2") as refusal:
        recorded(program, adapter="level_zero_v2", ur_header=header_of("2026.0"))
    (kept,) = (it for it in refusal.value.remedy.split() if it.endswith(".cptrace"))
    assert Trace.open(kept).processes[0].ur_release == "2026.2"


def test_a_header_that_only_reads_differently_is_not(recorded, program, tmp_path):
    header = Path(shutil.copy(header_of("2026.2"), tmp_path))
    header.write_text("// A remark\n" + header.read_text())
    done = recorded(program, adapter="level_zero_v2", ur_header=header)
    assert platform_query(done.trace).known


@pytest.fixture(scope="module")
def static(compiled, own_build):
    flags = ("-shared", "-fPIC", "-Wl,--no-as-needed", "-lur_loader")
    client = compiled(PROGRAMS / "ur_as_program.c", *flags)
    return ["/lib64/ld-linux-x86-64.so.2", "--preload", client, own_build / LOADER]


def test_ur_inside_the_executable_is_traced(recorded, static, own_build):
    env = {"LD_LIBRARY_PATH": str(own_build / "lib")}
    done = recorded(static, adapter="level_zero_v2", env=env)
    assert done.run.status == 0, done.run.stderr
    assert len(platform_query(done.trace).args["phFound"]) == 1


@pytest.mark.parametrize("adapter", ["level_zero_v2", "opencl"])
def test_ur_inside_the_executable_that_reports_nothing(recorded, static, adapter):
    done = recorded(["env", "XPTI_FRAMEWORK_DISPATCHER=", *static], adapter=adapter)
    assert done.run.status == 0, done.run.stderr
    assert "reported no calls" in done.trace.processes[0].unrecorded["ur"]
