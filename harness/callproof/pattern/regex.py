"""Regular expressions."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Regex:
    """Raises ValueError if `pattern` is not one. `^` and `$` match at each line."""

    pattern: str

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise ValueError(str(error)) from None

    def search(self, text: str) -> bool:
        return re.search(self.pattern, text, re.MULTILINE) is not None
