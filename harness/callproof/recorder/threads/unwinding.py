"""Walks the stack of another process by its unwind tables, which pyelftools decodes."""

import io
import operator
import struct
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from elftools.dwarf.callframe import CallFrameInfo
from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.dwarf.structs import DWARFStructs

from callproof.recorder.threads.process_memory import Module, ProcessMemory

Registers = dict[int, int]
"""By DWARF's numbers. Those that are not known are left out."""

SP, PC = 7, 16
USER_REGISTERS = struct.Struct("<27q")
"""`user_regs_struct`, as ptrace and core files give it."""
RESULT, SYSTEM_CALL = 10, 15
"""Places in it. Outside a system call, the second is -1."""
_PLACES = (10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16)
_MASK = (1 << 64) - 1
_MAX_FRAMES = 256
_MAX_ENTRY = 1 << 20
_SORTED_TABLE = b"\x01\x1b\x03\x3b"
"""The version and the encodings of `.eh_frame_hdr` that all linkers write."""
_ARGS_SIZE = 0x2E
_DWARF = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "and": operator.and_,
    "ge": operator.ge,
    "shl": lambda value, bits: value << min(bits, 64),
}


class Walk(NamedTuple):
    addresses: list[int]
    """Innermost first, each within the instruction that was running or calling."""
    complete: bool
    in_handler: int = 0
    """How many of the frames are those of the innermost signal handler."""


class _Rules(NamedTuple):
    row: dict[Any, Any]
    is_signal_frame: bool


def registers_of(user_registers: Sequence[int]) -> Registers:
    return {number: user_registers[place] & _MASK for number, place in enumerate(_PLACES)}


class Unwinder:
    """One serves any number of processes, and decodes each rule once."""

    def __init__(self) -> None:
        self._rules: dict[tuple[str, int], _Rules | None] = {}

    def walk(self, memory: ProcessMemory, registers: Registers, stack: bytes = b"") -> Walk:
        """`stack` is a copy of the memory from the stack pointer up, if the thread has run on."""
        base, addresses, interrupted = registers[SP], list[int](), True
        in_handler = 0

        def word(address: int) -> int:
            at = address - base
            copied = stack[at : at + 8] if at >= 0 else b""
            return int(struct.unpack("<Q", copied or memory.read(address, 8))[0])

        try:
            while registers.get(PC) or not addresses:
                addresses.append(address := registers[PC] - (not interrupted))
                rules = self._rules_at(memory, address)
                if rules and len(addresses) < _MAX_FRAMES:
                    registers = _caller(rules.row, registers, word)
                elif not (addresses[1:] or memory.mapping(address)):  # a call to nowhere
                    registers = registers | {PC: word(base), SP: base + 8}
                else:
                    return Walk(addresses, False, in_handler)
                interrupted = bool(rules and rules.is_signal_frame)
                in_handler = in_handler or interrupted * len(addresses)
        except (LookupError, struct.error):  # a register or a word that is not to be had
            return Walk(addresses, False, in_handler)
        return Walk(addresses, True, in_handler)

    def _rules_at(self, memory: ProcessMemory, address: int) -> _Rules | None:
        if not (module := memory.module(address)):
            return None
        if (key := (module.path, address - module.bias)) not in self._rules:
            try:
                self._rules[key] = _decode(memory, module, address)
            except (
                Exception
            ):  # pyelftools has many ways to refuse a table, and the trace is at stake
                self._rules[key] = None
        return self._rules[key]


def _decode(memory: ProcessMemory, module: Module, address: int) -> _Rules | None:
    if (at := _entry_address(memory, module, address)) is None:
        return None
    entry = _record(memory, at)
    common = _record(memory, at + 4 - int.from_bytes(entry[4:8], "little"))
    # Decoding a library's whole section takes seconds, so this is a section of just these two.
    data = common + entry[:4] + struct.pack("<I", len(common) + 4) + entry[8:]
    section = CallFrameInfo(io.BytesIO(data), len(data), at - len(common), _DWARF, True)
    entries: list[Any] = section.get_entries()
    cie, fde = entries
    if not 0 <= address - fde["initial_location"] < fde["address_range"]:
        return None
    # pyelftools reads this instruction but cannot run it. It has no bearing on unwinding.
    fde.instructions = [it for it in fde.instructions if it.opcode != _ARGS_SIZE]
    rows = [it for it in fde.get_decoded().table if it["pc"] <= address]
    return _Rules(rows[-1], b"S" in cie["augmentation"])


def _entry_address(memory: ProcessMemory, module: Module, address: int) -> int | None:
    index = module.unwind_index
    if index is None or not (header := memory.read(index, 12)).startswith(_SORTED_TABLE):
        return None

    def row(number: int) -> tuple[int, ...]:
        return struct.unpack("<ii", memory.read(index + 12 + 8 * number, 8))

    rows = range(int.from_bytes(header[8:], "little"))
    place = bisect_right(rows, address - index, key=lambda it: row(it)[0])
    return index + row(place - 1)[1] if place else None


def _record(memory: ProcessMemory, at: int) -> bytes:
    return memory.read(at, 4 + min(int.from_bytes(memory.read(at, 4), "little"), _MAX_ENTRY))


def _caller(row: dict[Any, Any], registers: Registers, word: Callable[[int], int]) -> Registers:
    if (rule := row["cfa"]).expr:
        frame = _evaluate(rule.expr, [], registers, word)
    else:
        frame = registers[rule.reg] + rule.offset
    caller = {number: it for number, it in registers.items() if number != PC} | {SP: frame}
    for number in filter(row.__contains__, range(PC + 1)):
        match (rule := row[number]).type:
            case "OFFSET":
                caller[number] = word(frame + rule.arg)
            case "VAL_OFFSET":
                caller[number] = frame + rule.arg
            case "REGISTER":
                caller[number] = registers[rule.arg]
            case "EXPRESSION":
                caller[number] = word(_evaluate(rule.arg, [frame], registers, word))
            case "VAL_EXPRESSION":
                caller[number] = _evaluate(rule.arg, [frame], registers, word)
            case "UNDEFINED":
                caller.pop(number, None)
    return caller


def _evaluate(
    code: list[int], stack: list[int], registers: Registers, word: Callable[[int], int]
) -> int:
    """As much of DWARF's expressions as signal frames, PLTs and realigned stacks use."""
    for step in DWARFExprParser(_DWARF).parse_expr(code):
        name = step.op_name.removeprefix("DW_OP_")
        if name.startswith("breg") and name[4:].isdecimal():
            value = registers[int(name[4:])] + step.args[0]
        elif name.startswith("lit"):
            value = int(name[3:])
        elif name.startswith("const"):
            value = step.args[0]
        elif name == "deref":
            value = word(stack.pop())
        elif name == "plus_uconst":
            value = stack.pop() + step.args[0]
        else:
            value = _OPERATORS[name](stack.pop(-2), stack.pop())
        stack.append(value & _MASK)
    return stack[-1]
