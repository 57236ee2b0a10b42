"""What a comparison is told to leave out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from callproof.errors import CallproofError
from callproof.pattern import Pattern, parse_pattern

APIS = ("ur", "ze", "cl")


@dataclass(frozen=True)
class Options:
    exact: bool = False
    """Count cache traffic, and waits on work that is already complete."""
    ignore: tuple[Pattern, ...] = ()
    apis: tuple[str, ...] = APIS

    @classmethod
    def parse(
        cls, exact: bool, ignore: Iterable[str | Mapping[str, Any]], apis: Iterable[str]
    ) -> "Options":
        """From the user's words. Each of `apis` may be a comma-separated list."""
        names = tuple(name.strip() for item in apis for name in item.split(","))
        for name in names:
            if name not in APIS:
                raise CallproofError(f"there is no API {name!r}", f"Choose from {', '.join(APIS)}.")
        patterns = tuple(parse_pattern(text, any_result=True) for text in ignore)
        return cls(exact, patterns, names or APIS)
