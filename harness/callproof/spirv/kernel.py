"""A kernel's parameters, and its footprint for the arguments and sizes of a launch."""

import struct
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from callproof.spirv.control_flow import SpirvInstruction
from callproof.spirv.footprint import AccessKind, Footprint, Sighting, any_of, gathered, unfinished
from callproof.spirv.interpreter import Exhausted, KernelRunner
from callproof.spirv.layout import READ_ONLY_IMAGE, WRITABLE_IMAGE, DataType, Kind
from callproof.spirv.module import SpirvModule, modules_in
from callproof.spirv.opcodes import Storage
from callproof.spirv.values import FIRST_ARGUMENT, UNKNOWN, Data, Datum, Diverged
from callproof.spirv.variables import PrivateVariable
from callproof.spirv.work_items import Grid, NdRange, WorkItems

QUICK, THOROUGH = 1 << 15, 1 << 19
"""Effort, in instructions. Each takes some microseconds."""
_SUB_GROUP_SIZES = (16, 32, 8)
"""Those of Intel's GPUs. No call tells which one the compiler chose."""
_WORD = 8
_LARGEST_ARGUMENT = 1 << 16
_IMAGE_USES = {READ_ONLY_IMAGE: AccessKind.READ, WRITABLE_IMAGE: AccessKind.WRITE}
_DAMAGE = (
    *(ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError),
    *(Diverged, struct.error),
)

ArgumentBytes = Mapping[int, bytes | None]
"""By index. One that is missing or None is not known."""


class Word(NamedTuple):
    """Eight bytes of an argument, which may be a pointer."""

    argument: int
    offset: int | None
    """None if it is the whole of an argument that is declared as a pointer."""


class Program:
    """Modules that are linked with each other."""

    def __init__(self, binaries: Sequence[tuple[bytes, Mapping[int, bytes] | None]]) -> None:
        """Each with the values of its specialization constants, if those are known."""
        self._modules: list[SpirvModule] = []
        for binary, constants in binaries:
            with suppress(*_DAMAGE):
                for code in modules_in(binary):
                    self._modules.append(SpirvModule(code, constants if code is binary else None))

    def kernel(self, name: str) -> "KernelCode | None":
        """None if its code is not there, or cannot be read."""
        for module in (it for it in self._modules if name in it.entry_points):
            with suppress(*_DAMAGE):
                return KernelCode(self._modules, module, module.entry_points[name])
        return None


class KernelCode:
    def __init__(self, modules: Sequence[SpirvModule], module: SpirvModule, entry: int) -> None:
        self._modules, self._module, self._function = modules, module, module.function(entry)
        required = module.sub_group_sizes.get(entry)
        self._sub_group_sizes = (required,) if required else _SUB_GROUP_SIZES
        self.types = [self._type(it) for it in self._function.parameters]
        self.words = [word for index in range(len(self.types)) for word in self._words(index)]
        self._bits = {word: 1 << FIRST_ARGUMENT + at for at, word in enumerate(self.words)}
        self.effort = 0
        """All that was spent on it so far."""

    @cached_property
    def outline(self) -> Footprint | None:
        """What any launch may do through each pointer. None if the code cannot be read."""
        runner = self._runner(THOROUGH)
        try:
            self._run(runner, {})
            memory = runner.memory
            sightings = (it._replace(certain=False) for it in memory.sightings)
            return replace(gathered(sightings, memory.escaped, memory.opaque), final=False)
        except (Exhausted, *_DAMAGE):
            return None

    def words_of(self, origins: int) -> list[Word]:
        return [word for word, bit in self._bits.items() if origins & bit]

    def image_use(self, index: int) -> AccessKind | None:
        """As the parameter is declared. None if it is no image."""
        return _IMAGE_USES.get(self.types[index]) if index < len(self.types) else None

    def without_padding(self, arguments: ArgumentBytes) -> dict[int, bytes | None]:
        """Padding holds anything, so launches that are the same would seem to differ."""
        cleaned = dict(arguments)
        for index, mask in self._masks.items():
            if raw := cleaned.get(index):
                cleaned[index] = (int.from_bytes(raw, "little") & mask).to_bytes(len(raw), "little")
        return cleaned

    @cached_property
    def _masks(self) -> dict[int, int]:
        masks = {
            index: sum((1 << 8 * leaf.width) - 1 << 8 * offset for offset, leaf in type_.leaves())
            for index, type_ in enumerate(self.types)
        }
        return {at: it for at, it in masks.items() if it != (1 << 8 * self.types[at].size) - 1}

    def footprint(
        self, arguments: ArgumentBytes, nd_range: NdRange, effort: int
    ) -> Footprint | None:
        """The outline stands in for what is not run."""
        if not all(nd_range.size):
            return Footprint((), True)
        footprints = []
        try:
            for size in self._sub_group_sizes:
                footprints.append(self._run_all(grid := Grid(nd_range, size), arguments, effort))
                if not grid.asked_for_sub_groups:
                    break
            found = footprints[0] if len(footprints) == 1 else any_of(footprints)
        except _DAMAGE:
            return self.outline
        return found if found.final else self.outline and unfinished(found, self.outline)

    def _run_all(self, grid: Grid, arguments: ArgumentBytes, effort: int) -> Footprint:
        sightings, escaped, opaque = list[Sighting](), 0, 0
        waiting, limit = deque([grid.all]), self.effort + effort
        while waiting and self.effort < limit:
            items = waiting.pop()
            runner = self._runner(limit - self.effort, grid, items)
            try:
                self._run(runner, arguments)
            except Diverged as divergence:
                # Faults are likeliest at the ends, so those come first.
                for part in items.parted(divergence):
                    (waiting.append if part.has_first or part.has_last else waiting.appendleft)(
                        part
                    )
                continue
            except Exhausted:
                waiting.append(items)
            memory = runner.memory
            sightings += memory.sightings
            escaped, opaque = escaped | memory.escaped, opaque | memory.opaque
        return replace(gathered(sightings, escaped, opaque), final=not waiting)

    def _runner(
        self, allowed: int, grid: Grid | None = None, items: WorkItems | None = None
    ) -> KernelRunner:
        return KernelRunner(self._modules, FIRST_ARGUMENT + len(self.words), allowed, grid, items)

    def _run(self, runner: KernelRunner, arguments: ArgumentBytes) -> None:
        given = map(arguments.get, range(len(self.types)))
        try:
            values = [self._argument(runner, *it) for it in enumerate(given)]
            runner.run(self._module, self._function, values)
        finally:
            self.effort += runner.arithmetic.effort + 16 + len(self.words)

    def _type(self, parameter: SpirvInstruction) -> DataType:
        """Of what the host passes."""
        by_value = parameter.type.storage == Storage.FUNCTION
        type_ = parameter.type.inner if by_value else parameter.type
        if type_.size > _LARGEST_ARGUMENT:
            raise ValueError("no driver takes such an argument")
        return type_

    def _words(self, index: int) -> Iterator[Word]:
        type_ = self.types[index]
        if type_.kind is Kind.POINTER:
            yield from [Word(index, None)] * (type_.storage != Storage.WORKGROUP)
        elif type_.kind is Kind.INTEGER or type_.is_composite:
            yield from (Word(index, at) for at in range(0, type_.size - _WORD + 1, _WORD))

    def _argument(self, runner: KernelRunner, index: int, given: bytes | None) -> Data:
        type_, parameter = self.types[index], self._function.parameters[index]
        if type_.storage == Storage.WORKGROUP:
            return runner.memory.internal(index, Storage.WORKGROUP)
        if type_.kind is Kind.OPAQUE:
            return UNKNOWN
        pointer, variable = (
            (None, PrivateVariable(type_.size, 0))
            if type_ is parameter.type
            else runner.memory.declare(index, type_.size)
        )
        mask = self._masks.get(index, -1)
        for at in range(0, type_.size, _WORD):
            size, piece = min(_WORD, type_.size - at), (given or b"")[at : at + _WORD]
            number = int.from_bytes(piece[:size], "little") if len(piece) >= size else None
            word = Word(index, None if type_.kind is Kind.POINTER else at)
            variable.cells[at] = size, Datum(number, self._bits.get(word, 0))
        for at in range(type_.size if mask >= 0 else 0):
            if not mask >> 8 * at & 1:  # in a union, it may be a field after all
                variable.put(at, 1, Datum(None, self._bits.get(Word(index, at - at % _WORD), 0)))
        return pointer or variable.load(0, type_)
