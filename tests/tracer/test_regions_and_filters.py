import sys
from pathlib import Path

import pytest

from callproof.trace import Coverage

PROGRAMS = Path(__file__).with_name("programs")
WORKLOAD = PROGRAMS / "witnessed.py"
PYTHON = """
import callproof
from callproof.api.bindings import ze
with callproof.region("outer"):
    ze.zeInit()
    with callproof.region("inner"):
        ze.zeDriverGet(phDrivers=None)
ze.zeInit()
"""


@pytest.mark.parametrize("language", ["c++", "python"])
def test_regions(recorded, compiled, language):
    if language == "python":
        trace = recorded([sys.executable, "-c", PYTHON]).trace
    else:
        trace = recorded(compiled(PROGRAMS / "regions.cpp", "-lze_loader")).trace
    calls = [call for call in trace if call.parent is None]
    inside = {
        region.name: [call.name for call in calls if region.start <= call.start <= region.end]
        for region in trace.regions
    }
    assert inside == {"outer": ["zeInit", "zeDriverGet"], "inner": ["zeDriverGet"]}
    assert len(calls) == 3


def test_only(recorded):
    trace = recorded(WORKLOAD, adapter="level_zero_v2", only=("urQueue*", "zeKernelCreate")).trace
    assert {call.name for call in trace} == {"urQueueCreate", "urQueueRelease", "zeKernelCreate"}
    assert "--only" in Coverage.of(trace).why_hidden("ze", "zeModuleCreate")
    assert Coverage.of(trace).why_hidden("ur", "urQueueFinish") is None


def test_skip(recorded):
    whole = recorded(WORKLOAD, adapter="level_zero_v2").trace
    trace = recorded(WORKLOAD, adapter="level_zero_v2", skip=("ze",)).trace
    assert [call.name for call in trace] == [call.name for call in whole if call.api == "ur"]
    assert "--skip" in Coverage.of(trace).why_hidden("ze", "zeModuleCreate")
    assert not trace.warnings
