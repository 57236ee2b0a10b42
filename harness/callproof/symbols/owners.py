"""Tells whose code a frame is in, by its library, its source file and its function."""

import os
import re
from functools import cache

from callproof.symbols.frames import Frame, Owner

_SYSTEM_LIBRARY = re.compile(
    r"(?:ld-linux|ld-2|linux-vdso|_cffi_backend|_ctypes|libcallproof_|vgpreload_).*"
    r"|lib(?:c|m|dl|pthread|stdc\+\+|c\+\+|gcc_s|gomp|ffi|[atm]san)[.-].*"
)
_INTERPRETER = re.compile(r"python[\d.]*[td]*|libpython3.*")
_INTEL_LIBRARY = re.compile(
    r"lib(?:sycl|OpenCL|umf|xptifw|intelocl|igdrcl|dnnl|ccl|iomp5|omptarget|tbb|mpi|pti_view)[.-].*"
    r"|lib(?:ur_(?:loader|adapter_)|ze_(?:loader|intel_|tracing_|validation_)|mkl_|onemath_).*"
    r"|lib(?:DPCTLSyclInterface|dpnp_backend_c)\..*"
)
_PLATFORM_PATH = re.compile(
    r"/(?:site|dist)-packages/(?:dpnp|dpctl|cffi)/(?!tests/)|/callproof/api/(?:kit|bindings)/"
    r"|/lib(?:64)?/python3\.\d+t?/(?!(?:site|dist)-packages/)|^<frozen "
    r"|/include/(?:sycl|CL|oneapi|level_zero|unified-runtime|xpti|c\+\+)/|/usr/include/"
)
_PACKAGE_PATH = re.compile(r"/(?:site|dist)-packages/|^(?:/usr)?/(?:lib|lib64|s?bin)/|^/opt/intel/")
_PLATFORM_FUNCTION = re.compile(
    r"(?:sycl|cl::sycl|oneapi|std|__gnu_cxx|ur|ur_\w+_layer|ur_loader|ur_lib)::"
    r"|(?:_start|xptiNotifySubscribers)$"
)
"""Templates and static libraries put these into the user's own binary."""
_ENTRY_SCRIPT = re.compile(r"/bin/[^/.]+$")
"""What pip writes to start an installed program."""


def is_system_library(module: str) -> bool:
    return is_interpreter(module) or bool(_SYSTEM_LIBRARY.fullmatch(module.rpartition("/")[2]))


def is_interpreter(module: str) -> bool:
    return bool(_INTERPRETER.fullmatch(module.rpartition("/")[2]))


@cache
def owner_of_module(module: str) -> Owner:
    folder, _, name = module.rpartition("/")
    if not module or is_system_library(module) or _INTEL_LIBRARY.fullmatch(name):
        return Owner.PLATFORM
    in_conda = folder.endswith("/lib") and os.access(f"{folder}/../conda-meta", os.F_OK)
    return max(_owner_of_path(module), Owner.PACKAGE if in_conda else Owner.USER)


def native_frame(function: str, file: str, line: int, module: str, address: int) -> Frame:
    by_name = Owner.PLATFORM if _PLATFORM_FUNCTION.match(function) else Owner.USER
    owner = max(owner_of_module(module), _owner_of_path(file), by_name)
    return Frame(function, file, line, module, address, owner)


def python_frame(function: str, file: str, line: int) -> Frame:
    least = Owner.PACKAGE if _ENTRY_SCRIPT.search(file) else Owner.USER
    return Frame(function, file, line, owner=max(_owner_of_path(file), least))


def _owner_of_path(path: str) -> Owner:
    if _PLATFORM_PATH.search(path):
        return Owner.PLATFORM
    return Owner.PACKAGE if _PACKAGE_PATH.search(path) else Owner.USER
