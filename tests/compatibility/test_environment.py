"""The environment variables that release 0.1.0 documented still do what they did."""

import sys
from pathlib import Path

import pytest

from callproof.stack import Runtimes

ARITHMETIC = Path(__file__).parents[2] / "expectations/kernels/arithmetic.spv"
DEVICE_SETTINGS = (
    "API_VERSION COUNT DRIVER_VERSION EXTENSIONS GRAPH_FLAGS ID INTEGRATED IP_VERSION "
    "MUTABLE_FLAGS QUEUE_GROUPS SCHEDULE SEED"
)
ZE_INIT = "import ctypes; ctypes.CDLL('libze_loader.so.1').zeInit(0)"


def kit(code):
    return [sys.executable, "-c", f"from callproof.api.kit import *; {code}"]


@pytest.mark.parametrize("name", [f"CALLPROOF_DEVICE_{it}" for it in DEVICE_SETTINGS.split()])
def test_the_software_device_reads_a_setting(recorded, name):
    run = recorded([sys.executable, "-c", ZE_INIT], env={name: "nonsense"}).run
    assert f"{name} is 'nonsense'" in run.stderr


@pytest.mark.parametrize("name", ["CALLPROOF_DEVICE_OPENCL", "CALLPROOF_DEVICE_OPENCL_DEVICE"])
def test_the_software_device_is_told_where_to_execute(recorded, name):
    run = recorded(["env", f"{name}=nonsense", *kit(f"ZeDevice().build('{ARITHMETIC}')")]).run
    assert run.status
    assert "nonsense" in run.stderr


def test_kernels_from_source(recorded):
    command = kit(f"UrDevice().program('{ARITHMETIC}')")
    trace = recorded(command, env={"CALLPROOF_KERNELS": "source"}).trace
    assert len(trace.named("urProgramCreateWithBinary")) == 1


@pytest.mark.parametrize(("executes", "status"), [("0", 0), ("1", 1)])
def test_results_are_verified_only_where_work_executes(recorded, executes, status):
    command = ["env", f"CALLPROOF_EXECUTES={executes}", *kit("verify(1, 2)")]
    assert recorded(command).run.status == status


@pytest.mark.parametrize(
    ("name", "below"),
    [("CALLPROOF_CACHE", ""), ("XDG_CACHE_HOME", "callproof"), ("HOME", ".cache/callproof")],
)
def test_the_cache(cli, tmp_path, name, below):
    (prefix := tmp_path / below / "runtimes/2026.2.1").mkdir(parents=True)
    env = {"CALLPROOF_CACHE": "", "XDG_CACHE_HOME": "", name: str(tmp_path)}
    assert cli("runtimes", "path", "2026.2", env=env).stdout == f"{prefix}\n"


def test_the_conda_channel(cli, tmp_path):
    (tmp_path / "runtimes").symlink_to(Runtimes().add("2026.2").parent)
    channel = (tmp_path / "mirror").as_uri()
    env = {"CALLPROOF_CACHE": str(tmp_path), "CALLPROOF_CONDA_CHANNEL": channel}
    assert channel in cli("runtimes", "add", "2026.2", env=env).stderr


def test_sysfs(cli, tmp_path):
    (gpu := tmp_path / "class/drm/card0/device").mkdir(parents=True)
    (gpu / "vendor").write_text("0x8086\n")
    env = {"CALLPROOF_CACHE": str(tmp_path), "CALLPROOF_SYSFS": str(tmp_path)}
    assert "load the kernel module" in cli("doctor", env=env).stdout
