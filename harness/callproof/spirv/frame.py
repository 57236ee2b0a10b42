"""The values of one call of a function."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Protocol

from callproof.spirv.arithmetic import Arithmetic
from callproof.spirv.control_flow import FlowGraph
from callproof.spirv.layout import Kind
from callproof.spirv.memory import KernelMemory
from callproof.spirv.module import SpirvModule
from callproof.spirv.opcodes import Storage
from callproof.spirv.values import INTERNAL, Data, Datum, Numeric, scalar


class Machine(Protocol):
    arithmetic: Arithmetic
    memory: KernelMemory

    def declared(self, frame: "CallFrame", name: int) -> Data:
        """A constant or a global variable."""

    def built_in(self, which: int) -> Sequence[Numeric]: ...


class CallFrame(dict[int, Data]):
    """By the id of each result."""

    def __init__(self, machine: Machine, module: SpirvModule, function: FlowGraph) -> None:
        self._machine, self.module, self.function = machine, module, function
        self.arithmetic, self.memory = machine.arithmetic, machine.memory
        self.type_of = function.type_of
        self.variables: list[Datum] = []

    def __missing__(self, name: int) -> Data:
        data = self[name] = self._machine.declared(self, name)
        return data

    def value(self, name: int) -> Datum:
        return scalar(self[name])

    def number(self, name: int) -> Numeric:
        return scalar(self[name]).number

    def pointer(self, name: int) -> Datum:
        """To be followed. Its type may say more of where it leads than its origins do."""
        if self.type_of(name).storage == Storage.WORKGROUP:
            return _LOCAL
        return scalar(self[name])

    def built_in(self, which: int) -> Numeric:
        return next(iter(self._machine.built_in(which)), None)

    def can_be_address(self, name: int) -> bool:
        type_ = self.type_of(name)
        element = type_.inner if type_.kind is Kind.VECTOR else type_
        return element.kind is not Kind.FLOAT and element.size >= 8


_LOCAL = Datum(None, INTERNAL)


def each_component(function: Callable[..., Datum], *operands: Data) -> Data:
    """Applies it to scalars, or to the components of vectors."""
    for operand in operands:
        if isinstance(operand, list):
            parts = (it if isinstance(it, list) else repeat(it) for it in operands)
            return [each_component(function, *row) for row in zip(*parts, strict=False)]
    return function(*operands)
