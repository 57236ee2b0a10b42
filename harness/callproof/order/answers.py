"""What the order model answers with. Calls are ids; objects are names such as `event#7`."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class Explanation:
    """A statement about a call, and the statements that it follows from."""

    call: int | None
    text: str
    causes: tuple["Explanation", ...] = ()


class Ordering(StrEnum):
    BEFORE = "before"
    AFTER = "after"
    NESTED = "nested"
    UNORDERED = "unordered"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Relation:
    """How the work of one call stands to the work of another."""

    ordering: Ordering
    text: str
    chain: tuple[Explanation, ...] = ()
    """The links that order them, from the earlier call to the later."""


@dataclass(frozen=True, slots=True)
class Wait:
    event: str
    signaller: int | None
    """The call that appended or made the signal; None if the trace has none."""


@dataclass(frozen=True, slots=True)
class Command:
    """One run of a device command. A list that is submitted twice gives two for each append."""

    call: int
    cmdlist: str
    """The command list, or the OpenCL queue, that it was appended to."""
    process: int
    waits: tuple[Wait, ...]
    signals: str | None
    submitted: int | None
    """The call that handed it to the device; None if none did."""
    completed: int | None
    """The first call by which the host knew that it had finished; None if it never did."""
    certain: bool = True
    """False if only the calls near it were read, so that None means "not among those"."""
