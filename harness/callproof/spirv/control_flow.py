"""A function's blocks, its loops, and where the two sides of each branch meet again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from callproof.spirv.layout import OPAQUE, DataType
from callproof.spirv.opcodes import Op

RETURNED = 0
"""No instruction has this id. It names the phi in which a function's returns meet."""


class SpirvInstruction(NamedTuple):
    op: int
    type: DataType
    result: int
    operands: Sequence[int]


@dataclass(eq=False, slots=True)
class BasicBlock:
    phis: dict[int, dict["BasicBlock", int]] = field(default_factory=dict)
    """For each result, its value by predecessor."""
    body: list[SpirvInstruction] = field(default_factory=list)
    selector: int = 0
    cases: dict[int, "BasicBlock"] = field(default_factory=dict)
    successors: list["BasicBlock"] = field(default_factory=list)
    """The first is where it goes if no case has the selector's value."""
    predecessors: list["BasicBlock"] = field(default_factory=list)
    rank: int = 0
    """In reverse postorder."""
    post_dominator: "BasicBlock | None" = None
    loop: frozenset["BasicBlock"] = frozenset()
    """The blocks of the natural loop that it is the header of."""


class FlowGraph:
    def __init__(
        self, body: Iterable[SpirvInstruction], declared: Mapping[int, SpirvInstruction]
    ) -> None:
        self.parameters: list[SpirvInstruction] = []
        self.exit = BasicBlock({RETURNED: {}})
        self._declared, self._types = declared, dict[int, DataType]()
        self._labels: dict[int, BasicBlock] = {}
        first = self._read(body)
        self.blocks = _reverse_postorder(first, "successors") if first else []
        """Empty if it is only declared."""
        for rank, block in enumerate(self.blocks):
            block.rank = rank
            for successor in block.successors:
                successor.predecessors.append(block)
        self._find_post_dominators()
        for block in self.blocks:
            block.loop = _natural_loop(block)

    def type_of(self, name: int) -> DataType:
        if name in self._types:
            return self._types[name]
        return self._declared[name].type if name in self._declared else OPAQUE

    def _label(self, name: int) -> BasicBlock:
        return self._labels.setdefault(name, BasicBlock())

    def _read(self, body: Iterable[SpirvInstruction]) -> BasicBlock | None:
        first, block = None, BasicBlock()
        for instruction in body:
            op, type_, result, operands = instruction
            self._types[result] = type_
            match op:
                case Op.FUNCTION | Op.UNREACHABLE:
                    pass
                case Op.FUNCTION_PARAMETER:
                    self.parameters.append(instruction)
                case Op.LABEL:
                    block = self._label(operands[0])
                    first = first or block
                case Op.PHI:
                    sources = map(self._label, operands[1::2])
                    block.phis[result] = dict(zip(sources, operands[::2], strict=True))
                case Op.BRANCH:
                    block.successors = [self._label(operands[0])]
                case Op.BRANCH_CONDITIONAL:
                    self._branch(block, operands[0], operands[1], {0: operands[2]})
                case Op.SWITCH:
                    self._branch(block, operands[0], operands[1], self._cases(operands))
                case Op.RETURN | Op.RETURN_VALUE:
                    block.successors = [self.exit]
                    self.exit.phis[RETURNED][block] = operands[0] if operands else RETURNED
                case _:
                    block.body.append(instruction)
        return first

    def _cases(self, operands: Sequence[int]) -> dict[int, int]:
        type_ = self.type_of(operands[0])
        if type_.bits <= 32:
            values = (it % (1 << type_.bits) for it in operands[2::2])
            return dict(zip(values, operands[3::2], strict=True))
        rows = zip(operands[2::3], operands[3::3], operands[4::3], strict=True)
        return {low | high << 32: label for low, high, label in rows}

    def _branch(
        self, block: BasicBlock, selector: int, default: int, cases: dict[int, int]
    ) -> None:
        block.selector = selector
        block.cases = {value: self._label(label) for value, label in cases.items()}
        block.successors = list(dict.fromkeys([self._label(default), *block.cases.values()]))

    def _find_post_dominators(self) -> None:
        """By iteration to a fixed point. A path that ends in a trap does not count."""
        backwards = _reverse_postorder(self.exit, "predecessors")
        rank = {block: index for index, block in enumerate(backwards)}
        found, changed = {self.exit: self.exit}, True
        while changed:
            changed = False
            for block in backwards[1:]:
                meeting, *others = (it for it in block.successors if it in found)
                for other in others:
                    while other is not meeting:
                        if rank[other] > rank[meeting]:
                            other = found[other]
                        else:
                            meeting = found[meeting]
                changed |= found.get(block) is not meeting
                found[block] = block.post_dominator = meeting


def _reverse_postorder(first: BasicBlock, edges: str) -> list[BasicBlock]:
    order, seen, stack = [], {first}, [(first, iter(getattr(first, edges)))]
    while stack:
        if following := next((it for it in stack[-1][1] if it not in seen), None):
            seen.add(following)
            stack.append((following, iter(getattr(following, edges))))
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def _natural_loop(header: BasicBlock) -> frozenset[BasicBlock]:
    stack = [it for it in header.predecessors if it.rank >= header.rank]
    body = {header} if stack else set()
    while stack:
        if (block := stack.pop()).rank < header.rank:
            return frozenset()  # it has a second way in
        if block not in body:
            body.add(block)
            stack += block.predecessors
    return frozenset(body)
