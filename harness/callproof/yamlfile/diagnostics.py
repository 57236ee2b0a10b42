"""Collects a file's errors, to report them all at once."""

import unicodedata
from collections.abc import Iterable
from typing import NoReturn

from callproof.errors import CallproofError
from callproof.findings import Source

_MAX_SHOWN = 50
_MAX_LISTED = 12
_EXCERPT_WIDTH = 100


class Diagnostics:
    def __init__(self) -> None:
        self._found: dict[tuple[Source, str], str] = {}
        self.count = 0
        """Repeats included, so that a reader can tell whether a part had errors."""

    def add(self, source: Source, problem: str, remedy: str) -> None:
        self.count += 1
        if "\N{NO-BREAK SPACE}" in source.text:
            remedy = "this line has a no-break space, which YAML takes for a letter: retype it"
        elif source.text.startswith("```"):
            remedy = "remove the Markdown fence"
        self._found.setdefault((source, problem), remedy)
        if len(self._found) >= _MAX_SHOWN:
            raise self._error(f"stopped after {_MAX_SHOWN} mistakes")

    def unknown(self, source: Source, what: str, word: str, known: Iterable[str]) -> None:
        """`what` is such as "key" or "parameter of zeMemFree"."""
        noun, of, owner = what.partition(" of ")
        self.add(source, f"unknown {noun} `{_clip(word)}`{of}{owner}", suggest(word, known))

    def stop(self, source: Source, problem: str, remedy: str) -> NoReturn:
        """For a mistake that makes the rest unreadable."""
        self.add(source, problem, remedy)
        raise self._error()

    def raise_any(self) -> None:
        if self._found:
            raise self._error()

    def _error(self, footer: str = "") -> CallproofError:
        lines = []
        for source, problem in sorted(self._found, key=lambda m: (m[0].line, m[0].column)):
            lines.append(f"{source}: {problem}; {self._found[source, problem]}")
            lines.extend(_pointer(source))
        return CallproofError("\n".join(lines), footer)


def suggest(word: str, known: Iterable[str]) -> str:
    from rapidfuzz import fuzz, process  # slow to load, and a valid file needs none

    choices = sorted(set(known))
    if not choices:
        return "there are none"
    nearest, likeness, _ = process.extract(
        unicodedata.normalize("NFKC", _clip(word)),
        choices,
        scorer=fuzz.ratio,
        processor=str.lower,
        limit=1,
    )[0]
    if likeness < 60 and len(choices) <= _MAX_LISTED:
        return f"expected one of {', '.join(choices)}"
    return f"did you mean `{nearest}`?"


def _clip(word: str) -> str:
    return word if len(word) <= _EXCERPT_WIDTH else f"{word[:_EXCERPT_WIDTH]}..."


def _pointer(source: Source) -> list[str]:
    if not source.text.strip():
        return []
    skipped = max(0, source.column - _EXCERPT_WIDTH * 3 // 4)
    excerpt = source.text[skipped : skipped + _EXCERPT_WIDTH].replace("\t", " ")
    return [f"    {excerpt}", f"    {'^':>{source.column - skipped}}"]
