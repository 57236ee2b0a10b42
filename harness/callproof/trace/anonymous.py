"""What `--anonymous` takes out of the description of a run.

A folder's name may hold spaces and punctuation. Where it is unclear how far a path reaches, more
is taken out rather than less.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

_FOLDER = "..."
"""Stands for a path that is all folders."""
_PATH_KEYS = ("path", "executable", "libraries")
_LEAD = re.compile(r"(?:-Wl,)?(?:-[IL]|-[\w-]+[=,]|-i(?:system|quote)|-[A-Za-z]|\w+=)?")
"""What may come before a path in one word: `-I`, `--out=`, `NAME=`."""
_FOLDER_LEAD = re.compile(
    r"(?:-Wl,)?(?:-[IL]|-i(?:system|quote)|-rpath[\w-]*[=,]|\w*(?:PATH|DIR|HOME)=)"
)
_NEXT_PATH = re.compile(r"([:,;])(?=\.{0,2}/)")
_BEFORE_SCRIPT = re.compile(r"(?:.*/)?(?:[a-z]{0,2}sh|python[\d.]*) -[a-z]*c")
_SCRIPT_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;|&<>()])+""")
_FOLDERS_IN_PROSE = re.compile(r"(?:(?<!\S)\.{0,2}/(?:(?![,.:;] ).)*|\S*)/")


def anonymous(facts: Any) -> Any:
    """Without the host's name and without the folders of any path."""
    folders = {os.path.dirname(it).rstrip("/") for it in _paths(facts)} - {""}  # noqa: PTH120
    return _cleaned(facts, "", sorted(folders, key=len, reverse=True))


def _paths(facts: Any, key: str = "") -> Iterator[str]:
    if isinstance(facts, str) and key in _PATH_KEYS:
        yield facts
    elif isinstance(facts, dict):
        for name, it in facts.items():
            yield from _paths(it, name)
    elif isinstance(facts, list | tuple):
        for it in facts:
            yield from _paths(it, key)


def _cleaned(facts: Any, key: str, folders: Sequence[str]) -> Any:
    if key == "host":
        return None
    if key == "command":
        return [_argument(it, facts[max(at - 2, 0) : at]) for at, it in enumerate(facts)]
    if key == "environment":
        return {name: _word(f"{name}={it}").partition("=")[2] for name, it in facts.items()}
    if isinstance(facts, dict):
        return {name: _cleaned(it, name, folders) for name, it in facts.items()}
    if isinstance(facts, list | tuple):
        return [_cleaned(it, key, folders) for it in facts]
    if not isinstance(facts, str):
        return facts
    if key in _PATH_KEYS:
        return facts.rpartition("/")[2]
    for folder in folders:
        facts = re.sub(rf"(?<!\S){re.escape(folder)}/", "", facts)
    return _FOLDERS_IN_PROSE.sub("", facts)


def _argument(word: str, before: Sequence[str]) -> str:
    if _BEFORE_SCRIPT.fullmatch(" ".join(before)):
        return _SCRIPT_WORD.sub(lambda it: _word(it[0]), word)
    return _word(word, all_folders=any(map(_FOLDER_LEAD.fullmatch, before[-1:])))


def _word(word: str, all_folders: bool = False) -> str:
    """One path or a list of them, perhaps as the value of an option."""
    lead = next(_LEAD.finditer(word))[0]
    all_folders |= bool(_FOLDER_LEAD.fullmatch(lead))
    parts = _NEXT_PATH.split(word[len(lead) :])
    parts[::2] = [_name(it, all_folders) for it in parts[::2]]
    return lead + "".join(parts)


def _name(path: str, is_folder: bool) -> str:
    if "/" not in path:
        return _FOLDER if is_folder and path and not path.isdecimal() else path
    quote = path[0] if path[0] in "'\"" and path[0] == path[-1] else ""
    path = path.strip(quote)
    is_folder |= os.path.isdir(path) or path.endswith("/")  # noqa: PTH112 (Path's may raise)
    return quote + (_FOLDER if is_folder else path.rpartition("/")[2]) + quote
