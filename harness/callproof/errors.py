"""The one exception that callproof raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class CallproofError(Exception):
    """A question could not be answered. The command line prints it and exits with status 2."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.remedy}" if self.remedy else self.cause


def without_shared_ur(build: object) -> CallproofError:
    """Both callproof and a workload's kit may be the first to find that out."""
    return CallproofError(
        f"the build in {build} has no libur_loader.so",
        "intel/llvm links UR's loader statically by default. "
        "Configure the build with -DUR_STATIC_LOADER=OFF to get libur_loader.so.",
    )


@contextmanager
def explained(cause: str, remedy: str = "") -> Iterator[None]:
    """Turns an OSError into a CallproofError: "cannot write x: Permission denied"."""
    try:
        yield
    except OSError as error:
        raise CallproofError(f"{cause}: {error.strerror or error}", remedy) from error
