"""Ending the command as the signal would have, but only after cleaning up."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from callproof.errors import CallproofError


class _Signalled(BaseException):
    pass


def _unwind(number: int, frame: object) -> None:
    raise _Signalled(number)


@contextmanager
def unwinding() -> Iterator[None]:
    """A shell leaves a loop on Ctrl-C only if the command died of it: status 130 is not enough."""
    fatal = [it for it in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(it) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, _unwind)
    try:
        yield
    except KeyboardInterrupt:
        _die_of(signal.SIGINT)
    except _Signalled as signalled:
        _die_of(*signalled.args)
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _die_of(number: int) -> None:
    with suppress(OSError, ValueError, CallproofError):
        sys.stdout.flush()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)  # it is blocked, or this is the first process of a container
