"""The lines of an expectation file that a finding is about."""

import textwrap
from pathlib import Path

from callproof.findings import Source
from callproof.report.style import shortened

_MAX_BEFORE = 8
_MAX_AFTER = 3
_MAX_WIDTH = 240


def source_snippet(source: Source, entry: Source | None) -> list[tuple[int, str]]:
    """Numbered lines from the start of the entry to the source, and those that continue it."""
    lines = _lines_of(source)
    if not lines:
        return [(source.line, shortened(source.text.strip(), _MAX_WIDTH))] if source.text else []
    first = last = source.line
    if entry and entry.path == source.path and entry.line < source.line:
        first = max(entry.line, source.line - _MAX_BEFORE)
    for line in lines[source.line : source.line + _MAX_AFTER]:
        if not line.strip() or _indent(line) <= _indent(lines[source.line - 1]):
            break
        last += 1
    block = textwrap.dedent("\n".join(lines[first - 1 : last])).split("\n")
    return [(number, shortened(text, _MAX_WIDTH)) for number, text in enumerate(block, first)]


def _lines_of(source: Source) -> list[str]:
    """The file's lines, or none if it cannot be read as it was when it was checked."""
    path = Path(source.path)
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n") if path.is_file() else []
    except (OSError, UnicodeError):
        return []
    unchanged = (
        0 < source.line <= len(lines) and lines[source.line - 1].strip() == source.text.strip()
    )
    return lines if unchanged else []


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
