"""oneDNN's GPU engine, from its wheels."""

import subprocess
import sys
from pathlib import Path

import pytest

from callproof.stack import cache_folder, cached

pytestmark = pytest.mark.extended

VERSION = "2026.1.0"


@pytest.fixture(scope="module")
def layer(compiled):
    def build(draft):
        wheels = [f"onednn=={VERSION}", f"onednn-devel=={VERSION}"]
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*install, "--prefix", draft, *wheels], check=True)

    prefix = cached(cache_folder() / "tests" / f"onednn-{VERSION}", build)
    linking = [f"-L{prefix}/lib", "-ldnnl", f"-Wl,-rpath,{prefix}/lib,--allow-shlib-undefined"]
    source = Path(__file__).with_name("programs") / "onednn_layer.cpp"
    return compiled(source, f"-I{prefix}/include", *linking)


def test_primitives_give_right_results(layer, adapter, witnessed):
    recording = witnessed(layer, device="soft:xehp", adapter=adapter)
    assert "64 of 64 right" in recording.run.stdout


def test_for_other_gpus_it_insists_on_machine_code(layer, recorded):
    recording = recorded(layer, device="soft:bmg")
    assert "could not create an engine" in recording.run.stderr
    assert "--device soft:xehp" in recording.run.stderr
    last = recording.trace[recording.trace.named("zeModuleCreate")[-1]]
    assert last.result == "ZE_RESULT_ERROR_MODULE_BUILD_FAILURE"
