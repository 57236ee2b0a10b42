"""Each distinct launch of a trace, and its footprint as far as the effort allowed has shown it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import NamedTuple, Self
from weakref import WeakSet

from callproof.spirv import (
    QUICK,
    THOROUGH,
    AccessKind,
    Footprint,
    KernelCode,
    NdRange,
    Program,
    Reach,
)
from callproof.trace import Digest, Trace

_WORD, _LOWEST_ADDRESS = 8, 1 << 16
_ANYTHING = Reach(0, AccessKind.WRITE, anywhere=True)
_NOT_KNOWN = Footprint((), final=False)
_PROGRAMS_KEPT, _KERNELS_KEPT = 16, 1 << 12
_ROOM = 1 << 22
"""For the launches that are remembered, in runs of bytes."""
_ROOM_OF_EACH = 1 << 9
# The effort that any trace is granted, and for how many of its calls it gets one more.
_GRANTS = {QUICK: (1 << 19, 16), THOROUGH: (1 << 22, 8)}


class Binary(NamedTuple):
    digest: Digest
    constants: tuple[tuple[int, bytes], ...] | None
    """The specialization constants that were set. None if that is not known."""


class Pointer(NamedTuple):
    address: int
    argument: int
    offset: int | None
    """Within the argument. None if that is a pointer itself."""

    def __str__(self) -> str:
        return f"argument {self.argument}" + f", byte {self.offset}" * bool(self.offset)


class Shortfall(Enum):
    """Why not all is known of a launch. Each completes "3 of 10 launches ..."."""

    NO_CODE = "could not be read"
    UPDATED = "ran after an update of their list, and then were not checked for races"
    INDIRECT = "follow pointers that they load from memory"
    UNFINISHED = "were not checked for bounds in full"


@dataclass(eq=False, slots=True)
class Launch:
    kernel: KernelCode | None
    arguments: Mapping[int, bytes | None]
    nd_range: NdRange | None
    footprint: Footprint = _NOT_KNOWN
    effort: int = 0
    """The most that it has been given."""

    def learn(self, footprint: Footprint | None) -> None:
        """Without one, its code could not be read after all."""
        if footprint:
            self.footprint = footprint
        elif not self.effort:
            self.kernel = None

    @property
    def limit(self) -> Shortfall | None:
        if not self.kernel:
            return Shortfall.NO_CODE
        if self.footprint.follows_pointers:
            return Shortfall.INDIRECT
        return None if self.footprint.final else Shortfall.UNFINISHED

    def reaches(self) -> Iterator[tuple[Reach, list[Pointer]]]:
        """Each with the pointers that it may go through."""
        if not self.kernel:
            for index, raw in self.arguments.items():
                for at in range(0, len(raw or b"") - _WORD + 1, _WORD):
                    offset = None if len(raw or b"") == _WORD else at
                    yield _ANYTHING, list(self._pointers([(index, offset)]))
            return
        for reach in self.footprint.reaches:
            yield reach, list(self._pointers(self.kernel.words_of(reach.origins)))

    def _pointers(self, words: Iterable[tuple[int, int | None]]) -> Iterator[Pointer]:
        for index, offset in words:
            raw = (self.arguments.get(index) or b"")[offset or 0 :][:_WORD]
            if (address := int.from_bytes(raw, "little")) >= _LOWEST_ADDRESS:
                yield Pointer(address, index, offset)


class LaunchCache:
    """Shared by all passes over a trace. Use `LaunchCache.of(trace)`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._program = lru_cache(_PROGRAMS_KEPT)(self._read)
        self.kernel = lru_cache(_KERNELS_KEPT)(self._kernel)
        self._known: dict[Hashable, Launch] = {}
        self._room = _ROOM
        self._spent = Counter[int]()
        self._tried: WeakSet[KernelCode] = WeakSet()
        self._counts: dict[int, tuple[Counter[Shortfall | None], int]] = {}

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def launch(
        self,
        call: int,
        kernel: KernelCode | None,
        arguments: Mapping[int, bytes | None],
        nd_range: NdRange | None,
    ) -> Launch:
        arguments = kernel.without_padding(arguments) if kernel else dict(arguments)
        if not (launch := self._known.get(key := (kernel, nd_range, *arguments.items()))):
            launch = self._known[key] = Launch(kernel, arguments, nd_range)
            self.examine(launch, QUICK, call)
            if kernel and not launch.effort:
                launch.learn(kernel.outline)
            self._room -= _ROOM_OF_EACH
            if self._room < 0:
                self._known.clear()
                self._room = _ROOM
        return launch

    def examine(self, launch: Launch, effort: int, call: int) -> None:
        """Unless the trace has had its share so far. Each kernel's first launch is always run."""
        kernel, nd_range = launch.kernel, launch.nd_range
        if launch.footprint.final or launch.effort >= effort or not (kernel and nd_range):
            return
        granted, calls_for_one = _GRANTS[effort]
        if kernel in self._tried and self._spent[effort] > granted + call // calls_for_one:
            return
        self._tried.add(kernel)
        before = kernel.effort
        launch.learn(kernel.footprint(launch.arguments, nd_range, effort))
        launch.effort = effort
        self._spent[effort] += kernel.effort - before
        self._room -= sum(len(it.must) + len(it.may) for it in launch.footprint.reaches)

    def count(self, process: int, by_limit: Counter[Shortfall | None], updated: int) -> None:
        self._counts[process] = by_limit, updated

    def caveat(self) -> str:
        """What a pass does not cover."""
        counts = sum((it for it, _ in self._counts.values()), Counter[Shortfall | None]())
        of_all = f"of {counts.total():,} launch{'es' * (counts.total() > 1)}"
        counts[Shortfall.UPDATED] = sum(updated for _, updated in self._counts.values())
        return "; ".join(f"{counts[it]:,} {of_all} {it.value}" for it in Shortfall if counts[it])

    def _read(self, binaries: tuple[Binary, ...]) -> Program:
        return Program(
            [
                (code, None if constants is None else dict(constants))
                for digest, constants in binaries
                if (code := self._trace.code(digest))
            ]
        )

    def _kernel(self, binaries: tuple[Binary, ...], name: str) -> KernelCode | None:
        return self._program(binaries).kernel(name)
