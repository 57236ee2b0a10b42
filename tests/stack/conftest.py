import os

import pytest

from callproof.stack.intel_sim import system_driver


@pytest.fixture(scope="session")
def driver_22_43():
    """`--device` for the driver in Debian 12's intel-opencl-icd."""
    driver = system_driver(os.environ)
    if driver is None or not driver.resolve().name.endswith(".1.3.24595"):
        # CI must not pass without it; on a developer's machine another version is no fault.
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Debian 12's intel-opencl-icd")
    return "intel-sim"


@pytest.fixture(scope="session")
def driver_26_27():
    """`--device` for a newer driver, unpacked as docs/devices.md shows."""
    if not (folder := os.environ.get("NEW_INTEL_DRIVER")):
        pytest.skip("set NEW_INTEL_DRIVER to the folder of Intel's driver 26.27")
    return f"intel-sim:{folder}"
