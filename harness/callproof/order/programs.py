"""Which code each of a driver's kernels has, and what its next launch will be given."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from callproof.api.semantics import Action, Part, Semantics
from callproof.objects.kernels import Kernels
from callproof.order.interpreter import Handler, Interpreter, Now, chained, integer, number
from callproof.order.launches import Binary, LaunchCache
from callproof.spirv import KernelCode, NdRange, Size3
from callproof.trace import Digest, Trace

Stored = bytes | None
"""An argument as the trace has it. None if it was not recorded."""
SIZES = "groups# group_size# work_size# work_offset#"
"""The parts of a launch that `nd_range` takes."""
_UR_LAUNCH: tuple[Part, Part] = ("arguments", "kernel")
_NULL = bytes(8)
_ZE_TRIPLE = struct.Struct("<3I")


@dataclass(eq=False, slots=True)
class KernelState:
    handle: int
    created: int = -1
    program: list[Binary] = field(default_factory=list)
    arguments: dict[int, Stored] = field(default_factory=dict)
    group: Size3 | None = None
    offset: Size3 = (0, 0, 0)
    indirect: int = 0
    """The kinds of memory that Level Zero keeps resident for it."""
    code: KernelCode | None = None
    looked_up: bool = False
    launched: bool = False

    def words(self) -> dict[int, int]:
        """The arguments that have the size of a pointer."""
        sized = ((at, it) for at, it in self.arguments.items() if it and len(it) == len(_NULL))
        return {at: int.from_bytes(it, "little") for at, it in sized}

    def nd_range(
        self, api: str, groups: Stored, group: Stored, size: Stored, offset: Stored
    ) -> NdRange | None:
        """Level Zero counts groups. OpenCL counts work-items, in as many dimensions as it has."""
        if api == "cl":
            if not size or offset is None:
                return None
            known = _dimensions(group, 1) if group else None
            return NdRange(_dimensions(size, 1), known, _dimensions(offset, 0))
        self.group = _ze_triple(group) or self.group
        return _ze_range(groups, self.group, self.offset)


class Programs(Interpreter):
    def __init__(self, trace: Trace, now: Now, reads_code: bool) -> None:
        super().__init__(trace, now)
        self._reads_code, self._launches = reads_code, LaunchCache.of(trace)
        self._programs: dict[int, list[Binary]] = {}
        self._kernels: dict[int, KernelState] = {}
        self._handlers: dict[Action, Handler] = {
            Action.CREATE_PROGRAM: (self._create_program, "creates links[]"),
            Action.LINK: (self._link, "links[]"),
            Action.SET_CONSTANT: (self._set_constant, "program index value#"),
            Action.CREATE_KERNEL: (self._create_kernels, "creates[] program source"),
            Action.SET_ARGUMENT: (self._set_argument, "kernel index value#"),
            Action.SET_GROUP_SIZE: (partial(self._configure, "group"), "configures x y z"),
            Action.SET_OFFSET: (partial(self._configure, "offset"), "configures x y z"),
            Action.ALLOW_INDIRECT: (self._allow_indirect, "kernel value"),
        }

    def handler(self, api: str, row: Semantics) -> Handler | None:
        return self._handlers.get(row.action)

    def state(self, kernel: int) -> KernelState:
        if kernel not in self._kernels:
            self._kernels[kernel] = KernelState(kernel)
        return self._kernels[kernel]

    def code(self, state: KernelState) -> KernelCode | None:
        if not state.looked_up and self._reads_code and state.program:
            name = Kernels.of(self.trace).symbol(state.created, state.handle)
            state.code = self._launches.kernel(tuple(state.program), name) if name else None
        state.looked_up = True
        return state.code

    def passed(self, call: int) -> dict[int, Stored]:
        """The arguments of a launch that takes them all at once."""
        if isinstance(values := self.argument(call, "arguments"), list):
            return {index: bytes(value) for index, value in enumerate(values)}
        # Without the module, the driver's call does not say how wide they are. UR's does.
        if (owner := self.now.owner) < 0:
            return {}
        launch = self.trace[owner]
        given, own = (launch.args.get(launch.function.uses.get(it, "")) for it in _UR_LAUNCH)
        passed = {number(it, "index"): _ur_argument(it) for it in given or ()}
        return self.state(integer(own)).arguments | passed

    def _create_program(self, call: int, handle: int, parts: tuple[int, ...]) -> None:
        if self.now.succeeded:
            linked = [binary for part in parts for binary in self._programs.get(part, ())]
            own = _binaries(self.argument(call, "code"))
            self._programs[handle] = [*linked, *own]

    def _link(self, call: int, handles: tuple[int, ...]) -> None:
        programs = [self._programs.get(it, []) for it in handles if self.now.succeeded]
        every = [binary for program in programs for binary in program]
        for program in programs:
            program += [it for it in every if it not in program]

    def _set_constant(self, call: int, program: int, spec_id: int, value: Stored) -> None:
        if self.now.succeeded:
            self._programs[program] = [
                it._replace(constants=(*it.constants, (spec_id, value)))
                if it.constants is not None and value is not None
                else it._replace(constants=None)
                for it in self._programs.get(program, ())
            ]

    def _create_kernels(
        self, call: int, kernels: tuple[int, ...], program: int, original: int
    ) -> None:
        model = (
            self.state(original)
            if original
            else KernelState(0, program=self._programs.get(program, []))
        )
        states = {
            it: replace(model, handle=it, created=call, arguments=dict(model.arguments))
            for it in kernels
        }
        self.now.on_return(self._kernels.update, states)

    def _set_argument(self, call: int, kernel: int, index: int, value: Stored) -> None:
        if not self.now.failed:
            self.state(kernel).arguments[index] = _NULL if value == b"" else value

    def _configure(self, name: str, call: int, kernel: int, *sizes: int) -> None:
        if not self.now.failed:
            setattr(self.state(kernel), name, sizes)

    def _allow_indirect(self, call: int, kernel: int, flags: int) -> None:
        if not self.now.failed:
            self.state(kernel).indirect |= flags


def _dimensions(raw: bytes, default: int) -> Size3:
    x, y, z, *_ = *struct.unpack_from(f"<{len(raw) // 8}Q", raw), default, default, default
    return x, y, z


@lru_cache(1 << 10)
def _ze_range(groups: Stored, group: Size3 | None, offset: Size3) -> NdRange | None:
    if not ((counts := _ze_triple(groups)) and group):
        return None
    (x, y, z), (width, height, depth) = counts, group
    return NdRange((x * width, y * height, z * depth), group, offset)


@lru_cache(1 << 10)
def _ze_triple(raw: Stored) -> Size3 | None:
    return _ZE_TRIPLE.unpack(raw) if raw and len(raw) == _ZE_TRIPLE.size else None


def _binaries(code: Any) -> Iterator[Binary]:
    if isinstance(code, Digest):
        yield Binary(code, ())
    elif isinstance(code, list):  # OpenCL's native binaries, one for each device
        yield from (Binary(it, None) for it in code[:1] if isinstance(it, Digest))
    elif isinstance(code, dict):
        if several := chained(code, "MODULE_PROGRAM"):
            modules, constants = several["pInputModules"], several["pConstants"]
        else:
            modules, constants = [code["pInputModule"]], code["pConstants"] and [code["pConstants"]]
        known = _constants(constants) if code["format"].endswith("SPIRV") else None
        listed = modules if isinstance(modules, list) else ()
        yield from (Binary(it, known) for it in listed if isinstance(it, Digest))


def _constants(tables: Any) -> tuple[tuple[int, bytes], ...] | None:
    """Those of all modules that are linked share one table. None if any was not recorded."""
    found: list[tuple[int, bytes]] = []
    if not isinstance(tables, list | None):
        return None
    for table in tables or ():
        if table is None or (isinstance(table, dict) and not table["numConstants"]):
            continue
        ids, values = (
            (table["pConstantIds"], table["pConstantValues"]) if isinstance(table, dict) else (0, 0)
        )
        if not (isinstance(ids, list) and isinstance(values, list)):
            return None
        found += zip(ids, map(bytes, values), strict=False)
    return tuple(found)


def _ur_argument(argument: Any) -> Stored:
    value = argument.get("value")
    if not isinstance(value, dict):
        return None
    raw = value.get("value")
    return raw if isinstance(raw, bytes) else number(value, "pointer").to_bytes(8, "little")
