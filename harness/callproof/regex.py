"""Regular expressions that take time linear in the text, whatever they are."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any


@dataclass(frozen=True)
class Regex:
    """Raises ValueError if `pattern` is not one. `^` and `$` match at each line."""

    pattern: str

    def __post_init__(self) -> None:
        _compiled(self.pattern)

    def search(self, text: str) -> bool:
        return _compiled(self.pattern).search(text.encode(errors="replace")) is not None

    def replace(self, text: str, replacement: str) -> str:
        """Each match that is not empty."""
        new, data = replacement.encode(), text.encode(errors="replace")
        replaced: bytes = _compiled(self.pattern).sub(lambda it: it[0] and new, data)
        return replaced.decode(errors="replace")


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]  # most checks need none, and it is slow to load

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(f"(?m){pattern}".encode(errors="replace"), options)
    except re2.error as error:
        (reason,) = error.args
        text = reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)
        raise ValueError(text.replace("(?m)", "")) from None
