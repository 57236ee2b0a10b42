"""From addresses in programs and libraries to frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from callproof.symbols.elf import read_symbols
from callproof.symbols.frames import Backtrace, Owner
from callproof.symbols.lines import SourceLine, read_lines
from callproof.symbols.names import function_name
from callproof.symbols.owners import is_system_library, native_frame, owner_of_module


class CodeAddress(NamedTuple):
    module: str
    """The path of the program or library."""
    address: int
    """Less the module's load bias. Of a return address, give the byte before: it is in the call."""


def frames_at(addresses: Iterable[CodeAddress]) -> dict[CodeAddress, Backtrace]:
    """At least one frame for each address. Give all at once: a module is then read only once."""
    by_module = defaultdict(set)
    for module, address in addresses:
        by_module[module].add(address)
    return {
        key: it for module, own in by_module.items() for key, it in _resolve(module, sorted(own))
    }


def _resolve(module: str, addresses: list[int]) -> Iterator[tuple[CodeAddress, Backtrace]]:
    symbols = read_symbols(module, addresses)
    lines = read_lines(module, addresses) if _has_lines(module, symbols.sections) else {}
    for address, symbol in zip(addresses, symbols.functions, strict=True):
        *inlined, outer = lines.get(address) or [SourceLine("", "", 0)]
        frames = (
            native_frame(function_name(function), file, line, module, address)
            for function, file, line in (
                *inlined,
                outer._replace(function=symbol or outer.function),
            )
        )
        yield CodeAddress(module, address), tuple(frames)


def _has_lines(module: str, sections: frozenset[bytes]) -> bool:
    """And whether they are worth a process: those of libc and of Python itself are not."""
    if sections & {b".debug_line", b".zdebug_line"}:
        return not is_system_library(module)
    return b".gnu_debuglink" in sections and owner_of_module(module) == Owner.USER
