"""Comparing what two runs printed, but for what is masked and what varies among the saved runs."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from callproof.differ.alignment import align
from callproof.differ.difference import Altered
from callproof.regex import Regex

_SHOWN_LINES = 10
_LINE_LENGTH = 100
_MASK = "<masked>"
_NUMBER = r"0x[0-9a-fA-F]+|[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_WORD = re.compile(rf"(?:{_NUMBER})(?![a-fA-F]*\d)|\w+|\S")
_IS_NUMBER = re.compile(_NUMBER).fullmatch


class OutputChanges(NamedTuple):
    lines: tuple[Altered, ...]
    varying: int
    """How many lines differ among the saved runs, and so are compared only in part."""


def changed_lines(saved: Sequence[str], new: str, masks: Sequence[Regex]) -> OutputChanges:
    first, *repeats, last = runs = [_lines(it, masks) for it in (*saved, new)]
    numbers = [list(range(1, len(it) + 1)) for it in (first, last)]
    if any(_is_shuffled(first, it) for it in repeats):  # as by threads or ranks
        numbers = [
            sorted(n, key=lambda at: it[at - 1])
            for n, it in zip(numbers, (first, last), strict=True)
        ]
        first, *repeats, last = map(sorted, runs)
    variation = _Variation(first, repeats)
    found = []
    for old, now in () if last in repeats else _unequal(first, last):
        before, after = (None if at is None else it[at] for at, it in ((old, first), (now, last)))
        if not variation.allows(old, before, after):
            number = numbers[1][now] if now is not None else numbers[0][old or 0]
            found.append(Altered(f"line {number}", before, after))
    return OutputChanges(tuple(found), variation.lines)


def spelled_changes(lines: Sequence[Altered]) -> list[str]:
    """The first few, such as `line 3: 'sum 7' -> 'sum 0'`."""
    texts = [
        f"{it.name}: {_quoted(it.before, it.after)} -> {_quoted(it.after, it.before)}"
        for it in lines[:_SHOWN_LINES]
    ]
    return texts + ([f"... and {len(rest):,} more"] if (rest := lines[_SHOWN_LINES:]) else [])


def _quoted(line: str | None, other: str | None) -> str:
    """Of a long line, the part where it begins to differ."""
    if line is None:
        return "(absent)"
    same = next(
        (n for n, (a, b) in enumerate(zip(line, other or "", strict=False)) if a != b),
        min(len(line), len(other or "")),
    )
    start = max(same - _LINE_LENGTH // 2, 0) if same >= _LINE_LENGTH else 0
    end = start + _LINE_LENGTH
    return "..." * bool(start) + repr(line[start:end]) + "..." * (end < len(line))


class _Variation:
    """How the repeats of a run differ from it."""

    def __init__(self, first: list[str], repeats: Sequence[list[str]]) -> None:
        self._variants: dict[int, list[list[str]]] = {}
        self._optional: set[tuple[str, ...]] = set()
        for lines in repeats:
            for old, new in _unequal(first, lines):
                if old is not None and new is not None:
                    self._variants.setdefault(old, []).append(_words(lines[new]))
                else:
                    self._optional.add(_outline(lines[new or 0] if old is None else first[old]))
        self.lines = len(self._variants) + len(self._optional)

    def allows(self, place: int | None, before: str | None, after: str | None) -> bool:
        if before is None or after is None or place is None:
            return _outline(before or after or "") in self._optional
        if place not in self._variants:
            return False
        known, words = [_words(before), *self._variants[place]], _words(after)
        if any(len(it) != len(known[0]) for it in known):
            return all(_may_be(*it) for it in _common_ends(known, words))
        columns = zip(*known, strict=True)
        return len(words) == len(known[0]) and all(map(_may_be, columns, words))


def _common_ends(known: list[list[str]], words: list[str]) -> Iterator[tuple[Sequence[str], str]]:
    """Of lines with more or fewer words: those with which all begin and end, and the new ones."""
    for step in (1, -1):
        columns = zip(*(it[::step] for it in known), strict=False)
        for column, word in zip(columns, [*words[::step], ""], strict=False):
            if len(set(column)) > 1:
                break
            yield column, word


def _may_be(known: Sequence[str], word: str) -> bool:
    """A word that varies may be any, and a number any number: not `nan`."""
    if len(set(known)) == 1:
        return word == known[0]
    return bool(_IS_NUMBER(word)) or not all(map(_IS_NUMBER, known))


def _lines(text: str, masks: Sequence[Regex]) -> list[str]:
    for mask in masks:
        text = mask.replace(text, _MASK)
    return [it for it in text.removesuffix("\n").split("\n") if it != _MASK] if text else []


def _words(line: str) -> list[str]:
    return [it[0] for it in _WORD.finditer(line)]


def _outline(line: str) -> tuple[str, ...]:
    return tuple("0" if _IS_NUMBER(it) else it for it in _words(line))


def _is_shuffled(one: list[str], other: list[str]) -> bool:
    return one != other and sorted(one) == sorted(other)


def _unequal(a: list[str], b: list[str]) -> Iterator[tuple[int | None, int | None]]:
    """The places of the lines that changed, went or came."""
    if a == b:
        return
    numbers: dict[object, int] = {}
    keys_a, keys_b = (
        [
            np.array([numbers.setdefault(it, len(numbers)) for it in texts], np.int32)
            for texts in (lines, map(_outline, lines))
        ]
        for lines in (a, b)
    )
    pairs = [(i, j) for i, j in enumerate(align(keys_a, keys_b).tolist()) if j >= 0]
    next_a = next_b = 0
    for i, j in (*pairs, (len(a), len(b))):
        yield from zip_longest(range(next_a, i), range(next_b, j))
        if i < len(a) and a[i] != b[j]:
            yield i, j
        next_a, next_b = i + 1, j + 1
