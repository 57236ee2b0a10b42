"""Profiles: what they accept, and that the shipped ones say what Intel's driver says."""

import json
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.stack import Request, level_zero_devices, resolve

IDENTITY = Path(__file__).with_name("programs") / "identity.py"
DOUBLING = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.fixture
def profile(tmp_path):
    def write(text, name="mine.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return resolve(Request("2026.2", f"soft:{tmp_path / name}"))

    return write


def test_a_profile_is_read_as_an_expectation_file_is(profile):
    text = "x-mine: &mine {integrated: FALSE, seed: 0XA}\r\n<<: *mine\r\nbased_on: mtl\r\n"
    environment = profile(text, "MINE.YAML", "utf-32").environment
    assert [environment[f"CALLPROOF_DEVICE_{it}"] for it in ("INTEGRATED", "SEED")] == ["0", "0xa"]


def test_a_file_changes_what_the_device_reports(profile):
    stack = profile(
        "based_on: pvc\ndevices: 2\napi_version: 1.10\nqueue_groups: [compute: 4, copy: 3]"
    )
    devices = level_zero_devices(stack.environment)
    assert [(it.device_id, it.compute_engines, it.copy_engines) for it in devices] == [
        (0xBD5, 4, 3)
    ] * 2
    assert stack.environment["CALLPROOF_DEVICE_API_VERSION"] == "1.10"
    assert stack.device == "soft:mine.yaml"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is not a mapping"),
        ("devices: [", "is not valid YAML"),
        ("colour: blue", "1:1: unknown key `colour`"),
        ("based_on: h100", "1:11: unknown device profile `h100`"),
        ("based_on: [bmg]", "expected text"),
        ("devices: 0", "write `devices: 2`"),
        ("tiles: 5", "write `tiles: 2`"),
        ("hierarchy: deep", "not a value for hierarchy"),
        ("schedule: fast", "not a value for schedule"),
        ("integrated: maybe", "neither true nor false"),
        ("integrated: no", "write false"),
        ("seed: 010", "drop the leading zero"),
        ("devices: 1\ndevices: 2", "2:1: duplicate key `devices`"),
        ("extensions: {A: 1.0, A: 1.1}", "duplicate key `A`"),
        ("devices: 1\n---\ndevices: 2", "second YAML document"),
        pytest.param(DOUBLING, "more than 100,000 values", id="aliases"),
        ("queue_groups: [video: 1]", "not a value for queue_groups"),
        ("queue_groups: [{}]", "not a value for queue_groups"),
        ("queue_groups: [copy: 1]", "not a value for queue_groups"),
        ("extensions: [ZE_extension_eu_count]", "not a value for extensions"),
    ],
)
def test_a_bad_profile_is_explained(text, complaint, profile):
    with pytest.raises(CallproofError, match=complaint):
        profile(text)


def assert_same_identity(recorded, name, intel, **env):
    ours, theirs = (
        json.loads(recorded(IDENTITY, device=device, env=env).run.stdout)
        for device in (f"soft:{name}", intel)
    )
    assert set() < set(ours.pop("extensions")) <= set(theirs.pop("extensions"))
    assert ours == theirs


def test_legacy_is_what_driver_22_43_reports(recorded, driver_22_43):
    assert_same_identity(recorded, "legacy", driver_22_43)


@pytest.mark.extended
@pytest.mark.parametrize("name", ["bmg", "dg2", "mtl", "pvc"])
def test_a_profile_is_what_driver_26_27_reports(name, recorded, driver_26_27):
    assert_same_identity(recorded, name, driver_26_27, ProductFamilyOverride=name)
