"""Reads a SPIR-V module: its declarations at once, and each function when it is first called.

Damage shows as an ordinary exception, which `kernel` turns into "not known".
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from callproof.spirv import layout
from callproof.spirv.control_flow import FlowGraph, SpirvInstruction
from callproof.spirv.layout import OPAQUE, DataType, Kind
from callproof.spirv.opcodes import Decoration, Op

_MAGIC, _ELF_MAGIC = b"\x03\x02\x23\x07", b"\x7fELF"
_SHT_INTEL_SPIRV = str(0xFF000009)  # pyelftools gives a name, or else a number
_MOST_ELF_FILES = 64
_HEADER_WORDS = 5
_PHYSICAL_64, _SUBGROUP_SIZE, _BY_VALUE, _EXPORT = 2, 35, 2, 0
_LAST_CORE_TYPE = 38
_ACCESS_QUALIFIER, _READ_ONLY = 7, 0
_CONTINUED_STRUCT = 6090

_VALUES = {Op.UNDEF, Op.VARIABLE, *range(Op.CONSTANT_TRUE, Op.SPEC_CONSTANT_OP + 1)}
_IDLE = {
    *(Op.NOP, Op.LINE, Op.NO_LINE, Op.LOOP_MERGE, Op.SELECTION_MERGE, Op.LOOP_CONTROL_INTEL),
    *(Op.CONTROL_BARRIER, Op.MEMORY_BARRIER, Op.GROUP_WAIT_EVENTS, Op.ASSUME_TRUE_KHR),
    Op.SUBGROUP_BLOCK_PREFETCH_INTEL,
}


def modules_in(binary: bytes) -> list[bytes]:
    """The binary itself, or the SPIR-V that Intel's native binaries, or archives of them, hold."""
    if binary.startswith(_MAGIC):
        return [binary]
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    found: dict[bytes, None] = {}
    for start in islice(re.finditer(_ELF_MAGIC, binary), _MOST_ELF_FILES):
        with suppress(ELFError):
            elf = binary[start.start() :]
            for section in ELFFile(io.BytesIO(elf)).iter_sections():
                if str(section["sh_type"]) == _SHT_INTEL_SPIRV:
                    found[elf[section["sh_offset"] :][: section["sh_size"]]] = None
    return [it for it in found if it.startswith(_MAGIC)]


class SpirvModule:
    def __init__(self, binary: bytes, specialized: Mapping[int, bytes] | None) -> None:
        """Without `specialized`, the values of specialization constants are not known."""
        self._words = np.frombuffer(binary, "<u4", len(binary) // 4).data.cast("B").cast("I")
        self._specialized = specialized
        self.types: dict[int, DataType] = {}
        self.declared: dict[int, SpirvInstruction] = {}
        """Constants and global variables."""
        self.decorations: dict[int, dict[int, Sequence[int]]] = defaultdict(dict)
        self.by_value: set[int] = set()
        self.entry_points: dict[str, int] = {}
        self.sub_group_sizes: dict[int, int] = {}
        self.exports: dict[str, int] = {}
        self._imports: dict[int, str] = {}
        self._opencl_std = 0
        self._starts: dict[int, int] = {}
        self._functions: dict[int, FlowGraph] = {}
        self._index()

    def imported(self, function: int) -> str | None:
        return self._imports.get(function)

    def function(self, name: int) -> FlowGraph:
        if name not in self._functions:
            self._functions[name] = FlowGraph(self._body(self._starts[name]), self.declared)
        return self._functions[name]

    def constant(self, name: int) -> int | None:
        """Of a scalar."""
        op, _, _, words = self.declared[name]
        if op in (Op.SPEC_CONSTANT, Op.SPEC_CONSTANT_TRUE, Op.SPEC_CONSTANT_FALSE):
            if self._specialized is None:
                return None
            (spec_id,) = self.decorations[name].get(Decoration.SPEC_ID, (-1,))
            if (given := self._specialized.get(spec_id)) is not None:
                return int.from_bytes(given, "little") if words else int(any(given))
        if op in (Op.CONSTANT, Op.SPEC_CONSTANT):
            return sum(word << 32 * index for index, word in enumerate(words[:2]))
        return int(op in (Op.CONSTANT_TRUE, Op.SPEC_CONSTANT_TRUE))

    def _instructions(self, at: int) -> Iterator[tuple[int, int, int]]:
        """The opcode of each, and where it starts and ends."""
        words, end = self._words, len(self._words)
        while at < end:
            start, at = at, at + (words[at] >> 16)
            if not start < at <= end:
                raise ValueError("an instruction has no words, or is cut off")
            yield words[start] & 0xFFFF, start, at

    def _index(self) -> None:
        function, words = int(Op.FUNCTION), self._words
        for op, start, end in self._instructions(_HEADER_WORDS):
            if op == function:
                self._starts[words[start + 2]] = start
            elif not self._starts:
                self._declare(op, words[start + 1 : end].tolist())

    def _declare(self, op: int, words: list[int]) -> None:
        if op == Op.DECORATE:
            self._decorate(words[0], words[1], words[2:])
        elif op in _VALUES:
            self.declared[words[1]] = SpirvInstruction(
                op, self.types.get(words[0], OPAQUE), words[1], words[2:]
            )
        elif Op.TYPE_VOID <= op <= _LAST_CORE_TYPE:
            self.types[words[0]] = self._type(op, words[0], words[1:])
        elif op == Op.TYPE_FORWARD_POINTER:
            self.types[words[0]] = DataType(Kind.POINTER, storage=words[1])
        elif op == Op.GROUP_DECORATE:
            for target in words[1:]:
                self.decorations[target] |= self.decorations[words[0]]
                self.by_value |= {target} if words[0] in self.by_value else set()
        elif op == Op.ENTRY_POINT:
            self.entry_points[_string(words[2:])] = words[1]
        elif op == Op.EXECUTION_MODE and words[1] == _SUBGROUP_SIZE:
            self.sub_group_sizes[words[0]] = words[2]
        elif op == Op.EXT_INST_IMPORT and _string(words[1:]) == "OpenCL.std":
            self._opencl_std = words[0]
        elif op == _CONTINUED_STRUCT or (op == Op.MEMORY_MODEL and words[0] != _PHYSICAL_64):
            raise ValueError("its types cannot be laid out")

    def _decorate(self, target: int, decoration: int, words: list[int]) -> None:
        self.decorations[target][decoration] = words
        if decoration == Decoration.FUNC_PARAM_ATTR and words[0] == _BY_VALUE:
            self.by_value.add(target)
        elif decoration == Decoration.LINKAGE_ATTRIBUTES and words[-1] == _EXPORT:
            self.exports[_string(words)] = target
        elif decoration == Decoration.LINKAGE_ATTRIBUTES:
            self._imports[target] = _string(words)

    def _type(self, op: int, name: int, words: list[int]) -> DataType:
        types = self.types
        match op:
            case Op.TYPE_BOOL:
                return layout.scalar(Kind.INTEGER, 1)
            case Op.TYPE_INT | Op.TYPE_FLOAT:
                return layout.scalar(Kind.INTEGER if op == Op.TYPE_INT else Kind.FLOAT, words[0])
            case Op.TYPE_VECTOR:
                return layout.vector(types[words[0]], words[1])
            case Op.TYPE_IMAGE:
                writable = words[_ACCESS_QUALIFIER:] != [_READ_ONLY]
                return layout.WRITABLE_IMAGE if writable else layout.READ_ONLY_IMAGE
            case Op.TYPE_ARRAY if (count := self.constant(words[1])) is not None:
                return layout.array(types.get(words[0], OPAQUE), count)
            case Op.TYPE_ARRAY:
                raise ValueError("the length of an array is not known")
            case Op.TYPE_STRUCT:
                packed = Decoration.C_PACKED in self.decorations[name]
                return layout.struct([types.get(it, OPAQUE) for it in words], packed)
            case Op.TYPE_POINTER:
                pointer = types.get(name) or DataType(Kind.POINTER, storage=words[0])
                pointer.element = types.get(words[1], OPAQUE)
                return pointer
        return OPAQUE

    def _body(self, at: int) -> Iterator[SpirvInstruction]:
        """A result follows its type. Only an extension's type is not known to be one."""
        for op, start, end in self._instructions(at):
            words = self._words[start + 1 : end].tolist()
            if op == Op.FUNCTION_END:
                return
            if op in _IDLE or (op == Op.EXT_INST and words[2] != self._opencl_std):
                continue
            if words and words[0] in self.types:
                yield SpirvInstruction(op, self.types[words[0]], words[1], words[2:])
            else:
                yield SpirvInstruction(op, OPAQUE, 0, words)
        raise ValueError("a function has no end")


def _string(words: Sequence[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode(errors="replace")
