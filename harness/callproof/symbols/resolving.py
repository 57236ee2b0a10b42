"""From addresses in programs and libraries to frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from callproof.symbols.elf import ModuleSymbols, read_symbols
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
    lines = read_lines(module, addresses) if _has_lines(module, symbols) else {}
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


def _has_lines(module: str, symbols: ModuleSymbols) -> bool:
    """And whether they are worth a process, which takes longer than all the rest of packing."""
    owner = owner_of_module(module)
    if owner == Owner.PLATFORM:
        # Intel's releases have lines too, but only for the parts of libstdc++ that are linked in.
        return symbols.names_cpp_file and not is_system_library(module)
    elsewhere = b".gnu_debuglink" in symbols.sections and owner == Owner.USER
    return elsewhere or not symbols.sections.isdisjoint({b".debug_line", b".zdebug_line"})
