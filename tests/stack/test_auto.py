"""`--device auto` on made-up machines. A broken driver must never pass by falling back."""

import os

import pytest

from callproof.errors import CallproofError
from callproof.stack import Request, Runtimes, cache_folder, resolve

INTEL, NVIDIA, MICROSOFT = 0x8086, 0x10DE, 0x1414
VGA, DISPLAY, NETWORK = 0x030000, 0x038000, 0x020000
WSL = "usr/lib/wsl/drivers"
INTEL_IN_WSL = f"{WSL}/iigd_dch.inf_amd64_0/libwsl_compute_helper.so"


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


@pytest.mark.parametrize("hardware", [{}, {"vendor": MICROSOFT, "driver": "dxgkrnl"}])
def test_a_gpu_that_opens_is_used(hardware, machine, tmp_path):
    environ = machine(**hardware)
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


def test_opencl_on_the_system_means_its_gpu_if_it_has_one(machine, tmp_path):
    request, environ = Request("2026.2", "system", "opencl"), machine()
    assert resolve(request, environ).environment["ONEAPI_DEVICE_SELECTOR"] == "opencl:gpu"
    environ["CALLPROOF_SYSFS"] = str(tmp_path / "empty")
    assert resolve(request, environ).environment["ONEAPI_DEVICE_SELECTOR"] == "opencl:*"


def test_opencl_says_why_it_cannot_reach_the_gpu(machine):
    with pytest.raises(CallproofError, match="pass /dev/dri to the container"):
        resolve(Request("2026.2", adapter="opencl"), machine(node="renderD999"))


def test_the_remedy_is_for_the_gpu_that_is_nearest_to_working(machine, tmp_path):
    environ = machine(node="renderD999")
    integrated = tmp_path / "sys/bus/pci/devices/0000:00:02.0"
    integrated.mkdir()
    (integrated / "vendor").write_text(f"{INTEL:#06x}\n")
    (integrated / "class").write_text(f"{VGA:#08x}\n")
    with pytest.raises(CallproofError, match=r"(?s)at 0000:03.*pass /dev/dri"):
        resolve(Request("2026.2"), environ)


def create(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()


@pytest.mark.parametrize(
    ("driver", "files", "remedy"),
    [
        (None, ["dev/dxg"], "both in Windows and here"),
        (None, ["dev/dxg", f"{WSL}/nv/libcuda.so", INTEL_IN_WSL], "both in Windows and here"),
        (None, ["sys/class/misc/dxg/dev"], "pass /dev/dxg and /usr/lib/wsl"),
        ("dxgkrnl", [], "pass /dev/dxg and /usr/lib/wsl"),
    ],
)
def test_wsl_does_not_fall_back(driver, files, remedy, machine, tmp_path):
    environ = machine(vendor=MICROSOFT, driver=driver)
    create(tmp_path, *files)
    with pytest.raises(CallproofError, match="cannot open the GPU of WSL") as error:
        resolve(Request("2026.2"), environ)
    assert remedy in error.value.remedy


def test_wsl_with_another_vendors_gpu_gets_the_software_device(machine, tmp_path):
    environ = machine(vendor=MICROSOFT, driver="dxgkrnl")
    create(tmp_path, "dev/dxg", f"{WSL}/nv/libcuda.so")
    assert resolve(Request("2026.2"), environ).device == "soft"


def test_record_exits_2_and_runs_nothing(machine, cli, tmp_path):
    options = ["--runtime", "2026.2", "-o", "t.cptrace"]
    result = cli("record", *options, "--", "touch", "ran", cwd=tmp_path, env=machine())
    assert result.returncode == 2
    assert "--device soft" in result.stderr
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "t.cptrace").exists()
