"""`--device auto` on made-up machines. A broken driver must never pass by falling back."""

import os

import pytest

from callproof.errors import CallproofError
from callproof.stack import Request, Runtimes, cache_folder, resolve

INTEL, NVIDIA = 0x8086, 0x10DE
VGA, DISPLAY, NETWORK = 0x030000, 0x038000, 0x020000


@pytest.fixture
def machine(tmp_path):
    """The environment of a machine with one PCI device, a Level Zero loader and no usable GPU."""

    def build(vendor=INTEL, kind=VGA, driver="i915", node=None, **variables):
        device = tmp_path / "sys/bus/pci/devices/0000:03:00.0"
        device.mkdir(parents=True)
        (device / "vendor").write_text(f"{vendor:#06x}\n")
        (device / "class").write_text(f"{kind:#08x}\n")
        if driver:
            (tmp_path / driver).mkdir()
            (device / "driver").symlink_to(tmp_path / driver)
        if node:
            (device / "drm" / node).mkdir(parents=True)
        # Found before any driver that this machine really has.
        (tmp_path / "libze_intel_gpu.so.1").symlink_to(Runtimes().loader() / "libgcc_s.so.1")
        return {
            "PATH": os.defpath,
            "CALLPROOF_CACHE": str(cache_folder()),
            "CALLPROOF_SYSFS": str(tmp_path / "sys"),
            "LD_LIBRARY_PATH": f"{tmp_path}:{Runtimes().loader()}",
        } | variables

    return build


@pytest.mark.parametrize("hardware", [{"vendor": NVIDIA}, {"kind": NETWORK}])
def test_other_hardware_gets_the_software_device(hardware, machine):
    assert resolve(Request("2026.2"), machine(**hardware)).device == "soft"


@pytest.mark.parametrize(
    ("hardware", "remedy"),
    [
        ({}, "Update Intel's GPU driver"),
        ({"kind": DISPLAY, "driver": None}, "load the kernel module"),
        ({"driver": "vfio-pci"}, "load the kernel module"),
        ({"driver": "xe", "node": "renderD999"}, "pass /dev/dri to the container"),
        ({"ZE_AFFINITY_MASK": "7"}, "ZE_AFFINITY_MASK=7 names a device"),
    ],
)
def test_a_gpu_that_does_not_open_is_an_error(hardware, remedy, machine):
    with pytest.raises(CallproofError, match="cannot open the Intel GPU at 0000:03") as error:
        resolve(Request("2026.2"), machine(**hardware))
    assert remedy in error.value.remedy


def test_a_gpu_is_seen_when_only_its_drm_node_is_visible(machine, tmp_path):
    environ = machine()
    (tmp_path / "sys/class/drm/renderD128").mkdir(parents=True)
    (tmp_path / "sys/bus/pci/devices/0000:03:00.0").rename(tmp_path / "0000:03:00.0")
    (tmp_path / "sys/class/drm/renderD128/device").symlink_to(tmp_path / "0000:03:00.0")
    with pytest.raises(CallproofError, match="cannot open the Intel GPU at 0000:03"):
        resolve(Request("2026.2"), environ)


def test_a_driver_that_crashes_is_an_error(machine, compiled, tmp_path):
    environ = machine()
    source = tmp_path / "crash.c"
    source.write_text("__attribute__((constructor)) void crash(void) { __builtin_trap(); }")
    (tmp_path / "libze_intel_gpu.so.1").unlink()
    (tmp_path / "libze_intel_gpu.so.1").symlink_to(compiled(source, "-shared", "-fPIC"))
    with pytest.raises(CallproofError, match="the driver crashed"):
        resolve(Request("2026.2"), environ)


def test_a_gpu_that_opens_is_used(machine, tmp_path):
    environ = machine()
    soft = resolve(Request("2026.2", "soft")).environment
    (tmp_path / "libze_intel_gpu.so.1").unlink()
    (tmp_path / "libze_intel_gpu.so.1").symlink_to(soft["ZE_ENABLE_ALT_DRIVERS"])
    environ["CALLPROOF_DEVICE_OPENCL"] = soft["CALLPROOF_DEVICE_OPENCL"]
    assert resolve(Request("2026.2"), environ).device == "system"


def test_a_named_driver_that_does_not_load_is_an_error(machine):
    with pytest.raises(CallproofError, match="the driver that the environment names"):
        resolve(Request("2026.2"), machine(vendor=NVIDIA, ZE_ENABLE_ALT_DRIVERS="/absent.so"))


def test_opencl_does_not_fall_back_from_the_gpu_to_the_cpu(machine):
    stack = resolve(Request("2026.2", adapter="opencl"), machine())
    assert (stack.device, stack.environment["ONEAPI_DEVICE_SELECTOR"]) == ("system", "opencl:gpu")


def test_record_exits_2_and_runs_nothing(machine, cli, tmp_path):
    options = ["--runtime", "2026.2", "-o", "t.cptrace"]
    result = cli("record", *options, "--", "touch", "ran", cwd=tmp_path, env=machine())
    assert result.returncode == 2
    assert "--device soft" in result.stderr
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "t.cptrace").exists()
