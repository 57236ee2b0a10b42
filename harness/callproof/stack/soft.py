"""`--device soft`: callproof's own Level Zero driver, which executes kernels through OpenCL."""

from collections.abc import Mapping
from pathlib import Path

from callproof import _native
from callproof.errors import CallproofError
from callproof.stack.runtimes import Runtimes
from callproof.stack.search_path import search_first, search_last

LIBRARY = "libcallproof_device.so"
STRICT_MEMORY = "CALLPROOF_DEVICE_STRICT_MEMORY"


def configure(
    environment: dict[str, str], profile: str, opencl_device: str | None, runtimes: Runtimes
) -> None:
    """Make the software device the only Level Zero driver, and its executor the only ICD."""
    if profile:
        from callproof.stack.profiles import profile_variables  # YAML is slow to load

        environment |= profile_variables(profile)
    environment["ZE_ENABLE_ALT_DRIVERS"] = str(_native.installed(f"lib/{LIBRARY}"))
    search_first(environment, runtimes.loader())
    environment["CALLPROOF_ZE_LOADER"] = str(runtimes.loader() / "libze_loader.so.1")

    implementation, _, which = (opencl_device or "cpu").partition(":")
    if implementation == "cpu":
        folder = runtimes.cpu_opencl()
        search_last(environment, folder)
        library = str(folder / "libintelocl.so")
        environment.setdefault("CL_CONFIG_CPU_O0_VECTORIZATION", "1")  # for kernels in lock step
        if environment.get("CALLPROOF_DEVICE_LINEAR_SUB_GROUPS") == "1":
            environment["CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION"] = "-1"
    else:
        library = _icd_library(implementation, environment)
    environment["CALLPROOF_DEVICE_OPENCL"] = environment["OCL_ICD_FILENAMES"] = library
    if which:
        environment["CALLPROOF_DEVICE_OPENCL_DEVICE"] = which
    # Khronos's loader adds the vendors' folder to the file names; ocl-icd reads only this.
    environment["OCL_ICD_VENDORS"] = library


def add_opencl_twin(environment: dict[str, str]) -> None:
    """For libraries that compile through OpenCL. It runs nothing, so SYCL must not see it."""
    terms = environment.get("ONEAPI_DEVICE_SELECTOR", "").lower().split(";")
    if {it.partition(":")[0] for it in terms if not it.startswith("!")} == {"level_zero"}:
        environment["OCL_ICD_FILENAMES"] += f":{environment['ZE_ENABLE_ALT_DRIVERS']}"


def is_named(environ: Mapping[str, str]) -> bool:
    return LIBRARY in environ.get("ZE_ENABLE_ALT_DRIVERS", "")


def has_own_addresses(environ: Mapping[str, str]) -> bool:
    """On any OpenCL but Intel's CPU runtime, its memory comes from that implementation."""
    return "intelocl" in Path(environ.get("CALLPROOF_DEVICE_OPENCL") or "intelocl").name


def opencl_implementations(environ: Mapping[str, str]) -> dict[str, str]:
    """The libraries of the machine's OpenCL implementations, by the name of their `.icd` file."""
    vendors = Path(environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    files = (icd for icd in sorted(vendors.glob("*.icd")) if icd.is_file())
    return {icd.stem: icd.read_text(errors="replace").strip() for icd in files}


def _icd_library(name: str, environ: dict[str, str]) -> str:
    if "/" in name:
        if not Path(name).is_file():
            raise CallproofError(f"the OpenCL library {name} does not exist")
        return str(Path(name).absolute())
    if ".so" in name:
        return name
    known = opencl_implementations(environ)
    if name not in known:
        raise CallproofError(
            f"this machine has no OpenCL implementation named {name!r}",
            f"Give --opencl-device one of {', '.join(['cpu', *known])}, or an ICD's library.",
        )
    return known[name]
