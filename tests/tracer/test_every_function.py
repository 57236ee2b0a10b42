"""Every modelled function is called, and what was recorded is compared with what was passed."""

import pickle
from pathlib import Path

import pytest

from callproof import api
from callproof.trace import UNRECORDED, Digest

PROGRAM = Path(__file__).with_name("programs") / "every_function.py"
UNSIZED = 0x6000_0000_0000
SERVERS = {
    "zeDriverGetExtensionFunctionAddress",
    "zesDriverGetExtensionFunctionAddress",
    "clGetExtensionFunctionAddress",
    "clGetExtensionFunctionAddressForPlatform",
}
RELEASES = [
    it if it in ("2026.0", "2026.2") else pytest.param(it, marks=pytest.mark.extended)
    for it in api.UR_RELEASES
]


def fnv1a(data):
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest


def differences(passed, recorded, path):
    while isinstance(passed, tuple):
        (passed,) = passed
    if isinstance(passed, dict) and isinstance(recorded, dict) and passed.keys() == recorded.keys():
        for key in passed:
            yield from differences(passed[key], recorded[key], f"{path}.{key}")
    elif isinstance(passed, list) and isinstance(recorded, list) and len(passed) == len(recorded):
        for index, pair in enumerate(zip(passed, recorded, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif not agrees(passed, recorded):
        yield f"{path}: passed {passed!r:.100}, recorded {recorded!r:.100}"


def agrees(passed, recorded):
    if isinstance(passed, bytearray):
        return recorded == Digest(len(passed), fnv1a(passed))
    if passed == UNSIZED:
        return recorded is UNRECORDED
    if passed == {}:  # a union that nothing selects from
        return isinstance(recorded, bytes) and not any(recorded)
    return passed == getattr(recorded, "value", recorded)


def check(done, output, model):
    """Returns the functions that were not called."""
    assert done.run.status == 0, done.run.stderr
    passed = pickle.loads(output.read_bytes())
    calls = [it for it in done.trace if it.api == model.name and it.name not in SERVERS]
    assert [it.name for it in calls] == [name for name, _ in passed]
    wrong = [
        difference
        for call, (name, arguments) in zip(calls, passed, strict=True)
        for difference in differences(arguments, dict(call.args), name)
    ]
    assert not wrong, "\n".join(wrong)
    return set(model.functions) - {name for name, _ in passed}


@pytest.mark.parametrize("release", RELEASES)
def test_ur(recorded, tmp_path, release):
    output = tmp_path / "passed"
    done = recorded(
        [PROGRAM, "ur", output],
        runtime=release,
        adapter="level_zero_v2",
        env={"UR_ENABLE_LOADER_INTERCEPT": "1"},
    )
    assert done.trace.processes[0].ur_release == release
    left_out = check(done, output, api.load("ur", release))
    assert {it for it in left_out if "Loader" not in it} == {"urAdapterGet", "urDeviceGetSelected"}


@pytest.mark.parametrize(
    ("name", "soname"), [("ze", "libze_loader.so.1"), ("cl", "libOpenCL.so.1")]
)
def test_driver_apis(recorded, compiled, tmp_path, name, soname):
    model, source, output = api.load(name), tmp_path / "loader.c", tmp_path / "passed"
    exported = (it.name for it in model.functions.values() if not it.by_name)
    definitions = (f"long {it}(void) {{ return respond(); }}\n" for it in exported)
    source.write_text("long (*respond)(void);\n" + "".join(definitions))
    loader = compiled(source, "-shared", "-fPIC", f"-Wl,-soname,{soname}")
    assert check(recorded([PROGRAM, name, output, loader]), output, model) <= SERVERS


@pytest.mark.parametrize(
    ("passed", "recorded"),
    [
        ({"a": [1, 2]}, {"a": [1, 3]}),
        ({"a": [1, 2]}, {"a": [1]}),
        ({"a": 1}, {}),
        (1, UNRECORDED),
        (bytearray(b"binary"), b"binary"),
    ],
)
def test_the_comparison_can_fail(passed, recorded):
    assert list(differences(passed, recorded, "call"))
