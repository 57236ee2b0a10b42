from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def steps(recorded):
    """The trace of steps.py. The lazy device leaves work pending until it is waited for."""

    def steps(words, adapter="level_zero_v2", env=None, **options):
        env = {"CALLPROOF_DEVICE_SCHEDULE": "lazy"} | (env or {})
        return recorded([PROGRAMS / "steps.py", words], adapter=adapter, env=env, **options).trace

    return steps
