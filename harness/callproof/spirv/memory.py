"""Where a pointer leads: into a variable that is followed, or to memory whose use is noted."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from callproof.spirv.arithmetic import Arithmetic, signed
from callproof.spirv.footprint import AccessKind, Sighting
from callproof.spirv.layout import DataType
from callproof.spirv.opcodes import Storage
from callproof.spirv.runs import Lattice, Runs
from callproof.spirv.values import (
    INTERNAL,
    LOADED,
    Data,
    Datum,
    Diverged,
    Linear,
    Numeric,
    origins_of,
)
from callproof.spirv.variables import PrivateVariable, same_contents
from callproof.spirv.work_items import AXES

# Made-up addresses, in a range that no machine has. They only need to differ, and not be null.
_PRIVATE, _INTERNAL, _SPACING = 0x5000 << 48, 0x6000 << 48, 32
_LARGEST_COPY = 1 << 12
_LARGEST_SPAN = 1 << 48


class KernelMemory:
    def __init__(self, arithmetic: Arithmetic, first_variable: int) -> None:
        self._arithmetic, self._first_variable = arithmetic, first_variable
        self._outside = (1 << first_variable) - 1 & ~INTERNAL
        self._slots: dict[Hashable, int] = {}
        self._variables: dict[int, PrivateVariable] = {}
        self._internal: dict[int, tuple[int, ...]] = {}
        self.sightings: list[Sighting] = []
        self.escaped = self.opaque = 0
        self.doubts = 0
        """How many branches on data have led here."""
        self.losses = 0
        """Goes up whenever a store that may not run makes less known."""

    def declare(self, key: Hashable, size: int) -> tuple[Datum, PrivateVariable]:
        """A kernel cannot recurse, so each declaration needs only one place."""
        slot = self._slots.setdefault(key, len(self._slots))
        variable = self._variables[slot] = PrivateVariable(size, self.doubts)
        return Datum(_PRIVATE + (slot << _SPACING), 1 << self._first_variable + slot), variable

    def internal(self, key: Hashable, storage: int) -> Datum:
        address = _INTERNAL + (self._slots.setdefault(key, len(self._slots)) << _SPACING)
        self._internal[address >> _SPACING] = (storage,)
        return Datum(address, INTERNAL)

    def clear(self, pointer: Datum) -> None:
        """The variable's life begins or ends."""
        found = self._located(pointer)
        if found and not found[1] and found[0].doubts >= self.doubts:
            found[0].cells.clear()

    def spaces(self, pointer: Datum) -> list[int]:
        """Those that a generic pointer may be of."""
        origins = pointer.origins
        if not origins or origins & LOADED:
            return list(Storage)
        spaces: list[int] = [Storage.FUNCTION] * bool(origins >> self._first_variable)
        spaces += [Storage.CROSS_WORKGROUP] * bool(origins & self._outside)
        if origins & INTERNAL:
            known = pointer.number if isinstance(pointer.number, int) else 0
            spaces += self._internal.get(known >> _SPACING, (Storage.WORKGROUP, Storage.GENERIC))
        return spaces

    @contextmanager
    def doubting(self) -> Iterator[None]:
        """What happens meanwhile may or may not."""
        self.doubts += 1
        try:
            yield
        finally:
            self.doubts -= 1

    def load(self, pointer: Datum, type_: DataType, use: AccessKind = AccessKind.READ) -> Data:
        if found := self._located(pointer):
            return found[0].load(found[1], type_)
        return Datum(None, self.read(pointer, type_.width, use))

    def store(self, pointer: Datum, type_: DataType, data: Data) -> None:
        if found := self._located(pointer):
            variable, offset = found
            self._stored(variable, variable.store(offset, type_, data, self._is_weak(variable)))
        else:
            self.write(pointer, type_.width, origins_of(data))

    def copy(self, target: Datum, source: Datum, size: Numeric) -> None:
        to, from_ = self._located(target), self._located(source)
        if to and from_ and isinstance(size, int) and size <= _LARGEST_COPY:
            variable, start = to
            weak = self._is_weak(variable)
            for at, width, value in from_[0].pieces(from_[1], size):
                self._stored(variable, variable.put(start + at, width, value, weak))
            self._arithmetic.effort += size >> 2
        elif isinstance(size, Diverged):
            raise size
        elif not isinstance(size, int) or size:
            known = size if isinstance(size, int) else None
            self.write(target, known, self.read(source, known))

    def read(self, pointer: Datum, size: int | None, use: AccessKind = AccessKind.READ) -> int:
        """Of bytes whose values are not followed. Returns their origins."""
        origins = 0
        for variable in self._variables_of(pointer):
            origins |= variable.origins
        if self._note(pointer, size, use) and (size is None or size >= 8):
            origins |= LOADED
        return origins

    def write(
        self, pointer: Datum, size: int | None, origins: int, use: AccessKind = AccessKind.WRITE
    ) -> None:
        if (found := self._located(pointer)) and size:
            self._stored(found[0], found[0].blur(origins, found[1], size))
            return
        for variable in self._variables_of(pointer):
            self._stored(variable, variable.blur(origins))
        if self._note(pointer, size, use):
            self.escaped |= self._closure(origins) & self._outside & ~LOADED

    def hand_over(
        self, origins: int, uses: tuple[AccessKind, ...] = (AccessKind.READ, AccessKind.WRITE)
    ) -> int:
        """To code that is not known. Returns the origins that it has then seen."""
        origins = self._closure(origins)
        for variable in (
            self._variables_of(Datum(None, origins)) if AccessKind.WRITE in uses else ()
        ):
            self._stored(variable, variable.blur(origins))
        if outside := origins & self._outside:
            self.sightings += (Sighting(outside, use, False, None) for use in uses)
            self.opaque |= outside & ~LOADED
        return origins

    def snapshot(self) -> dict[int, PrivateVariable]:
        self._arithmetic.effort += len(self._variables)
        return {slot: replace(it, cells=dict(it.cells)) for slot, it in self._variables.items()}

    def is_as(self, snapshot: dict[int, PrivateVariable]) -> bool:
        return all(same_contents(it, self._variables[slot]) for slot, it in snapshot.items())

    def restore(self, snapshot: dict[int, PrivateVariable]) -> None:
        self._variables |= snapshot

    def _is_weak(self, variable: PrivateVariable) -> bool:
        return variable.doubts < self.doubts

    def _stored(self, variable: PrivateVariable, lost: bool) -> None:
        self.losses += lost and self._is_weak(variable)

    def _located(self, pointer: Datum) -> tuple[PrivateVariable, int] | None:
        number = pointer.number
        if not pointer.origins >> self._first_variable:
            return None
        if isinstance(number, Linear) and max(number.steps) >= AXES:
            raise Diverged(number.steps)  # round by round, the offsets are known
        if isinstance(number, int):
            slot, offset = divmod(number - _PRIVATE, 1 << _SPACING)
            if variable := self._variables.get(slot):
                return variable, offset
        return None

    def _variables_of(self, pointer: Datum) -> Iterator[PrivateVariable]:
        slots = pointer.origins >> self._first_variable
        return (
            (it for slot, it in self._variables.items() if slots >> slot & 1) if slots else iter(())
        )

    def _closure(self, origins: int) -> int:
        """With those of what the variables among them hold."""
        while True:
            held = (Datum(None, it.origins) for it in self._variables_of(Datum(None, origins)))
            if (more := origins | origins_of(held)) == origins:
                return origins
            origins = more

    def _note(self, pointer: Datum, size: int | None, use: AccessKind) -> bool:
        """Returns whether the pointer may lead beyond the variables."""
        origins = pointer.origins & self._outside
        if pointer.origins and not origins:
            return bool(pointer.origins & INTERNAL)
        if origins != pointer.origins or size is None:
            self.sightings.append(Sighting(origins, use, False, None))
        elif size:
            where = self._bytes(pointer.number, size)
            self.sightings.append(Sighting(origins, use, not self.doubts, where))
        return True

    def _bytes(self, address: Numeric, size: int) -> Lattice | Runs | None:
        if isinstance(address, Diverged):
            raise address
        if address is None or size > _LARGEST_SPAN:
            return None
        if isinstance(address, int):
            return Lattice(signed(address), size)
        if isinstance(address, np.ndarray):
            self._arithmetic.effort += 16 + (len(address) >> 5)
            return Runs.of(starts := address.view(np.int64), starts + size)
        counts = self._arithmetic.counts
        low, high = address.bounds(counts)
        pitches = sorted((abs(step), counts[axis]) for axis, step in address.steps.items())
        strides = tuple((count, pitch) for pitch, count in pitches)
        return Lattice(signed(low), size, strides) if high - low < _LARGEST_SPAN else None
