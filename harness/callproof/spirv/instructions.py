"""What each instruction within a block does."""

import operator
import struct
from collections.abc import Callable, Sequence
from functools import partial

from callproof.spirv import opencl_std
from callproof.spirv.arithmetic import OPERATIONS
from callproof.spirv.control_flow import SpirvInstruction
from callproof.spirv.footprint import AccessKind
from callproof.spirv.frame import CallFrame, each_component
from callproof.spirv.layout import DataType, Kind
from callproof.spirv.opcodes import BuiltIn, Decoration, Op
from callproof.spirv.values import (
    LOADED,
    UNKNOWN,
    ZERO,
    Data,
    Datum,
    Numeric,
    origins_of,
    scalar,
)
from callproof.spirv.variables import PrivateVariable

Meaning = Callable[[CallFrame, SpirvInstruction], Data]

_SYNONYMS = {Op.LOGICAL_AND: Op.BITWISE_AND, Op.LOGICAL_OR: Op.BITWISE_OR}
# The comparison that each is made from, whether it swaps the operands, and whether it negates.
_COMPARISONS = {
    **dict.fromkeys((Op.I_EQUAL, Op.LOGICAL_EQUAL, Op.PTR_EQUAL), (Op.I_EQUAL, False, False)),
    **dict.fromkeys(
        (Op.I_NOT_EQUAL, Op.LOGICAL_NOT_EQUAL, Op.PTR_NOT_EQUAL), (Op.I_EQUAL, False, True)
    ),
    Op.U_LESS_THAN: (Op.U_LESS_THAN, False, False),
    Op.S_LESS_THAN: (Op.S_LESS_THAN, False, False),
    Op.U_GREATER_THAN: (Op.U_LESS_THAN, True, False),
    Op.S_GREATER_THAN: (Op.S_LESS_THAN, True, False),
    Op.U_LESS_THAN_EQUAL: (Op.U_LESS_THAN, True, True),
    Op.S_LESS_THAN_EQUAL: (Op.S_LESS_THAN, True, True),
    Op.U_GREATER_THAN_EQUAL: (Op.U_LESS_THAN, False, True),
    Op.S_GREATER_THAN_EQUAL: (Op.S_LESS_THAN, False, True),
}
# In the order of their opcodes, each first ordered and then unordered.
_FLOAT_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.gt, operator.le, operator.ge)
_FLOATS = {2: "<e", 4: "<f", 8: "<d"}
_NO_COMPONENT = 0xFFFFFFFF


def _binary(op: int, frame: CallFrame, it: SpirvInstruction) -> Data:
    def one(a: Datum, b: Datum) -> Datum:
        number = frame.arithmetic.apply(op, a.number, b.number, it.type.bits)
        # Loaded data that is scaled is an index. A pointer that is scaled is being aligned.
        scaled = op in (Op.I_MUL, Op.SHIFT_LEFT_LOGICAL)
        return Datum(number, (a.origins | b.origins) & ~(LOADED * scaled))

    return each_component(one, frame[it.operands[0]], frame[it.operands[1]])


def _from_constant(op: int, all_ones: bool, frame: CallFrame, it: SpirvInstruction) -> Data:
    constant = (1 << it.type.bits) - 1 if all_ones else 0

    def one(a: Datum) -> Datum:
        return Datum(frame.arithmetic.apply(op, constant, a.number, it.type.bits), a.origins)

    return each_component(one, frame[it.operands[0]])


def _compare(op: int, swap: bool, negate: bool, frame: CallFrame, it: SpirvInstruction) -> Data:
    bits, apply = frame.type_of(it.operands[0]).bits, frame.arithmetic.apply

    def one(a: Datum, b: Datum) -> Datum:
        truth = apply(op, a.number, b.number, bits)
        return Datum(apply(Op.BITWISE_XOR, truth, 1, 1) if negate else truth)

    return each_component(one, frame[it.operands[swap]], frame[it.operands[not swap]])


def _compare_floats(frame: CallFrame, it: SpirvInstruction) -> Data:
    """Only arguments and constants: no arithmetic on floats is followed."""
    numbers, size = [frame.number(name) for name in it.operands], frame.type_of(it.operands[0]).size
    if it.type.is_composite or not all(isinstance(number, int) for number in numbers):
        return UNKNOWN
    raw = (number.to_bytes(size, "little") for number in numbers if isinstance(number, int))
    a, b = (struct.unpack(_FLOATS[size], data)[0] for data in raw)
    which, unordered = divmod(it.op - Op.F_ORD_EQUAL, 2)
    return Datum(unordered if a != a or b != b else int(_FLOAT_COMPARISONS[which](a, b)))


def _convert(is_signed: bool, frame: CallFrame, it: SpirvInstruction) -> Data:
    if Decoration.SATURATED_CONVERSION in frame.module.decorations.get(it.result, ()):
        return UNKNOWN
    source, convert = frame.type_of(it.operands[0]).bits, frame.arithmetic.convert

    def one(a: Datum) -> Datum:
        return Datum(convert(a.number, source, it.type.bits, is_signed), a.origins)

    return each_component(one, frame[it.operands[0]])


def _same(frame: CallFrame, it: SpirvInstruction) -> Data:
    return frame[it.operands[0]]


def _bitcast(frame: CallFrame, it: SpirvInstruction) -> Data:
    source, data = frame.type_of(it.operands[0]), frame[it.operands[0]]
    if source.count == it.type.count:
        return data
    scratch = PrivateVariable(source.size, 0)
    scratch.store(0, source, data)
    return scratch.load(0, it.type)


def _cast_to_space(frame: CallFrame, it: SpirvInstruction) -> Data:
    """Null, if the generic pointer is of another address space."""
    pointer = frame.value(it.operands[0])
    spaces = frame.memory.spaces(pointer)
    if len(spaces) != 1:
        return Datum(None, pointer.origins)
    return pointer if it.operands[1] in spaces else ZERO


def _select(frame: CallFrame, it: SpirvInstruction) -> Data:
    def one(condition: Datum, yes: Datum, no: Datum) -> Datum:
        if isinstance(condition.number, int):
            return yes if condition.number else no
        number = frame.arithmetic.select(condition.number, yes.number, no.number)
        return Datum(number, yes.origins | no.origins)

    condition, yes, no = (frame[name] for name in it.operands)
    if isinstance(condition, Datum) and isinstance(condition.number, int):
        return yes if condition.number else no
    return each_component(one, condition, yes, no)


def _part(data: Data, index: int) -> Data:
    return data[index] if isinstance(data, list) else data


def _parts(data: Data, type_: DataType) -> list[Data]:
    return list(data) if isinstance(data, list) else [data] * len(type_.parts())


def _extract(frame: CallFrame, it: SpirvInstruction) -> Data:
    data = frame[it.operands[0]]
    for index in it.operands[1:]:
        data = _part(data, index)
    return data


def _inserted(whole: Data, type_: DataType, path: Sequence[int], part: Data) -> Data:
    if not path:
        return part
    if not type_.is_followed:
        return Datum(None, origins_of([whole, part]))
    parts = _parts(whole, type_)
    parts[path[0]] = _inserted(parts[path[0]], type_.parts()[path[0]][1], path[1:], part)
    return parts


def _insert(frame: CallFrame, it: SpirvInstruction) -> Data:
    return _inserted(frame[it.operands[1]], it.type, it.operands[2:], frame[it.operands[0]])


def _extract_dynamic(frame: CallFrame, it: SpirvInstruction) -> Data:
    vector, index = frame[it.operands[0]], frame.number(it.operands[1])
    known = isinstance(index, int) and index < frame.type_of(it.operands[0]).count
    return _part(vector, index) if known and isinstance(index, int) else scalar(vector)


def _construct(frame: CallFrame, it: SpirvInstruction) -> Data:
    if it.type.kind is not Kind.VECTOR or len(it.operands) == it.type.count:
        parts = [frame[name] for name in it.operands]
        return parts if it.type.is_followed else scalar(parts)
    return scalar([frame[name] for name in it.operands])


def _shuffle(frame: CallFrame, it: SpirvInstruction) -> Data:
    both = [part for name in it.operands[:2] for part in _parts(frame[name], frame.type_of(name))]
    return [UNKNOWN if index == _NO_COMPONENT else both[index] for index in it.operands[2:]]


def _access_chain(has_element: bool, frame: CallFrame, it: SpirvInstruction) -> Data:
    base, *indices = it.operands
    pointer, type_ = frame.value(base), frame.type_of(base).inner
    address, arithmetic = pointer.number, frame.arithmetic
    for position, name in enumerate(indices):
        index = frame.number(name)
        if position or not has_element:
            if type_.kind is Kind.STRUCT and isinstance(index, int):
                offset, type_ = type_.members[index]
                address = arithmetic.add(address, offset)
                continue
            type_ = type_.inner
        if not isinstance(index, int) or index:
            index = arithmetic.convert(index, frame.type_of(name).bits, 64, True)
            address = arithmetic.add(address, index, type_.size)
    # An address can also be made as an offset from null.
    origins = pointer.origins or origins_of(frame[name] for name in indices)
    return Datum(address, origins)


def _load(frame: CallFrame, it: SpirvInstruction) -> Data:
    return frame.memory.load(frame.pointer(it.operands[0]), it.type)


def _store(frame: CallFrame, it: SpirvInstruction) -> Data:
    pointer, data = it.operands[:2]
    frame.memory.store(frame.pointer(pointer), frame.type_of(data), frame[data])
    return UNKNOWN


def _copy(frame: CallFrame, it: SpirvInstruction) -> Data:
    target, source = it.operands[:2]
    sized = it.op == Op.COPY_MEMORY_SIZED
    size = frame.number(it.operands[2]) if sized else frame.type_of(target).inner.width
    frame.memory.copy(frame.pointer(target), frame.pointer(source), size)
    return UNKNOWN


def _variable(frame: CallFrame, it: SpirvInstruction) -> Data:
    pointer, variable = frame.memory.declare((frame.module, it.result), it.type.inner.size)
    frame.variables.append(pointer)
    for initial in it.operands[1:]:
        variable.store(0, it.type.inner, frame[initial])
    return pointer


def _lifetime(frame: CallFrame, it: SpirvInstruction) -> Data:
    frame.memory.clear(frame.value(it.operands[0]))
    return UNKNOWN


def _atomic(frame: CallFrame, it: SpirvInstruction) -> Data:
    pointer, size = frame.pointer(it.operands[0]), frame.type_of(it.operands[0]).inner.size
    memory = frame.memory
    if it.op == Op.ATOMIC_LOAD:
        return Datum(None, memory.read(pointer, size, AccessKind.ATOMIC_READ))
    origins = origins_of(frame[name] for name in it.operands[3:])
    if it.op in (Op.ATOMIC_COMPARE_EXCHANGE, Op.ATOMIC_COMPARE_EXCHANGE_WEAK):
        memory.read(pointer, size, AccessKind.ATOMIC_READ)
        with memory.doubting():
            memory.write(pointer, size, origins, AccessKind.ATOMIC_WRITE)
    else:
        memory.write(pointer, size, origins, AccessKind.ATOMIC_WRITE)
    return Datum(None, LOADED if size == 8 else 0)


def _block_access(frame: CallFrame, it: SpirvInstruction) -> Data:
    """Each lane has one element of each row, and a row is as long as a full sub-group."""
    writes = it.op == Op.SUBGROUP_BLOCK_WRITE_INTEL
    type_ = frame.type_of(it.operands[1]) if writes else it.type
    size = type_.width // (rows := type_.count or 1)
    pointer, add = frame.pointer(it.operands[0]), frame.arithmetic.add
    lane = frame.built_in(BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID)
    lanes, origins = frame.built_in(BuiltIn.SUBGROUP_MAX_SIZE), 0
    for row in range(rows):
        element = Datum(add(pointer.number, add(lane, lanes, row), size), pointer.origins)
        if writes:
            frame.memory.write(element, size, origins_of(frame[it.operands[1]]))
        else:
            origins |= frame.memory.read(element, size)
    return Datum(None, origins)


def _async_copy(frame: CallFrame, it: SpirvInstruction) -> Data:
    """The stride is that of the side in global memory."""
    _, target, source, count, stride, _ = it.operands
    elements, size = frame.number(count), frame.type_of(target).inner.size
    dense = isinstance(step := frame.number(stride), int) and step == 1
    total: Numeric = frame.arithmetic.add(0, elements, size) if dense else None
    frame.memory.copy(frame.pointer(target), frame.pointer(source), total)
    return UNKNOWN


def _broadcast(frame: CallFrame, it: SpirvInstruction) -> Data:
    value = frame.value(it.operands[1])
    return value if isinstance(value.number, int) else Datum(None, value.origins)


def call_unknown(frame: CallFrame, it: SpirvInstruction) -> Data:
    """Of code that is not in the module, which may take any number for an address."""
    given = (frame.get(name, UNKNOWN) for name in it.operands if frame.can_be_address(name))
    origins = origins_of(given)
    return Datum(None, frame.memory.hand_over(origins) | LOADED if origins else 0)


def unlisted(frame: CallFrame, it: SpirvInstruction) -> Data:
    """Arithmetic on data, mostly. One that takes a pointer may do anything with it."""
    if it.type.kind is Kind.FLOAT and it.op < Op.CONTROL_BARRIER:
        return UNKNOWN
    known = [name for name in it.operands if name in frame]
    pointers = origins_of(frame[name] for name in known if frame.type_of(name).kind is Kind.POINTER)
    seen = frame.memory.hand_over(pointers) | LOADED if pointers else 0
    return Datum(None, seen | origins_of(frame[name] for name in known))


_ATOMICS = (
    *range(Op.ATOMIC_LOAD, Op.ATOMIC_XOR + 1),
    *(Op.ATOMIC_FLAG_TEST_AND_SET, Op.ATOMIC_FLAG_CLEAR),
    *(Op.ATOMIC_F_ADD_EXT, Op.ATOMIC_F_MIN_EXT, Op.ATOMIC_F_MAX_EXT),
)
_CASTS = (
    *(Op.COPY_OBJECT, Op.EXPECT_KHR, Op.PTR_CAST_TO_GENERIC, Op.GENERIC_CAST_TO_PTR),
    *(Op.PTR_CAST_TO_CROSS_WORKGROUP_INTEL, Op.CROSS_WORKGROUP_CAST_TO_PTR_INTEL),
)

MEANINGS: dict[int, Meaning] = {
    **{op: partial(_binary, op) for op in OPERATIONS},
    **{op: partial(_binary, synonym) for op, synonym in _SYNONYMS.items()},
    **{op: partial(_compare, *how) for op, how in _COMPARISONS.items()},
    **dict.fromkeys(range(Op.F_ORD_EQUAL, Op.F_UNORD_GREATER_THAN_EQUAL + 1), _compare_floats),
    **dict.fromkeys((Op.NOT, Op.LOGICAL_NOT), partial(_from_constant, Op.BITWISE_XOR, True)),
    Op.S_NEGATE: partial(_from_constant, Op.I_SUB, False),
    Op.S_CONVERT: partial(_convert, True),
    **dict.fromkeys(
        (Op.U_CONVERT, Op.CONVERT_PTR_TO_U, Op.CONVERT_U_TO_PTR), partial(_convert, False)
    ),
    **dict.fromkeys(_CASTS, _same),
    Op.BITCAST: _bitcast,
    Op.GENERIC_CAST_TO_PTR_EXPLICIT: _cast_to_space,
    Op.SELECT: _select,
    Op.COMPOSITE_EXTRACT: _extract,
    Op.COMPOSITE_INSERT: _insert,
    Op.VECTOR_EXTRACT_DYNAMIC: _extract_dynamic,
    Op.VECTOR_SHUFFLE: _shuffle,
    **dict.fromkeys(
        (Op.COMPOSITE_CONSTRUCT, Op.CONSTANT_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE), _construct
    ),
    **dict.fromkeys((Op.ACCESS_CHAIN, Op.IN_BOUNDS_ACCESS_CHAIN), partial(_access_chain, False)),
    **dict.fromkeys(
        (Op.PTR_ACCESS_CHAIN, Op.IN_BOUNDS_PTR_ACCESS_CHAIN), partial(_access_chain, True)
    ),
    Op.LOAD: _load,
    Op.STORE: _store,
    **dict.fromkeys((Op.COPY_MEMORY, Op.COPY_MEMORY_SIZED), _copy),
    Op.VARIABLE: _variable,
    **dict.fromkeys((Op.LIFETIME_START, Op.LIFETIME_STOP), _lifetime),
    **dict.fromkeys(_ATOMICS, _atomic),
    **dict.fromkeys((Op.SUBGROUP_BLOCK_READ_INTEL, Op.SUBGROUP_BLOCK_WRITE_INTEL), _block_access),
    Op.GROUP_ASYNC_COPY: _async_copy,
    Op.GROUP_BROADCAST: _broadcast,
    Op.EXT_INST: opencl_std.extended,
    **dict.fromkeys((Op.FUNCTION_POINTER_CALL_INTEL, Op.ASM_CALL_INTEL), call_unknown),
}
