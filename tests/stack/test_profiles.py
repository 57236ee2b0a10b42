"""Profiles: what they accept, and that the shipped ones say what Intel's driver says."""

import json
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.stack import Request, level_zero_devices, resolve

IDENTITY = Path(__file__).with_name("programs") / "identity.py"


@pytest.fixture
def profile(tmp_path):
    def write(text):
        (tmp_path / "mine.yaml").write_text(text)
        return resolve(Request("2026.2", f"soft:{tmp_path}/mine.yaml"))

    return write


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
        ("colour: blue", "has no key 'colour'"),
        ("based_on: h100", "no device profile named 'h100'"),
        ("based_on: [bmg]", "no device profile named"),
        ("devices: 0", "Write `devices: 2`"),
        ("schedule: fast", "not a value for schedule"),
        ("integrated: maybe", "not a value for integrated"),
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
