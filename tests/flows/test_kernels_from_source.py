"""The suite where the software device executes on an OpenCL that takes no SPIR-V."""

from pathlib import Path

import pytest

LINKING = Path(__file__).parents[2] / "expectations/linking"


@pytest.mark.parametrize("name", ["static", "dynamic", "every_device"])
def test_what_links_is_skipped_with_the_reason(recorded, name):
    run = recorded(LINKING / f"{name}.py", env={"CALLPROOF_KERNELS": "source"}).run
    assert run.status == 77
    assert "link only SPIR-V" in run.stderr.splitlines()[-1]
