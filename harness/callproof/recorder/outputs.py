"""What a recording may write over: an earlier trace, and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from callproof.errors import CallproofError, explained
from callproof.trace.container import MAGIC

UNWRITABLE = "Choose a writable folder with free space."


def require_replaceable(path: Path) -> None:
    """An empty file passes for a trace, as mktemp makes one."""
    with explained(f"cannot write {path}", UNWRITABLE):
        if not path.exists():
            return
        if not path.is_file():
            raise CallproofError(f"{path} is not a regular file", "Name a file with -o.")
        with path.open("rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise CallproofError(
                    f"{path} is not a callproof trace, and would be overwritten",
                    "Choose another name for the trace, or remove that file.",
                )


@contextmanager
def superseding(output: Path) -> Iterator[None]:
    """Sets an earlier trace aside at once, so that no failure or kill lets it pass for the new."""
    require_replaceable(output)
    earlier = output.with_name(f"{output.name}.superseded")
    if moves := output.exists() and output.stat().st_size > 0:
        require_replaceable(earlier)
        with explained(f"cannot write {output}", UNWRITABLE):
            output.replace(earlier)
    try:
        yield
    except CallproofError as error:
        if not (moves and earlier.exists()):
            raise
        remedy = f"{error.remedy} The earlier trace is now {earlier}."
        raise CallproofError(error.cause, remedy.lstrip()) from error
    with suppress(OSError, CallproofError):
        require_replaceable(earlier)
        earlier.unlink()
