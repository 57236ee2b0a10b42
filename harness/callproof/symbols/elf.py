"""The symbol table of a program or library, read without starting a process.

It knows each function's size. `addr2line` does not, and in a stripped library names whichever
exported function happens to come before an address.
"""

import os
import stat
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MAGIC = b"\x7fELF\x02\x01"
_SECTION = struct.Struct("<IIQ8xQQI20x")
_SYMBOL = np.dtype(
    {
        "names": ["name", "info", "address", "size"],
        "formats": ["<u4", "u1", "<u8", "<u8"],
        "offsets": [0, 4, 8, 16],
    }
)
_SYMTAB, _DYNSYM, _FUNCTION = 2, 11, 2
_COMPRESSED = 0x800
_MAX_NAME, _FIRST_FILE_NAMES = 1 << 14, 1 << 18


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    offset: int
    size: int
    link: int


class ModuleSymbols(NamedTuple):
    functions: Sequence[str]
    """For each address, mangled; empty where no symbol covers it."""
    sections: frozenset[bytes] = frozenset()
    names_cpp_file: bool = False
    """Whether its line table begins with some `.cpp` file, or may, if that is compressed."""


def read_symbols(path: str, addresses: Sequence[int]) -> ModuleSymbols:
    """A file that is missing, damaged or of another kind has no symbols."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return _ElfFile(file).symbols(addresses)
        finally:
            os.close(file)
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        return ModuleSymbols([""] * len(addresses))


class _ElfFile:
    def __init__(self, file: int) -> None:
        status = os.fstat(file)
        self._file, self._size = file, status.st_size
        if not stat.S_ISREG(status.st_mode) or not (header := self._read(0, 64)).startswith(_MAGIC):
            raise ValueError
        offset, count, names = struct.unpack("<40xQ12xHH", header)
        table = self._read(offset, count * _SECTION.size)
        self._sections = list(map(_Section._make, _SECTION.iter_unpack(table)))
        self._section_names = self._sections[names]

    def symbols(self, addresses: Sequence[int]) -> ModuleSymbols:
        names = self._read(self._section_names.offset, self._section_names.size)
        named = {names[it.name :].partition(b"\0")[0]: it for it in self._sections}
        tables = {it.type: it for it in self._sections}
        table = tables.get(_SYMTAB) or tables.get(_DYNSYM)
        functions = self._functions(table, addresses) if table else [""] * len(addresses)
        lines = filter(None, map(named.get, (b".debug_line", b".debug_line_str")))
        return ModuleSymbols(functions, frozenset(named), any(map(self._names_cpp_file, lines)))

    def _names_cpp_file(self, section: _Section) -> bool:
        head = self._read(section.offset, min(section.size, _FIRST_FILE_NAMES))
        return bool(section.flags & _COMPRESSED) or b".cpp\0" in head

    def _functions(self, table: _Section, addresses: Sequence[int]) -> list[str]:
        symbols = np.frombuffer(self._read(table.offset, table.size), _SYMBOL)
        rows = np.flatnonzero((symbols["info"] & 15 == _FUNCTION) & (symbols["size"] > 0))
        rows = rows[np.argsort(symbols["address"][rows])]
        places = symbols["address"][rows].searchsorted(np.array(addresses, np.uint64), "right")
        strings, found = self._sections[table.link].offset, []
        for address, place in zip(addresses, places.tolist(), strict=True):
            name, _, start, size = symbols[rows[place - 1]].item() if place else (0, 0, 0, 0)
            text = self._read(strings + name, _MAX_NAME) if address < start + size else b""
            found.append(text.partition(b"\0")[0].decode(errors="backslashreplace"))
        return found

    def _read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file, min(size, self._size), offset)
