"""Styled text that is safe to show, whatever a workload put into it."""

import os
import re
import shutil
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self, TextIO

Style = Literal[
    "", "ur", "driver", "object", "string", "faint", "fold", "strong", "good", "bad", "warn"
]

_ANSI: dict[Style, str] = {
    "ur": "1",
    "driver": "34",
    "object": "36",
    "string": "32",
    "faint": "2",
    "fold": "35",
    "strong": "1",
    "good": "1;32",
    "bad": "1;31",
    "warn": "33",
}
# Controls, marks that break or reorder a line, undecodable bytes, and what XML forbids.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
    "\ud800-\udfff\ufffe\uffff]"
)
_MIN_ROOM = 30
_UNDECODED_BYTES = range(0xDC80, 0xDD00)


class Span(NamedTuple):
    """A piece of a line. `key` tells which object it names."""

    text: str
    style: Style = ""
    key: str = ""


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey or XML would refuse. Keeps newlines and tabs."""
    return text if text.isprintable() else _UNSAFE.sub(_escape, text)


def one_line(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\n", r"\n").replace("\t", r"\t")


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code in _UNDECODED_BYTES:
        return f"\\x{code & 0xFF:02x}"
    return f"\\x{code:02x}" if code < 0x80 else f"\\u{code:04x}"


class Look(NamedTuple):
    """How lines are laid out. They are not wrapped if `width` is 0."""

    color: bool = False
    width: int = 0
    backtraces: bool = False
    """Every frame of a call, and not just the first of the user's own."""

    @classmethod
    def of(cls, stream: TextIO, backtraces: bool = False) -> Self:
        width = shutil.get_terminal_size().columns if stream.isatty() else 0
        return cls(use_color(stream), width, backtraces)


def use_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(spans: Iterable[Span], color: bool = False) -> str:
    """One line of terminal text."""
    if not color:
        return one_line("".join([span.text for span in spans]))
    return "".join(
        f"\x1b[{_ANSI[style]}m{one_line(text)}\x1b[0m" if style else one_line(text)
        for text, style, _ in spans
    )


def wrapped(margin: list[Span], spans: list[Span], width: int, hanging: str) -> list[list[Span]]:
    """Lines that break after a separator. All but the first begin with `hanging`."""
    used = sum(len(span.text) for span in margin)
    indent = len(hanging)
    if width < indent + _MIN_ROOM:
        return [margin + spans]
    lines, word = [list(margin)], []
    for position, span in enumerate(spans, start=1):
        word.append(span)
        if span.text.endswith((" ", "{")) or position == len(spans):
            size = sum(len(part.text) for part in word)
            if used + size > width and used > indent:
                lines.append([Span(hanging, "faint")])
                used = indent
            lines[-1] += word
            used, word = used + size, []
    return lines


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."
