"""Short names for kernels, such as `add_kernel<float, 4>` and `main::lambda1`.

SYCL names a kernel after a type: its functor, its lambda, or a class declared for the purpose.
Namespaces, parameter lists and the runtime's wrappers say nothing of which kernel it is.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from callproof.symbols.demangling import demangle

_SHORT, _LONG = 96, 200
_DEPTHS = (5, 3, 2, 1)
_ARGUMENT_WIDTHS = (24, 18, 15, 10)
_LEFT_OUT = "..."

_WRAPPERS = {
    "__pf_kernel_wrapper": (0, "rounded"),
    "RoundedRangeKernel": (2, "rounded"),
    "RoundedRangeKernelWithKH": (2, "rounded"),
    # dpnp's
    "disabled_sg_loadstore_wrapper_krn": (0, "unaligned"),
    "custom_reduction_wrapper": (0, "custom"),
}
"""Templates that name a variant of a kernel: which argument is the kernel, and the variant."""

_OPENMP = re.compile(r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l(\d+)(_\d+)?")
_NOISE = re.compile(r"^typeinfo name for |__sycl_kernel_|\(anonymous namespace\)::|\[abi:\w+\]")
_OPERATOR = r"operator(?:\(\)|\[\]|<=>|->|<<=?|>>=?|[<>]=?|,)"
_TOKEN = re.compile(rf"{_OPERATOR}|complex<\w+>|[\w$]+|::|.", re.DOTALL)
_CLOSERS = {"<": ">", "(": ")", "{": "}"}
_UNNAMED = re.compile(r"\$_(\d{1,9})")
"""clang's name for a lambda of a function that is neither inline nor a template."""
_INTEGER_TYPE = re.compile(r"\b([us])(?:nsigned|igned) (?=char|short|int|long)")
_INTEGER_SUFFIX = re.compile(r"\b(\d+)u?l{0,2}\b")
_LENGTH = re.compile(r"(?<![0-9])[1-9][0-9]{0,2}(?=[A-Za-z_])|L[a-z]\d+E|S[0-9A-Z]*_")


class KernelName(str):
    """What reports call a kernel. No two symbols of one `KernelNames` have the same."""

    symbol: str

    @classmethod
    def of(cls, symbol: str, text: str) -> Self:
        name = cls(text)
        name.symbol = symbol
        return name

    def goes_by(self, text: str) -> bool:
        """A name without scope, arguments or variant stands for all kernels that share it."""
        return text in (self, self.symbol, self.partition(" [")[0]) or text in _aliases(self.symbol)


class KernelNames:
    """Of two symbols with one short name, the one that is asked for later gets a longer name."""

    def __init__(self) -> None:
        self._names: dict[str, KernelName] = {}
        self._holders: dict[str, str] = {}

    def __contains__(self, symbol: str) -> bool:
        return symbol in self._names

    def of(self, symbol: str) -> KernelName:
        if symbol not in self._names:
            text = next(it for it in self._choices(symbol) if it not in self._holders)
            self._holders[text], self._names[symbol] = symbol, KernelName.of(symbol, text)
        return self._names[symbol]

    def _choices(self, symbol: str) -> Iterator[str]:
        yield (short := short_name(symbol))
        holder = self._holders[short]
        for scopes in range(3):
            if (longer := _name(symbol, _LONG, scopes)) != _name(holder, _LONG, scopes):
                yield longer
        digest = zlib.crc32(symbol.encode(errors="replace")) & 0xFFFF
        while True:
            yield f"{short} @{digest:04x}"
            digest += 1


def short_name(symbol: str) -> str:
    """It depends on the symbol alone, and two may share it."""
    return _name(symbol, _SHORT, 0)


@lru_cache(1 << 12)
def _aliases(symbol: str) -> frozenset[str]:
    bare = _name(symbol, 0, 0).partition(" [")[0]
    names = (short_name(symbol), _name(symbol, _LONG, 0))
    last = bare.rpartition("::")[2]
    own = () if last.startswith("lambda") else (last,)
    return frozenset({bare, *own, *names, *(it.partition(" [")[0] for it in names)})


class _Brackets(NamedTuple):
    opener: str
    items: list["_Text"]
    """What the commas in them separate."""


_Text = list[str | _Brackets]


def _name(symbol: str, width: int, scopes: int) -> str:
    """With as many template arguments as fit in `width`, and so many more enclosing `scopes`."""
    if region := _OPENMP.fullmatch(symbol):
        return f"{_name(region[1], width, scopes)}:{region[2]}{region[3] or ''}"
    if (demangled := demangle(symbol)) == symbol:
        return _identifiers(symbol, width) if symbol.startswith("_Z") else _NOISE.sub("", symbol)
    text, variants = _unwrapped(_parsed(demangled))
    name = _fitted(text, width, scopes)
    if not demangled.startswith("typeinfo"):
        name = re.sub(r"^void ", "", name)
    return f"{name} [{', '.join(variants)}]" if variants else name


@lru_cache(16)
def _parsed(demangled: str) -> _Text:
    demangled = _INTEGER_TYPE.sub(r"\1", _INTEGER_SUFFIX.sub(r"\1", _NOISE.sub("", demangled)))
    stack = [_Brackets("", [[]])]
    for token in _TOKEN.findall(demangled):
        opener, items = stack[-1]
        if token in _CLOSERS:
            stack.append(_Brackets(token, [[]]))
            items[-1].append(stack[-1])
        elif token == _CLOSERS.get(opener):
            stack.pop()
        elif token == "," and opener:
            items.append([])
        else:
            items[-1].append(token)
    return stack[0].items[0]


def _unwrapped(text: _Text) -> tuple[_Text, list[str]]:
    match [it for it in text if it != " "][-2:]:
        case [str(name), _Brackets("<", arguments)] if name in _WRAPPERS:
            index, variant = _WRAPPERS[name]
            if index < len(arguments):
                inner, variants = _unwrapped(arguments[index])
                return inner, [*variants, variant]
    return text, []


def _fitted(text: _Text, width: int, scopes: int) -> str:
    """Nested arguments go first, then the longest: those tend to be the same in every kernel."""
    forms = [(depth, _LONG) for depth in _DEPTHS] + [(1, it) for it in _ARGUMENT_WIDTHS]
    for depth, longest in forms if width else ():
        if len(name := _spelled(text, depth, scopes, longest)) <= width:
            return name
    return _spelled(text, 0, scopes)


def _spelled(text: _Text, depth: int, scopes: int = 0, longest: int = _LONG) -> str:
    """A type or a value, with template arguments down to `depth`."""
    match [it for it in text if it != " "]:
        case ["&", _Brackets("(", [function])] | ["&", *function]:
            return _spelled(function, depth, scopes, longest).removeprefix("void ")
    parts: list[_Text] = [[]]
    for item in text:
        if item == "::":
            parts.append([])
        else:
            parts[-1].append(item)
    parts = [it for it in parts[:-1] if it[:1] != ["operator()"]] + parts[-1:]
    first = len(parts) - 1
    while first and (_lambda(parts[first]) or (depth > 0 and _is_instance(parts, first - 1))):
        first -= 1
    kept = parts[max(first - scopes, 0) :]
    return "::".join(_lambda(it) or _part(it, depth, scopes, longest) for it in kept)


def _is_instance(parts: Sequence[_Text], index: int) -> bool:
    """Whether this scope is a template's, so that its arguments tell what is in it apart."""
    while index and _lambda(parts[index]):
        index -= 1
    return any(isinstance(it, _Brackets) and it.opener == "<" for it in parts[index])


def _lambda(part: _Text) -> str | None:
    match [it for it in part if it != " "]:
        case [_Brackets("{", [[str(kind), *_, "#", str(number)]]), *_]:
            return f"{kind}{number}"
        case [str(word), *_] if unnamed := _UNNAMED.fullmatch(word):
            return f"lambda_{unnamed[1]}"
    return None


def _part(part: _Text, depth: int, scopes: int, longest: int) -> str:
    spelled = ""
    for item in part:
        if isinstance(item, str):
            spelled += item
        elif item.opener == "(" and spelled.strip():
            break  # a function's parameters and qualifiers; before a value, it is a cast
        elif item.opener == "<" and depth:
            spelled += f"<{', '.join(_arguments(item.items, depth - 1, scopes, longest))}>"
    return spelled.strip()


def _arguments(items: Sequence[_Text], depth: int, scopes: int, longest: int) -> Iterator[str]:
    previous = None
    for argument in filter(None, (_spelled(it, depth, scopes) for it in items)):
        if len(argument) > longest and "::lambda" not in argument:
            argument = _LEFT_OUT
        if not argument == previous == _LEFT_OUT:
            yield argument
        previous = argument


def _identifiers(symbol: str, width: int) -> str:
    """For a symbol that the demangler refuses: the words in it, those of types and functions."""
    words, position = dict[str, None](), 0
    while found := _LENGTH.search(symbol, position):
        position = found.end() + (int(found[0]) if found[0].isdecimal() else 0)
        word = symbol[found.end() : position]
        is_namespace = symbol[position : position + 1].isdecimal() or word.startswith("_GLOBAL")
        if len(word) > 3 and not is_namespace and word not in _WRAPPERS:
            words[word] = None
    name, *others = words or [symbol[:_SHORT]]
    while others and len(name) + len(", ".join(others)) + len("<, ...>") > width:
        others.pop()
    return f"{name}<{', '.join([*others, _LEFT_OUT])}>" if width and words else name
