"""The software device answers as Intel's driver does, except where docs/devices.md says."""

import json
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROBE = [HERE / "programs/return_codes.py", ROOT / "expectations/kernels"]
ANSWERS_OF_26_27 = HERE / "return_codes_26.27.json"
"""What the probe printed on that driver, as a Battlemage GPU."""


def answers(recorded, device, **env):
    run = recorded(PROBE, device=device, env=env).run
    assert run.status == 0, run.stderr
    return json.loads(run.stdout)


def differences(intel, soft):
    assert list(intel) == list(soft)
    return {
        question: (intel[question], soft[question])
        for question in intel
        if intel[question] != soft[question]
    }


def documented(version):
    """The rows of the manual's table that name this driver."""
    row = r"^\| (.+?) \| ([\d., ]+) \| `(\w+)` \| `(\w+)` \|"
    rows = re.findall(row, (ROOT / "docs/devices.md").read_text(), re.MULTILINE)
    return {
        question: (intel, soft) for question, drivers, intel, soft in rows if version in drivers
    }


def test_against_driver_22_43(recorded, driver_22_43):
    intel, soft = answers(recorded, driver_22_43), answers(recorded, "soft:legacy")
    assert differences(intel, soft) == documented("22.43")


def test_against_the_stored_answers_of_driver_26_27(recorded):
    intel, soft = json.loads(ANSWERS_OF_26_27.read_text()), answers(recorded, "soft:bmg")
    assert differences(intel, soft) == documented("26.27")


@pytest.mark.extended
def test_the_stored_answers_are_those_of_driver_26_27(recorded, driver_26_27):
    live = answers(recorded, driver_26_27, ProductFamilyOverride="bmg")
    assert live == json.loads(ANSWERS_OF_26_27.read_text())
