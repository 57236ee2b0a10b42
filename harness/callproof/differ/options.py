"""What a comparison is told to leave out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from callproof.api.model import API_NAMES
from callproof.errors import CallproofError
from callproof.options import listed
from callproof.pattern import Pattern, parse_pattern


@dataclass(frozen=True)
class Options:
    exact: bool = False
    """Count cache traffic, and waits on work that is already complete."""
    ignore: tuple[Pattern, ...] = ()
    apis: tuple[str, ...] = API_NAMES

    @classmethod
    def parse(
        cls, exact: bool, ignore: Iterable[str | Mapping[str, Any]], apis: Iterable[str]
    ) -> "Options":
        """From the user's words. Each of `apis` may be a comma-separated list."""
        names = tuple(listed(apis))
        for name in names:
            if name not in API_NAMES:
                raise CallproofError(
                    f"there is no API {name!r}", f"Choose from {', '.join(API_NAMES)}."
                )
        patterns = tuple(parse_pattern(text, any_result=True) for text in ignore)
        return cls(exact, patterns, names or API_NAMES)
