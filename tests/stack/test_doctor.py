"""`callproof doctor` on a sound machine and on three that lack something."""

import re

import pytest

from callproof.stack import Runtimes


@pytest.fixture
def machine(tmp_path):
    """No GPU, and a cache that holds just one runtime."""
    prefix = Runtimes().add("2026.2")
    (tmp_path / "runtimes").mkdir()
    (tmp_path / "runtimes" / prefix.name).symlink_to(prefix)
    (tmp_path / "shared").mkdir()
    for part in Runtimes().shared():
        (tmp_path / "shared" / part.name).symlink_to(part)
    return {"CALLPROOF_CACHE": str(tmp_path), "CALLPROOF_SYSFS": str(tmp_path)}


def sections(result):
    return {part.partition("\n")[0]: part for part in result.stdout.split("\n\n")}


def test_every_device_and_runtime_is_tried(cli, machine, driver_22_43):
    result = cli("doctor", env=machine)
    report = sections(result)
    assert result.returncode == 0, result.stdout
    assert "no Intel GPU" in report["Device system"]
    soft = report["Device soft (the default here)"]
    assert re.search(r"engines: 1 compute, \d copy", soft)
    assert re.search(r"\d+ calls recorded; right result \(simulated device\)", soft)
    assert "1.3.24595" in report["Device intel-sim"]
    assert "accepted, not executed" in report["Device intel-sim"]
    assert re.search(r"2026\.2\.\d+ +\d+ calls recorded", report["Unified Runtime on soft"])


def test_an_empty_cache_is_reported_and_not_filled(cli, tmp_path):
    result = cli("doctor", env={"CALLPROOF_CACHE": str(tmp_path), "CALLPROOF_SYSFS": str(tmp_path)})
    assert result.returncode == 2
    assert "callproof runtimes add 2026.2" in result.stdout
    assert not list(tmp_path.iterdir())


def test_a_broken_cpu_runtime_is_noticed(cli, machine, tmp_path):
    (part,) = tmp_path.glob("shared/opencl-*")
    part.unlink()
    part.mkdir()
    result = cli("doctor", env=machine)
    assert result.returncode == 2
    assert "a tiny workload failed" in sections(result)["Device soft (the default here)"]


def test_a_working_software_device_does_not_excuse_a_broken_gpu(cli, machine, tmp_path):
    gpu = tmp_path / "class/drm/card0/device"
    gpu.mkdir(parents=True)
    (gpu / "vendor").write_text("0x8086\n")
    result = cli("doctor", env=machine)
    assert result.returncode == 2
    assert "load the kernel module" in sections(result)["Device system (the default here)"]
    assert "right result" in sections(result)["Device soft"]
