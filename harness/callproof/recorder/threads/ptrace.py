"""Stops one thread for a moment, in a way that its program cannot tell."""

import ctypes
import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from callproof.recorder.threads.unwinding import (
    RESULT,
    SYSTEM_CALL,
    USER_REGISTERS,
    Registers,
    registers_of,
)

_POKEUSER, _GETREGS, _DETACH, _SEIZE, _INTERRUPT = 6, 12, 17, 0x4206, 0x4207
_ALL_CHILDREN = 0x40000000
_RESTART_UNLESS_HANDLED = -514
_PATIENCE_S = 0.5

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_long, ctypes.c_long]


@contextmanager
def stopped(tid: int) -> Iterator[Registers]:
    """Raises OSError. A thread that will not stop is let go only when the calling thread ends."""
    _ptrace(_SEIZE, tid)
    _ptrace(_INTERRUPT, tid)
    status = _wait(tid)
    # A signal that came first has stopped it instead, and must still be delivered.
    signal = 0 if status >> 16 else os.WSTOPSIG(status)
    try:
        buffer = ctypes.create_string_buffer(USER_REGISTERS.size)
        _ptrace(_GETREGS, tid, 0, ctypes.addressof(buffer))
        words = USER_REGISTERS.unpack(buffer.raw)
        if words[SYSTEM_CALL] >= 0 and words[RESULT] == -errno.EINTR and not signal:
            # The kernel restarts most waits after a stop, but not `epoll_wait` and a few others.
            _ptrace(_POKEUSER, tid, 8 * RESULT, _RESTART_UNLESS_HANDLED)
        yield registers_of(words)
    finally:
        with suppress(ProcessLookupError):
            _ptrace(_DETACH, tid, 0, signal)


def _wait(tid: int) -> int:
    deadline = time.monotonic() + _PATIENCE_S
    while not (found := os.waitpid(tid, os.WNOHANG | _ALL_CHILDREN))[0]:
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.0002)
    if not os.WIFSTOPPED(found[1]):
        raise ProcessLookupError
    return found[1]


def _ptrace(request: int, tid: int, address: int = 0, data: int = 0) -> None:
    if _libc.ptrace(request, tid, address, data):
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
