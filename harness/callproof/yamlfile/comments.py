"""YAML that stands in a source file's comments, a line after each `CALLPROOF:`."""

import json
import re
from dataclasses import dataclass
from difflib import get_close_matches

from callproof.findings import Source
from callproof.yamlfile.diagnostics import Diagnostics

PREFIX = "CALLPROOF"
EXAMPLE = f"begin each line with `// {PREFIX}:` or `# {PREFIX}:`"

_LEADER = r"(?<![\"'`/#])(?://[/!]?|#+|[!;]+)"
"""Of C++, Python, Fortran and LLVM's IR. After a quote it is text."""
_OURS = re.compile(rf"{_LEADER}\s*{PREFIX}:\s?")
_LOOKALIKE = re.compile(rf"(?:^|{_LEADER}|/\*)[\s*]*(?P<word>[A-Za-z][\w-]*)(?P<colon>\s*:(?!:))?")
_LIT_COMMAND = re.compile(r"\b(?:RUN|DEFINE|REDEFINE):")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Comments:
    lines: tuple[Source, ...]
    """Where the YAML begins in each."""

    @property
    def text(self) -> str:
        return "\n".join(it.text[it.column - 1 :] for it in self.lines)

    def locate(self, place: Source) -> Source:
        """A place in `text`, as one in the file."""
        line = self.lines[min(place.line, len(self.lines)) - 1]
        past_the_end = place.line > len(self.lines)
        column = len(line.text) + 1 if past_the_end else line.column + place.column - 1
        return Source(line.path, line.line, column, line.text)


def comments_in(
    data: bytes, path: str, diagnostics: Diagnostics, is_source: bool
) -> Comments | None:
    """None if there are none. One that only looks like ours is a mistake, as it checks nothing."""
    encoding = json.detect_encoding(data)
    # The rest of the file is the compiler's business, which takes Latin-1 too.
    text = data.decode(encoding, "surrogateescape" if "8" in encoding else "replace")
    ours, lookalikes = [], []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        code = _LIT_COMMAND.split(line, maxsplit=1)[0]
        if found := _OURS.search(code):
            ours.append(Source(path, number, found.end() + 1, line))
        elif like := next(filter(_is_meant_for_us, _LOOKALIKE.finditer(code)), None):
            lookalikes.append(Source(path, number, like.start("word") + 1, line))
    for source in lookalikes if ours or is_source else ():
        diagnostics.add(source, f"this is not a {PREFIX} comment, and would be ignored", EXAMPLE)
    if not ours:
        diagnostics.raise_any()
        return None
    for source in ours:
        if bad := _UNDECODED.search(source.text, source.column - 1):
            place = Source(path, source.line, bad.start() + 1)
            diagnostics.stop(place, "this is not Unicode text", "save the file as UTF-8")
    return Comments(tuple(ours))


def _is_meant_for_us(found: re.Match[str]) -> bool:
    word = found["word"]
    if not found["colon"]:
        return word == PREFIX
    misspelt = word.isupper() and "_" not in word and get_close_matches(word, [PREFIX], cutoff=0.8)
    return bool(misspelt) or word.upper().partition("-")[0] == PREFIX
