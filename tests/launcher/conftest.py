from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def fill_source():
    return Path(__file__).parent / "programs/fill.c"


@pytest.fixture(scope="session")
def fill(compiled, fill_source):
    return compiled(fill_source, "-lur_loader")
