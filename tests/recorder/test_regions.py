import subprocess
import sys
from pathlib import Path

from callproof.trace import NEVER

PYTHON = """
import ctypes, callproof
loader = ctypes.CDLL("libze_loader.so.1")
with callproof.region("démarrage"):
    loader.zeInit(0)
loader.zeDriverGet(ctypes.byref(ctypes.c_uint32()), None)
"""


def within(trace, region):
    return [call for call in trace if region.start < call.start < region.end]


def test_regions_from_c_nest_and_may_stay_open(recorded, stress):
    trace = recorded([stress, "regions"]).trace
    serials = {it.name: [call.args["size"] for call in within(trace, it)] for it in trace.regions}
    assert serials == {"outer": [1, 2], "inner": [2], "never closed": [3]}
    assert trace.regions[-1].end == NEVER


def test_a_region_from_cpp_ends_with_its_scope(recorded, compiled):
    source = Path(__file__).parent / "programs/scoped.cpp"
    trace = recorded([compiled(source, "-Wall", "-Wextra", "-Werror", "-lze_loader")]).trace
    [region] = trace.regions
    assert (region.name, [call.name for call in within(trace, region)]) == ("start-up", ["zeInit"])


def test_a_region_from_python(recorded):
    trace = recorded([sys.executable, "-c", PYTHON]).trace
    [region] = trace.regions
    assert (region.name, [call.name for call in within(trace, region)]) == ("démarrage", ["zeInit"])


def test_a_region_outside_a_recording_does_nothing():
    script = "import callproof\nwith callproof.region('x'): print('ran')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"ran\n"
