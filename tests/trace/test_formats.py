"""A trace of each released format opens, whole."""

from pathlib import Path

import pytest

from callproof.trace import Digest, Trace
from callproof.trace.container import VERSION


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_stored_sample_opens(version):
    trace = Trace.open(Path(__file__).parent / f"formats/{version}.cptrace")
    assert (trace.info.status, trace.warnings) == (3, [])
    assert trace.info.stack.runtime.version == "2026.2.1"
    assert trace.info.stack.simulated

    [region] = trace.regions
    launches = [trace[id] for id in trace.named("urEnqueueKernelLaunchWithArgsExp")]
    assert all(region.start < call.start < call.end < region.end for call in launches)
    assert [call.args["pArgs"][1]["value"] for call in launches] == [
        {"value": b"\5\0\0\0"},
        {"value": b"\7\0\0\0"},
    ]
    appends = trace.named("zeCommandListAppendLaunchKernelWithArguments")
    assert trace.parent[appends].tolist() == [call.id for call in launches]

    [module] = trace.named("zeModuleCreate")
    description = trace[module].args["desc"]
    assert description["format"] == "ZE_MODULE_FORMAT_IL_SPIRV"
    assert description["pInputModule"] == Digest(description["inputSize"], 0xB987065FBF5022AD)
