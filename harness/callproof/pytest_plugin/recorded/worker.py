"""Inside a recorded worker."""

import hashlib
from collections.abc import Generator

import pytest

from callproof.recorder.regions import TEST_PREFIX, region

_LONGEST_NAME = 1000


def marked_name(nodeid: str) -> str:
    """Plain and short enough for a region, and different for each test."""
    if len(nodeid) <= _LONGEST_NAME and nodeid.isascii() and nodeid.isprintable():
        return nodeid
    plain = nodeid.encode("unicode_escape")
    return f"{plain[:_LONGEST_NAME].decode()}~{hashlib.sha256(plain).hexdigest()[:8]}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    with region(TEST_PREFIX + marked_name(item.nodeid)):
        return (yield)
