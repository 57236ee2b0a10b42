import collections
import ctypes
import fnmatch
import os
import re
from pathlib import Path

from callproof.api import catalog

MANUAL = Path(__file__).parents[2] / "docs/software-device.md"
UNTOUCHED = 1


def tables(minor):
    """For each slot: its function, the version that added it, and what the driver wrote there."""
    driver = ctypes.CDLL(os.environ["ZE_ENABLE_ALT_DRIVERS"])
    for getter, table in catalog.read("ze-c")["tables"].items():
        if getter.startswith("zeGet"):
            slots = table["slots"].values()
            written = (ctypes.c_void_p * len(slots))(*[UNTOUCHED] * len(slots))
            assert getattr(driver, getter)(1 << 16 | minor, written) == 0
            yield from ((*slot, address) for slot, address in zip(slots, written, strict=True))


def test_an_older_loaders_shorter_tables_are_not_overrun(gpu):
    for function, added, address in tables(minor=3):
        assert (address == UNTOUCHED) == (added > 3), function


def test_the_manual_lists_exactly_what_is_unsupported(gpu):
    addresses = {function: address for function, _, address in tables(minor=17)}
    ((refusal, _),) = collections.Counter(addresses.values()).most_common(1)
    assert ctypes.CFUNCTYPE(ctypes.c_uint32)(refusal)() == 0x78000003

    section = MANUAL.read_text().partition("## What it lacks")[2].partition("The same answer")[0]
    patterns = re.findall(r"`(ze\S+)`", section)
    listed = {name for pattern in patterns for name in fnmatch.filter(addresses, pattern)}
    missing = {name for name, address in addresses.items() if address == refusal}
    assert listed == missing, listed ^ missing
