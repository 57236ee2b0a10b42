import os

import pytest


@pytest.fixture(scope="session")
def driver_22_43(needs):
    """`--device` for the driver in Debian 12's intel-opencl-icd."""
    needs("intel-opencl-icd")
    return "intel-sim"


@pytest.fixture(scope="session")
def driver_26_27():
    """`--device` for a newer driver, unpacked as docs/devices.md shows."""
    if not (folder := os.environ.get("NEW_INTEL_DRIVER")):
        pytest.skip("set NEW_INTEL_DRIVER to the folder of Intel's driver 26.27")
    return f"intel-sim:{folder}"
