"""The extended instructions of OpenCL.std that make indices or touch memory."""

from collections.abc import Sequence

from callproof.spirv.control_flow import SpirvInstruction
from callproof.spirv.footprint import AccessKind
from callproof.spirv.frame import CallFrame, each_component
from callproof.spirv.layout import Kind
from callproof.spirv.opcodes import Op, Std
from callproof.spirv.values import LOADED, UNKNOWN, Data, Datum, Numeric, origins_of

_SIGNED = (Std.S_ABS, Std.S_CLAMP, Std.S_MAX, Std.S_MIN)
_LOADS = (Std.VLOADN, Std.VLOAD_HALF, Std.VLOAD_HALFN, Std.VLOADA_HALFN)
_ALIGNED = (Std.VLOADA_HALFN, Std.VSTOREA_HALFN, Std.VSTOREA_HALFN_R)
_SECOND_RESULTS = (Std.FRACT, Std.FREXP, Std.LGAMMA_R, Std.MODF, Std.REMQUO, Std.SINCOS)


def extended(frame: CallFrame, it: SpirvInstruction) -> Data:
    _, which, *operands = it.operands
    if Std.VLOADN <= which <= Std.VSTOREA_HALFN_R:
        return _vector_access(frame, it, which, operands)
    if which in _SECOND_RESULTS:
        frame.memory.store(frame.pointer(operands[-1]), frame.type_of(operands[-1]).inner, UNKNOWN)
    elif which == Std.PRINTF:
        return UNKNOWN  # it follows only pointers to literals
    elif which != Std.PREFETCH and it.type.kind is not Kind.FLOAT:

        def one(*values: Datum) -> Datum:
            numbers = [value.number for value in values]
            return Datum(_integer(frame, which, numbers, it.type.bits), origins_of(values))

        return each_component(one, *(frame[name] for name in operands))
    return UNKNOWN


def _integer(frame: CallFrame, which: int, numbers: Sequence[Numeric], bits: int) -> Numeric:
    select, less_than = (
        frame.arithmetic.select,
        Op.S_LESS_THAN if which in _SIGNED else Op.U_LESS_THAN,
    )

    def apply(op: int, a: Numeric, b: Numeric) -> Numeric:
        return frame.arithmetic.apply(op, a, b, bits)

    def least(a: Numeric, b: Numeric) -> Numeric:
        return select(apply(less_than, a, b), a, b)

    def most(a: Numeric, b: Numeric) -> Numeric:
        return select(apply(less_than, a, b), b, a)

    match which:
        case Std.S_MIN | Std.U_MIN:
            return least(*numbers)
        case Std.S_MAX | Std.U_MAX:
            return most(*numbers)
        case Std.S_CLAMP | Std.U_CLAMP:
            return least(most(*numbers[:2]), numbers[2])
        case Std.S_ABS:
            return most(numbers[0], apply(Op.I_SUB, 0, numbers[0]))
        case Std.U_SUB_SAT:
            return apply(Op.I_SUB, most(*numbers), numbers[1])
        case Std.S_MUL24 | Std.U_MUL24:
            return apply(Op.I_MUL, *numbers)
        case Std.S_MAD24 | Std.U_MAD24:
            return apply(Op.I_ADD, apply(Op.I_MUL, *numbers[:2]), numbers[2])
    return None


def _vector_access(
    frame: CallFrame, it: SpirvInstruction, which: int, operands: Sequence[int]
) -> Data:
    loads = which in _LOADS
    offset, name = operands[:2] if loads else operands[1:3]
    count = (it.type if loads else frame.type_of(operands[0])).count or 1
    base, size = frame.pointer(name), frame.type_of(name).inner.size
    pitch = size * (4 if count == 3 and which in _ALIGNED else count)
    pointer = Datum(frame.arithmetic.add(base.number, frame.number(offset), pitch), base.origins)
    if loads:
        return Datum(None, frame.memory.read(pointer, size * count) & ~(LOADED * (size < 8)))
    frame.memory.write(pointer, size * count, origins_of(frame[operands[0]]), AccessKind.WRITE)
    return UNKNOWN
