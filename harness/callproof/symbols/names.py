"""The name of a function as people say it: `sycl::queue::submit`."""

import re
from functools import lru_cache

from callproof.symbols.demangling import demangle

_OPERATOR = (
    r"(?<!\w)operator(?:\(\)|\[\]|<=>|->\*?|<<=?|>>=?|[-+*/%^&|~!=<>,]+?=?(?=[(< ])| [\w ]+)"
)
_TOKEN = re.compile(rf"{_OPERATOR}|.", re.DOTALL)
_NOISE = re.compile(r"\(anonymous namespace\)::|_V1::|\[abi:\w+\]| \[clone [^\]]*\]")
_QUALIFIERS = re.compile(r"(?: const| volatile| &&?)+(?=::|$)")
_NESTED = re.compile(r"_ZZ*N?[rVK]*(St)?")
_LENGTH = re.compile(r"\d{1,4}")
_CLONE = re.compile(r"\.(?:cold|isra|part|constprop|llvm|lto_priv)\b.*")


@lru_cache(1 << 14)
def function_name(symbol: str) -> str:
    """Without return type, template arguments and parameters, which in SYCL can fill a screen."""
    symbol = _CLONE.sub("", symbol)
    if (demangled := demangle(symbol)) == symbol:
        return _NOISE.sub("", _leading_names(symbol)) or symbol
    kept, depth = [], 0
    for token in _TOKEN.findall(_NOISE.sub("", demangled)):
        if token in ("<", "("):
            depth += 1
        elif token in (">", ")"):
            depth = max(depth - 1, 0)
        elif not depth:
            kept.append(token)
    name = _QUALIFIERS.sub("", "".join(kept)).strip()
    head, operator, rest = name.partition("operator ")
    return head.rpartition(" ")[2] + operator + rest


def _leading_names(symbol: str) -> str:
    """Of a symbol too long for the demangler: its names up to the first template argument."""
    if not (start := _NESTED.match(symbol)):
        return ""
    names, at = ["std"] if start[1] else [], start.end()
    while length := _LENGTH.match(symbol, at):
        at = length.end() + int(length[0])
        names.append(symbol[length.end() : at])
    return "::".join(names)
