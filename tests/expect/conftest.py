import textwrap
from pathlib import Path

import pytest

from callproof.expect import check_entry, loads

QUEUES = Path(__file__).parent / "programs/queues.py"


@pytest.fixture(scope="session")
def record_queues(recorded):
    def record_queues(**options):
        result = recorded(QUEUES, adapter="level_zero_v2", **options)
        assert result.run.status == 0, result.run.stderr
        return result.trace

    return record_queues


@pytest.fixture(scope="session")
def queues(record_queues):
    """One fill on queue#1, then three copies on queue#2 that wait for it."""
    return record_queues()


@pytest.fixture(scope="session")
def entry():
    """Loads one entry from its YAML. Its first key is on line 2."""

    def entry(text):
        body = textwrap.indent(textwrap.dedent(text).strip("\n"), "  ")
        return loads(f"expect:\n{body}").entries[0]

    return entry


@pytest.fixture(scope="session")
def check(entry, queues):
    return lambda text, trace=queues: check_entry(entry(text), trace)
