"""Opening each API's loader, and finding its functions."""

import ctypes
import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from callproof.api import catalog
from callproof.api.bindings.call import BoundFunction
from callproof.api.bindings.memory import Handle, Memory
from callproof.api.model import Api
from callproof.errors import CallproofError, without_shared_ur


class Library:
    """Its attributes are the API's functions. Nothing is loaded before the first is used."""

    name: str
    soname: str

    def __getattr__(self, name: str) -> BoundFunction:
        if not name.startswith(self.name) or name not in self.api.functions:
            raise AttributeError(f"{self.soname} has no function {name}")
        address = self._exported(name) or self._served(name)
        setattr(self, name, function := BoundFunction(self.api, self.api.functions[name], address))
        return function

    @functools.cached_property
    def api(self) -> Api:
        return catalog.load(self.name)

    def by_name(self, name: str) -> BoundFunction:
        """The function as the driver serves it, even if the loader exports it too."""
        return BoundFunction(self.api, self.api.functions[name], self._served(name))

    def bind_all(self) -> None:
        """Does now what the first call of each exported function would, as before many forks."""
        memory = Memory(self.api)
        for name in filter(self._exported, self.api.functions):
            getattr(self, name)
            for param in self.api.functions[name].params:
                if param.depth and param.base != "void":
                    memory.allocate(param.pointee, 1)
                    memory.read(param.pointee, 0, 0)
        _ = self._releasers

    def release(self, *handles: Handle) -> None:
        """Calls the function that releases or destroys each of `handles`, in order."""
        for handle in handles:
            getattr(self, self._releasers[handle.type])(handle)

    @functools.cached_property
    def _releasers(self) -> dict[str, str]:
        names = [name for name in self.api.functions if re.search("Release|Destroy", name)]
        functions = [self.api.functions[name] for name in reversed(names)]
        return {it.params[0].type: it.name for it in functions if len(it.params) == 1 and it.uses}

    @functools.cached_property
    def _library(self) -> ctypes.CDLL:
        beside_python = Path(sys.prefix, "lib", self.soname)  # where Intel's wheels put it
        runtime = os.environ.get("CALLPROOF_RUNTIME_PREFIX")
        try:
            return ctypes.CDLL(self.soname)
        except OSError as error:
            is_absent = str(error).startswith(f"{self.soname}:")
            if runtime and is_absent and self.name == "ur":
                raise without_shared_ur(runtime) from error
            if beside_python.exists():
                return ctypes.CDLL(str(beside_python))
            if not runtime:
                release = catalog.UR_RELEASES[-1]
                remedy = f"Run the workload under `callproof record --runtime {release}`."
            elif is_absent:
                remedy = "Install this loader, or use --device soft, which brings its own."
            else:
                remedy = "Put the libraries that it needs on LD_LIBRARY_PATH."
            raise CallproofError(f"cannot load {self.soname}: {error}", remedy) from error

    def _exported(self, name: str) -> int:
        symbol = getattr(self._library, name, None)
        return ctypes.cast(symbol, ctypes.c_void_p).value or 0 if symbol else 0

    def _served(self, name: str) -> int:
        raise AttributeError(f"{self.soname} does not export {name}")


class UnifiedRuntime(Library):
    name = "ur"
    soname = "libur_loader.so.0"

    @functools.cached_property
    def api(self) -> Api:
        """All releases claim one version, so they are told apart by what they export."""
        releases = [catalog.load("ur", release) for release in catalog.UR_RELEASES]
        names = [set(api.functions) for api in releases]
        telling = set.union(*names) - set.intersection(*names)
        exported = set(filter(self._exported, telling))
        for api in releases:
            if telling.intersection(api.functions) == exported:
                return api
        for header in self._headers():
            return catalog.parse_ur_header(header)
        raise CallproofError(
            f"this {self.soname} is none of UR {', '.join(catalog.UR_RELEASES)}",
            "Install its ur_api.h in the include folder beside its lib folder.",
        )

    def _headers(self) -> Iterator[Path]:
        for path in set(re.findall(r"/.*/libur_loader\.so", Path("/proc/self/maps").read_text())):
            yield from Path(path).parent.parent.glob("include/**/ur_api.h")


class LevelZero(Library):
    name = "ze"
    soname = "libze_loader.so.1"
    driver: Handle | None = None
    """The driver that serves functions by name; the first one, unless set."""

    def _served(self, name: str) -> int:
        self.driver = self.driver or self.zeDriverGet()[0]
        return int(self.zeDriverGetExtensionFunctionAddress(self.driver, name))


class OpenCL(Library):
    name = "cl"
    soname = "libOpenCL.so.1"
    platform: Handle | None = None
    """The platform that serves functions by name; the first one, unless set."""

    def _served(self, name: str) -> int:
        self.platform = self.platform or self.clGetPlatformIDs()[0]
        if address := self.clGetExtensionFunctionAddressForPlatform(self.platform, name):
            return int(address)
        raise AttributeError(f"the OpenCL platform does not serve {name}")
