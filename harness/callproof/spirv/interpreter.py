"""Runs a kernel for a set of work-items that all take the same path.

Where they would part, it raises `Diverged`, and its caller tries smaller sets. Where data
decides, it takes both ways until they meet. Rounds of a loop that differ only by constant steps
are run at once, as one more axis.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from callproof.spirv.arithmetic import Arithmetic
from callproof.spirv.control_flow import RETURNED, BasicBlock, FlowGraph, SpirvInstruction
from callproof.spirv.frame import CallFrame
from callproof.spirv.instructions import MEANINGS, call_unknown, unlisted
from callproof.spirv.layout import DataType
from callproof.spirv.memory import KernelMemory
from callproof.spirv.module import SpirvModule
from callproof.spirv.opcodes import Decoration, Op, Storage
from callproof.spirv.values import (
    UNKNOWN,
    ZERO,
    Data,
    Datum,
    Diverged,
    Linear,
    Numeric,
    join,
)
from callproof.spirv.work_items import AXES, Grid, WorkItems

_PATIENCE = 1 << 14
"""After this much effort, a loop's remaining rounds are no longer told apart."""
_FEWEST_ROUNDS, _ENDLESS = 4, 1 << 40
_DEEPEST_CALL = 48


class Exhausted(Exception):
    """The effort that was allowed is spent."""


class KernelRunner:
    def __init__(
        self,
        modules: Sequence[SpirvModule],
        first_variable: int,
        allowed: int,
        grid: Grid | None = None,
        items: WorkItems | None = None,
    ) -> None:
        """Without a `grid`, nothing is known of the work-item."""
        self._modules, self._allowed, self._grid, self._items = modules, allowed, grid, items
        self.arithmetic = Arithmetic(list(items.counts) if items else [1] * AXES)
        self.memory = KernelMemory(self.arithmetic, first_variable)
        self._declared: dict[tuple[SpirvModule, int], Data] = {}
        self._meanings = MEANINGS | {Op.FUNCTION_CALL: self._call}
        self._depth = 0

    def run(self, module: SpirvModule, function: FlowGraph, arguments: Iterable[Data]) -> Data:
        frame = CallFrame(self, module, function)
        frame[RETURNED] = UNKNOWN
        frame.update(zip((it.result for it in function.parameters), arguments, strict=True))
        self._depth += 1
        try:
            if self._depth > _DEEPEST_CALL:
                raise RecursionError
            self._follow(frame, function.blocks[0], None)
        finally:
            self._depth -= 1
        for variable in frame.variables:
            self.memory.clear(variable)
        return frame[RETURNED]

    def built_in(self, which: int) -> Sequence[Numeric]:
        if not (self._grid and self._items):
            return ()
        return self._grid.built_in(which, self._items, self.arithmetic)

    def declared(self, frame: CallFrame, name: int) -> Data:
        if (key := (frame.module, name)) not in self._declared:
            instruction = frame.module.declared.get(name)
            self._declared[key] = self._evaluate(frame, instruction) if instruction else UNKNOWN
        return self._declared[key]

    def _evaluate(self, frame: CallFrame, it: SpirvInstruction) -> Data:
        self._spend(len(it.operands))
        match it.op:
            case Op.VARIABLE:
                return self._global_variable(frame, it)
            case Op.CONSTANT_NULL:
                return _zeros(it.type)
            case Op.SPEC_CONSTANT_OP:
                it = it._replace(op=it.operands[0], operands=it.operands[1:])
            case _ if it.op not in MEANINGS and it.op != Op.UNDEF and not it.type.is_composite:
                number = frame.module.constant(it.result)
                return Datum(None if number is None else number & (1 << it.type.bits) - 1)
        return MEANINGS[it.op](frame, it) if it.op in MEANINGS else UNKNOWN

    def _global_variable(self, frame: CallFrame, it: SpirvInstruction) -> Data:
        key, type_ = (frame.module, it.result), it.type.inner
        built_in = frame.module.decorations[it.result].get(Decoration.BUILT_IN)
        if not built_in and it.operands[0] != Storage.UNIFORM_CONSTANT:
            return self.memory.internal(key, it.operands[0])
        pointer, variable = self.memory.declare(key, type_.size)
        if built_in:
            numbers = self.built_in(built_in[0])
            for (offset, leaf), number in zip(type_.leaves(), numbers, strict=False):
                number = self.arithmetic.convert(number, 64, leaf.bits, False)
                variable.store(offset, leaf, Datum(number))
        for initial in it.operands[1:]:
            if frame.module.declared[initial].op == Op.CONSTANT_NULL:
                variable.rest = ZERO
            elif type_.is_followed:
                variable.store(0, type_, frame[initial])
        return pointer

    def _call(self, frame: CallFrame, it: SpirvInstruction) -> Data:
        module, (name, *operands) = frame.module, it.operands
        if not module.function(name).blocks:
            symbol = module.imported(name)
            if not (exporter := next((it for it in self._modules if symbol in it.exports), None)):
                return call_unknown(frame, it._replace(operands=operands))
            module, name = exporter, exporter.exports[symbol or ""]
        function, arguments = module.function(name), [frame[operand] for operand in operands]
        for index, parameter in enumerate(function.parameters):
            if parameter.result in module.by_value:
                size = parameter.type.inner.size
                arguments[index] = copy = self.memory.declare((module, parameter.result), size)[0]
                self.memory.copy(copy, frame.value(operands[index]), size)
        return self.run(module, function, arguments)

    def _spend(self, effort: int) -> None:
        self.arithmetic.effort += effort
        if self.arithmetic.effort > self._allowed:
            raise Exhausted

    def _follow(
        self, frame: CallFrame, block: BasicBlock, loop: BasicBlock | None
    ) -> BasicBlock | None:
        """From a block whose phis are set, to the end, or once round a `loop`. Returns where to."""
        meanings, visits = self._meanings, Counter[BasicBlock]()
        while True:
            self._spend(1 + len(block.body))
            for it in block.body:
                frame[it.result or -1] = meanings.get(it.op, unlisted)(frame, it)
            targets = self._targets(frame, block)
            visits[block] += 1
            if self.arithmetic.effort > _PATIENCE and visits[block] > _FEWEST_ROUNDS:
                targets = block.successors
            if len(targets) == 1:
                sources, following = [block], targets[0]
            else:
                following = block.post_dominator or frame.function.exit
                sources = self._explore(frame, block, following)
            if not sources:
                return None
            before = {name: frame.get(name, UNKNOWN) for name in following.phis}
            frame.update(_phis(frame, following, sources))
            block = following
            if loop and (block is loop or block not in loop.loop):
                return block
            if block.loop and sources[0] not in block.loop:
                visits[block] = 0
            elif block.loop and (rounds := visits[block]) >= 2 and not rounds & rounds - 1:
                self._leap(frame, block, before)

    def _targets(self, frame: CallFrame, block: BasicBlock) -> Sequence[BasicBlock]:
        if len(block.successors) < 2:
            return block.successors
        selector = frame.number(block.selector)
        if isinstance(selector, Diverged):
            raise selector
        if isinstance(selector, Linear):
            raise Diverged(selector.steps)
        if isinstance(selector, np.ndarray):
            first = selector.item(0)
            in_cases = first in block.cases
            alike = selector == selector[0] if in_cases else ~np.isin(selector, list(block.cases))
            if not alike.all():
                raise Diverged({}, sides=alike)
            selector = first
        if selector is None:
            return block.successors
        return [block.cases.get(selector, block.successors[0])]

    def _explore(
        self, frame: CallFrame, branch: BasicBlock, meeting: BasicBlock
    ) -> list[BasicBlock]:
        """Takes every way from the branch until nothing new turns up. Returns who arrives."""
        sources: dict[BasicBlock, dict[BasicBlock, None]] = {
            it: {branch: None} for it in branch.successors
        }
        blocks, seen, again = frame.function.blocks, set[BasicBlock](), True
        with self.memory.doubting():
            while again:
                again, losses, loops, rank = False, self.memory.losses, False, -1
                while pending := [
                    it.rank for it in sources if it.rank > rank and it is not meeting
                ]:
                    block = blocks[rank := min(pending)]
                    # What came before the branch may have values that are still needed.
                    keep = block in seen or block.rank <= branch.rank
                    again |= self._revisit(frame, block, list(sources[block]), keep)
                    again |= block not in seen
                    seen.add(block)
                    for target in self._targets(frame, block):
                        again |= block not in sources.setdefault(target, {})
                        sources[target][block] = None
                        loops |= target.rank <= rank and target is not meeting
                    self._spend(len(sources) >> 3)
                again = loops and (again or self.memory.losses != losses)
        return list(sources.get(meeting, ()))

    def _revisit(
        self, frame: CallFrame, block: BasicBlock, sources: list[BasicBlock], keep: bool
    ) -> bool:
        """Returns whether less is known than before."""
        changed = False

        def assign(name: int, data: Data) -> None:
            nonlocal changed
            old = frame.get(name) if keep else None
            frame[name] = data if old is None else join(old, data)
            changed |= frame[name] is not old

        self._spend(1 + len(block.body) + len(block.phis))
        for name, data in _phis(frame, block, sources).items():
            assign(name, data)
        for it in block.body:
            data = self._meanings.get(it.op, unlisted)(frame, it)
            if it.result:
                assign(it.result, data)
        return changed

    def _leap(self, frame: CallFrame, header: BasicBlock, before: dict[int, Data]) -> None:
        """Over as many rounds as take the same path and change the phis as the last one did."""
        now, counts = {name: frame[name] for name in header.phis}, self.arithmetic.counts
        steps = self._steps(frame, before, now)
        if steps is None or not any(steps.values()):
            return

        def after(rounds: Numeric) -> dict[int, Data]:
            moved = dict(now)
            for name, step in steps.items():
                if step and isinstance(value := now[name], Datum):
                    bits, apply = frame.type_of(name).bits, self.arithmetic.apply
                    distance = apply(
                        Op.I_MUL, self.arithmetic.convert(rounds, 64, bits, False), step, bits
                    )
                    moved[name] = Datum(
                        apply(Op.I_ADD, value.number, distance, bits), value.origins
                    )
            return moved

        axis, rounds, values = len(counts), _ENDLESS, dict(frame)
        while rounds >= _FEWEST_ROUNDS:
            variables, noted = self.memory.snapshot(), len(self.memory.sightings)
            counts.append(rounds)
            frame.update(start := after(Linear(0, {axis: 1})))
            try:
                went_round = self._follow(frame, header, header) is header
                steady = went_round and self._steps(frame, start, frame) == steps
                if steady and rounds < _ENDLESS and self.memory.is_as(variables):
                    frame.update(after(rounds))
                    return
                rounds = 0
            except Diverged as divergence:
                agreeing = divergence.agreeing(counts, axis) if axis in divergence.steps else 0
                rounds = min(agreeing, rounds - 1)
            except Exhausted:
                del self.memory.sightings[noted:]
                raise
            finally:
                del counts[axis:]
            del self.memory.sightings[noted:]
            self.memory.restore(variables)
            self._spend(len(values) >> 4)
            frame.clear()
            frame.update(values)

    def _steps(
        self, frame: CallFrame, before: dict[int, Data], now: dict[int, Data]
    ) -> dict[int, int] | None:
        """By how much each phi has grown, if that is the same for all work-items."""
        steps = {}
        for name, old in before.items():
            new = now[name]
            if join(old, new) is old and join(new, old) is new:
                steps[name] = 0
                continue
            if isinstance(old, list) or isinstance(new, list) or old.origins != new.origins:
                return None
            step = self.arithmetic.apply(Op.I_SUB, new.number, old.number, frame.type_of(name).bits)
            if not isinstance(step, int):
                return None
            steps[name] = step
        return steps


def _phis(frame: CallFrame, block: BasicBlock, sources: Sequence[BasicBlock]) -> dict[int, Data]:
    found = {}
    for name, by_source in block.phis.items():
        data = frame[by_source[sources[0]]]
        for source in sources[1:]:
            data = join(data, frame[by_source[source]])
        found[name] = data
    return found


def _zeros(type_: DataType) -> Data:
    if not type_.is_composite:
        return ZERO
    return [_zeros(part) for _, part in type_.parts()] if type_.is_followed else UNKNOWN
