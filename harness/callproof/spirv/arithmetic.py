"""Integer arithmetic on numbers that are constant, linear in the axes, listed, or not known."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from callproof.spirv.opcodes import Op
from callproof.spirv.values import Diverged, Extents, Linear, Numeric, PerItem, same_number

_FEW_CUTS = 2
Plain = int | Linear


def _quotient(a: Any, b: Any) -> Any:
    return abs(a) // abs(b) * (1 - 2 * ((a < 0) != (b < 0)))


# Each works on Python's integers and on arrays alike. True if it takes its operands as signed.
OPERATIONS: dict[int, tuple[Callable[[Any, Any], Any], bool]] = {
    Op.I_ADD: (operator.add, False),
    Op.I_SUB: (operator.sub, False),
    Op.I_MUL: (operator.mul, False),
    Op.U_DIV: (operator.floordiv, False),
    Op.S_DIV: (_quotient, True),
    Op.U_MOD: (operator.mod, False),
    Op.S_MOD: (operator.mod, True),
    Op.S_REM: (lambda a, b: a - _quotient(a, b) * b, True),
    Op.SHIFT_LEFT_LOGICAL: (operator.lshift, False),
    Op.SHIFT_RIGHT_LOGICAL: (operator.rshift, False),
    Op.SHIFT_RIGHT_ARITHMETIC: (operator.rshift, True),
    Op.BITWISE_AND: (operator.and_, False),
    Op.BITWISE_OR: (operator.or_, False),
    Op.BITWISE_XOR: (operator.xor, False),
    Op.I_EQUAL: (operator.eq, False),
    Op.U_LESS_THAN: (operator.lt, False),
    Op.S_LESS_THAN: (operator.lt, True),
}
_DIVISIONS = frozenset((Op.U_DIV, Op.S_DIV, Op.U_MOD, Op.S_MOD, Op.S_REM))
_SHIFTS = frozenset((Op.SHIFT_LEFT_LOGICAL, Op.SHIFT_RIGHT_LOGICAL, Op.SHIFT_RIGHT_ARITHMETIC))
_COMMUTATIVE = frozenset((Op.I_MUL, Op.BITWISE_AND, Op.BITWISE_OR, Op.BITWISE_XOR))


def signed(number: int, bits: int = 64) -> int:
    half = 1 << bits - 1
    return (number + half & 2 * half - 1) - half


class Arithmetic:
    def __init__(self, counts: list[int]) -> None:
        self.counts = counts
        self.effort = 0
        """In instructions on single numbers, and what takes as long."""

    def apply(self, op: int, a: Numeric, b: Numeric, bits: int) -> Numeric:
        if type(a) is int and type(b) is int:
            function, is_signed = OPERATIONS[op]
            if (not b and op in _DIVISIONS) or (b >= bits and op in _SHIFTS):
                return None
            if is_signed:
                a, b = signed(a, bits), signed(b, bits)
            return int(function(a, b)) & (1 << bits) - 1
        if a is None or b is None or isinstance(a, Diverged) or isinstance(b, Diverged):
            return _absorbed(op, a, b, bits)
        if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
            if isinstance(a, Linear) or isinstance(b, Linear):
                return Diverged(_steps(a) | _steps(b))
            return self._listed(op, a, b, bits)
        try:
            return _wrapped(self._linear(op, a, b, bits), bits)
        except Diverged as divergence:
            return divergence.with_traceback(None)

    def add(self, a: Numeric, b: Numeric, scale: int = 1) -> Numeric:
        """`a + b * scale`, in 64 bits."""
        b = b if scale == 1 else self.apply(Op.I_MUL, b, scale % (1 << 64), 64)
        return self.apply(Op.I_ADD, a, b, 64)

    def convert(self, number: Numeric, source: int, target: int, is_signed: bool) -> Numeric:
        mask = (1 << target) - 1
        if isinstance(number, int):
            return (signed(number, source) if is_signed else number) & mask
        if isinstance(number, np.ndarray):
            widened: PerItem = _elements(number, source, is_signed).astype(np.uint64)
            return widened & np.uint64(mask)
        if not isinstance(number, Linear):
            return number
        try:
            exact = self._exact(number, source, is_signed) if target > source else number
        except Diverged as divergence:
            return divergence.with_traceback(None)
        return _wrapped(exact, target)

    def select(self, condition: Numeric, yes: Numeric, no: Numeric) -> Numeric:
        if isinstance(condition, int):
            return yes if condition else no
        if same_number(yes, no):
            return yes
        if condition is None or isinstance(condition, Diverged):
            return condition
        if isinstance(condition, Linear):
            return Diverged(condition.steps)
        if isinstance(yes, int | np.ndarray) and isinstance(no, int | np.ndarray):
            chosen: PerItem = np.where(
                condition, _elements(yes, 64, False), _elements(no, 64, False)
            )
            return chosen
        if condition.any() == condition.all():
            return yes if condition.item(0) else no
        return Diverged({}, sides=condition != 0)

    def _listed(self, op: int, a: int | PerItem, b: int | PerItem, bits: int) -> Numeric:
        function, is_signed = OPERATIONS[op]
        if (op in _DIVISIONS and not np.all(b)) or (op in _SHIFTS and np.max(b) >= bits):
            return None
        with np.errstate(all="ignore"):
            result: PerItem = function(_elements(a, bits, is_signed), _elements(b, bits, is_signed))
        self.effort += 4 + (len(result) >> (7 if op in _DIVISIONS else 9))
        result = result.astype(np.uint64, copy=False)
        return result if bits == 64 else result & np.uint64((1 << bits) - 1)

    def _linear(self, op: int, a: Plain, b: Plain, bits: int) -> Plain:
        if isinstance(a, int) and op in _COMMUTATIVE:
            a, b = b, a
        match op, b:
            case Op.I_ADD, _:
                return _sum(a, b, 1)
            case Op.I_SUB, _:
                return _sum(a, b, -1)
            case Op.I_MUL, int(factor):
                return _sum(0, a, factor)
            case Op.SHIFT_LEFT_LOGICAL, int(shift) if shift < bits:
                return _sum(0, a, 1 << shift)
            case Op.I_EQUAL, _:
                return self._is_zero(self._exact(_wrapped(_sum(a, b, -1), bits), bits, True))
            case ((Op.U_LESS_THAN | Op.S_LESS_THAN), _):
                a, b = (self._exact(it, bits, op == Op.S_LESS_THAN) for it in (a, b))
                return self._is_negative(_sum(a, b, -1))
            case ((Op.SHIFT_RIGHT_LOGICAL | Op.SHIFT_RIGHT_ARITHMETIC), int(shift)) if shift < bits:
                return self._floor(self._exact(a, bits, OPERATIONS[op][1]), 1 << shift)
            case _, int(divisor) if op in _DIVISIONS and signed(divisor, bits) > 0:
                a = self._exact(a, bits, OPERATIONS[op][1])
                sign = -1 if op != Op.S_MOD and self._is_negative(a) else 1
                quotient = _sum(0, self._floor(_sum(0, a, sign), divisor), sign)
                return quotient if op in (Op.U_DIV, Op.S_DIV) else _sum(a, quotient, -divisor)
            case Op.BITWISE_AND, int(mask) if not (high := mask + (low := mask & -mask)) & mask:
                # One run of ones.
                return mask and _sum(_sum(0, self._floor(a, low), low), self._floor(a, high), -high)
            case Op.BITWISE_XOR, int(mask) if mask == (1 << bits) - 1:
                return _sum(-1, a, -1)
            case ((Op.BITWISE_OR | Op.BITWISE_XOR), _) if self._below(a, b) or self._below(b, a):
                return _sum(a, b, 1)
        raise Diverged(_steps(a) | _steps(b))

    def _exact(self, number: Plain, bits: int, is_signed: bool) -> Plain:
        """As the integer that it stands for, which must not wrap around."""
        shifted = _sum(number, 1 << bits - 1, 1) if is_signed else number
        if isinstance(shifted, int):
            return _sum(number, shifted >> bits, -(1 << bits))
        return _sum(number, self._constant_floor(shifted, 1 << bits), -(1 << bits))

    def _floor(self, number: Plain, divisor: int) -> Plain:
        if isinstance(number, int):
            return number // divisor
        steps = number.steps.items()
        whole = {axis: step // divisor for axis, step in steps if not step % divisor}
        rest = Linear(number.base, {axis: step for axis, step in steps if step % divisor})
        base = self._constant_floor(rest, divisor)
        return Linear(base, whole) if whole else base

    def _constant_floor(self, number: Linear, divisor: int) -> int:
        def quotients(counts: Extents) -> tuple[int, int]:
            low, high = number.bounds(counts)
            return low // divisor, high // divisor

        low, high = quotients(self.counts)
        if low == high:
            return low
        often = high - low > _FEW_CUTS
        raise Diverged(number.steps, lambda counts: len({*quotients(counts)}) == 1, often)

    def _is_negative(self, number: Plain) -> int:
        return self._decide(number, lambda low, high: high < 0, lambda low, high: low >= 0)

    def _is_zero(self, number: Plain) -> int:
        return self._decide(
            number, lambda low, high: low == high == 0, lambda low, high: not low <= 0 <= high
        )

    def _decide(
        self, number: Plain, always: Callable[[int, int], bool], never: Callable[[int, int], bool]
    ) -> int:
        if isinstance(number, int):
            return int(always(number, number))

        def agree(counts: Extents) -> bool:
            bounds = number.bounds(counts)
            return always(*bounds) or never(*bounds)

        if not agree(self.counts):
            raise Diverged(number.steps, agree, often=False)
        return int(always(*number.bounds(self.counts)))

    def _below(self, small: Plain, large: Plain) -> bool:
        """Whether all its bits lie below the other's. Compilers then write `|` for `+`."""
        low, high = (small, small) if isinstance(small, int) else small.bounds(self.counts)
        terms = (large,) if isinstance(large, int) else (large.base, *large.steps.values())
        return low >= 0 and not any(it % (1 << high.bit_length()) for it in terms)


def _absorbed(op: int, a: Numeric, b: Numeric, bits: int) -> Numeric:
    """One operand is not at hand, which may not matter."""
    decisive = {Op.I_MUL: 0, Op.BITWISE_AND: 0, Op.BITWISE_OR: (1 << bits) - 1}.get(Op(op))
    if any(isinstance(it, int) and it == decisive for it in (a, b)):
        return decisive
    if bits == 1 and decisive is not None:  # in `i < n && data[i]`, the bound still counts
        for operand, other in ((a, b), (b, a)):
            if isinstance(operand, np.ndarray):
                if operand.any() != operand.all():
                    return Diverged({}, sides=operand != 0)
                return decisive if operand.item(0) == decisive else other
    elif a is None or b is None:
        return None
    return next((it for it in (a, b) if isinstance(it, Diverged)), None)


def _steps(number: Numeric) -> dict[int, int]:
    return number.steps if isinstance(number, Linear) else {}


def _sum(a: Plain, b: Plain, factor: int) -> Plain:
    """`a + b * factor`."""
    if isinstance(b, int):
        return a + b * factor if isinstance(a, int) else Linear(a.base + b * factor, a.steps)
    base, steps = (a, {}) if isinstance(a, int) else (a.base, dict(a.steps))
    for axis, step in b.steps.items():
        steps[axis] = steps.get(axis, 0) + step * factor
    return Linear(base + b.base * factor, steps)


def _wrapped(number: Plain, bits: int) -> Plain:
    mask = (1 << bits) - 1
    if isinstance(number, int):
        return number & mask
    steps = {axis: signed(step, bits) for axis, step in number.steps.items() if step & mask}
    return Linear(number.base & mask, steps) if steps else number.base & mask


def _elements(number: int | PerItem, bits: int, is_signed: bool) -> Any:
    if isinstance(number, int):
        return np.int64(signed(number, bits)) if is_signed else np.uint64(number)
    if not is_signed:
        return number
    return number.view(np.int64) if bits == 64 else number.view(np.int64) << 64 - bits >> 64 - bits
