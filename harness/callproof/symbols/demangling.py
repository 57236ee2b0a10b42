"""C++ symbols as C++, by the demangler of the C++ runtime."""

import ctypes
from collections.abc import Callable
from functools import cache


def demangle(symbol: str) -> str:
    """The symbol itself if it is not mangled, or if the runtime refuses it.

    libstdc++ refuses one of over 1,024 characters, to protect its stack.
    """
    # Without this test it would read a C function named `f` as the type `float`.
    if not (symbol.startswith("_Z") and symbol.isascii()) or not (runtime := _runtime()):
        return symbol
    cxa_demangle, free = runtime
    if not (text := cxa_demangle(symbol.encode(), None, None, None)):
        return symbol
    try:
        return ctypes.string_at(text).decode()
    finally:
        free(text)


@cache
def _runtime() -> tuple[Callable[..., int | None], Callable[[int], None]] | None:
    try:
        cxa_demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except (OSError, AttributeError):
        return None
    cxa_demangle.restype = ctypes.c_void_p
    free = ctypes.CDLL(None).free
    free.argtypes = [ctypes.c_void_p]
    return cxa_demangle, free
