"""However a program reaches the loader, and whatever else is loaded, its calls are recorded."""

import sys
from pathlib import Path

import pytest

from callproof.stack import Runtimes

PROGRAMS = Path(__file__).with_name("programs")
LINKED = PROGRAMS / "linked.c"
CALLS = ["zeInit", "zeDriverGet", "zeContextCreate", "zeContextDestroy"]
CTYPES = """
import ctypes as c
ze, count, driver, context = c.CDLL("libze_loader.so.1"), c.c_uint32(1), c.c_void_p(), c.c_void_p()
ze.zeInit(0)
ze.zeDriverGet(c.byref(count), c.byref(driver))
ze.zeContextCreate(driver, (c.c_uint64 * 3)(0xD), c.byref(context))
ze.zeContextDestroy(context)
print(context.value)
"""


def assert_whole(done):
    """The four calls are there, once each, with the handle that the program itself saw."""
    assert done.run.status == 0, done.run.stderr
    assert [call.name for call in done.trace if call.parent is None] == CALLS
    created, destroyed = (done.trace[id] for id in done.trace.named(*CALLS[2:]))
    assert created.args["phContext"] == destroyed.args["hContext"] == int(done.run.stdout)
    assert done.trace.gaps == []


@pytest.mark.parametrize(
    "flags",
    [
        ["-Wl,-z,lazy"],
        ["-Wl,-z,now"],
        ["-fno-plt"],
        ["-fno-pic", "-no-pie"],
        ["-fsanitize=address"],
        ["-fsanitize=address", "-static-libasan"],
    ],
    ids=" ".join,
)
def test_linked(recorded, compiled, flags):
    program = compiled(LINKED, *flags, "-lze_loader")
    assert_whole(recorded(program, env={"ASAN_OPTIONS": "detect_leaks=0"}))


@pytest.mark.parametrize("by_path", [False, True], ids=["by name", "by path"])
def test_opened(recorded, compiled, by_path):
    loader = (Runtimes().loader() / "libze_loader.so.1").resolve()
    assert_whole(recorded([compiled(LINKED, "-DOPEN"), loader if by_path else "libze_loader.so.1"]))


def test_ctypes(recorded):
    assert_whole(recorded([sys.executable, "-c", CTYPES]))


@pytest.mark.parametrize(
    "env",
    [
        {"ZE_ENABLE_LOADER_INTERCEPT": "1"},
        {"ZE_ENABLE_TRACING_LAYER": "1"},
        {"ZE_ENABLE_VALIDATION_LAYER": "1", "ZE_ENABLE_PARAMETER_VALIDATION": "1"},
    ],
    ids=["intercept", "tracing layer", "validation layer"],
)
def test_loader_modes(recorded, compiled, env):
    assert_whole(recorded(compiled(LINKED, "-lze_loader"), env=env))


def test_the_validation_layer_still_refuses_bad_calls(recorded):
    env = {"ZE_ENABLE_VALIDATION_LAYER": "1", "ZE_ENABLE_PARAMETER_VALIDATION": "1"}
    script = CTYPES + "print(hex(ze.zeContextDestroy(None)))"
    done = recorded([sys.executable, "-c", script], env=env)
    last = done.trace[len(done.trace) - 1]
    assert last.result == "ZE_RESULT_ERROR_INVALID_NULL_HANDLE"
    assert done.run.stdout.split()[-1] == hex(last.result.value)


def test_wrapped_handles_are_translated_in_the_trace(recorded):
    script = """
from callproof.api.kit import ZeDevice, ze
with ZeDevice() as device:
    print(int(device.context), ze.zelLoaderTranslateHandle("CONTEXT", device.context))
"""
    done = recorded([sys.executable, "-c", script], env={"ZE_ENABLE_LOADER_INTERCEPT": "1"})
    wrapped, inner = map(int, done.run.stdout.split())
    (call,) = (done.trace[id] for id in done.trace.named("zelLoaderTranslateHandle"))
    assert call.args["handleIn"] == wrapped != inner == call.args["handleOut"]


def test_a_users_preload_runs(recorded, compiled):
    preload = compiled(PROGRAMS / "preload.c", "-shared", "-fPIC")
    done = recorded(compiled(LINKED, "-lze_loader"), env={"LD_PRELOAD": str(preload)})
    assert done.run.stderr.count("interposed") == 1
    assert_whole(done)


def test_preloaded_asan(recorded, needs):
    env = {"LD_PRELOAD": needs("libasan8"), "ASAN_OPTIONS": "detect_leaks=0"}
    assert_whole(recorded([sys.executable, "-c", CTYPES], env=env))


def test_linked_to_ur(recorded, compiled):
    done = recorded(compiled(PROGRAMS / "linked_ur.c", "-lur_loader"), adapter="level_zero_v2")
    calls = [call for call in done.trace if call.api == "ur"]
    assert [call.name for call in calls] == ["urAdapterGet", "urPlatformGet", "urAdapterRelease"]
    assert calls[1].args["phPlatforms"] == [int(done.run.stdout)]
    assert any(call.parent == calls[0].id for call in done.trace if call.api == "ze")


@pytest.mark.parametrize("stream", ["ur.call", "ur.call.debug"])
def test_a_users_subscriber_sees_the_same_calls(recorded, compiled, stream):
    flags = ("-shared", "-fPIC", f'-DSTREAM="{stream}"', "-lxptifw")
    env = {"XPTI_SUBSCRIBERS": str(compiled(PROGRAMS / "subscriber.cpp", *flags))}
    program = compiled(PROGRAMS / "linked_ur.c", "-lur_loader")
    done = recorded(program, adapter="level_zero_v2", env=env)
    seen = [it.split()[1] for it in done.run.stderr.splitlines() if it.startswith("subscriber:")]
    assert seen == [call.name for call in done.trace if call.api == "ur"] != []
