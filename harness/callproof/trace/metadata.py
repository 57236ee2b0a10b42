"""What a trace says besides its calls."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import cached_property
from signal import NSIG, Signals
from typing import Any

from callproof.api.model import Api, Function, Member
from callproof.api.semantics import Semantics
from callproof.device_choice import DeviceChoice
from callproof.trace.decode import Decoder, ReadValue, Siblings
from callproof.trace.layout import Layout, layout_of

NEVER = (1 << 63) - 1
"""The end of a call that did not return, and of a region that was not closed."""

UNKNOWN_RELEASE = "unknown"


@dataclass(frozen=True, eq=False)
class TracedFunction:
    """A function as the traced release declares it. Of one that is not `known`, just the name."""

    api: Api
    function: Function
    known: bool
    decoder: Decoder = field(repr=False)

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def row(self) -> Semantics:
        return self.function.semantics

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.api, self.function)

    @cached_property
    def readers(self) -> Mapping[str, tuple[Member, ReadValue]]:
        members = self.layout.members
        return {
            name: (it, self.decoder.member(it, Siblings(members))) for name, it in members.items()
        }


@dataclass(frozen=True)
class Process:
    """One process image: an exec starts another with the same pid."""

    pid: int
    executable: str
    ur_release: str | None
    libraries: tuple[str, ...]
    unrecorded: Mapping[str, str]
    """The APIs whose calls went around the tracer, and why."""
    ur_functions: tuple[str, ...] = ()
    """All that its UR has, if that was read from someone's own header."""
    apis: tuple[str, ...] = ()
    """Those of which it loaded a library. In older traces only `libraries` tells."""
    inherited: tuple[str, ...] | None = None
    """The APIs that its parent had started before it forked. None in older traces."""


@dataclass(frozen=True)
class Thread:
    process: int
    tid: int


@dataclass(frozen=True)
class Region:
    name: str
    thread: int
    start: int
    end: int


@dataclass(frozen=True)
class Gap:
    """From `start` on, calls of this process (None: of any) may be missing."""

    process: int | None
    start: int
    reason: str


@dataclass(frozen=True)
class StackPart:
    """A library of the stack."""

    version: str | None
    path: str


@dataclass(frozen=True)
class DeviceInfo:
    """What a driver said of one device, as far as the workload asked."""

    api: str
    handle: int
    name: str | None = None
    kind: str | None = None
    """GPU, CPU, NPU and so on."""
    platform: str | None = None
    driver_version: str | None = None
    extensions: tuple[str, ...] = ()


@dataclass(frozen=True)
class DriverInfo:
    """What the calls tell of the devices that were used, and of their drivers."""

    device_name: str | None = None
    """Those of several devices are joined by "and"."""
    devices: tuple[DeviceInfo, ...] = ()
    under_ur: frozenset[str] = frozenset()
    """The APIs in which UR made queues."""
    ip_versions: tuple[int, ...] = ()

    @property
    def versions(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (it.driver_version for it in self.devices))))

    @property
    def extensions(self) -> tuple[str, ...]:
        return tuple(sorted({name for device in self.devices for name in device.extensions}))

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (it.kind for it in self.devices))))


@dataclass(frozen=True)
class StackInfo:
    """What a workload really ran on. None stands for what is not known, or was not loaded."""

    device: DeviceChoice
    """As `--device` chose it."""
    simulated: bool = False
    executes: bool | None = None
    adapter: str | None = None
    runtime: StackPart | None = None
    loader: StackPart | None = None
    driver: StackPart | None = None
    reported: DriverInfo = DriverInfo()
    loaded_drivers: Mapping[str, tuple[StackPart, ...]] = field(default_factory=dict, hash=False)
    """For `ze` and `cl`. A loader opens all that are installed, whichever is used."""
    keeps_addresses: bool = field(default=False, compare=False)
    """Whether no address that Level Zero has freed can become ordinary memory."""

    @property
    def device_used(self) -> str:
        """`device`, unless the work went past the software device, straight to OpenCL."""
        return "opencl" if self.device.kind == "soft" and not self.simulated else str(self.device)

    @property
    def has_own_memory(self) -> bool:
        """Whether device memory lies apart from the host's heap."""
        return (
            not self.simulated and self.device.kind != "soft" and "CPU" not in self.reported.kinds
        )

    @property
    def versions(self) -> dict[str, str]:
        """Of `runtime`, `loader` and `driver`, where known."""
        parts = {"runtime": self.runtime, "loader": self.loader, "driver": self.driver}
        known = {name: part.version for name, part in parts.items() if part and part.version}
        reported = self.reported.versions
        return known | ({"driver": reported[0]} if len(reported) == 1 else {})

    @property
    def labels(self) -> dict[str, str]:
        """The device, the adapter and the versions, for people to read."""
        reported = self.reported
        kinds = " and ".join(reported.kinds) if reported.kinds != ["GPU"] else ""
        remarks = ", ".join(
            filter(None, ("simulated" * self.simulated, kinds, reported.device_name))
        )
        device = f"{self.device_used} ({remarks})" if remarks else self.device_used
        adapter = {"adapter": self.adapter} if self.adapter else {}
        drivers = {"driver": " and ".join(reported.versions)} if reported.versions else {}
        return {"device": device, **adapter, **self.versions, **drivers}

    def __str__(self) -> str:
        return ", ".join(f"{part} {label}" for part, label in self.labels.items())


class Ending(Enum):
    EXITED = auto()
    SIGNALLED = auto()
    TIMED_OUT = auto()
    RUNNING = auto()
    """Or its recorder was killed: the trace cannot tell."""


@dataclass(frozen=True)
class JobRank:
    """A recorder's place in a parallel job, as far as the launcher told it."""

    number: int
    size: int | None = None
    job: str | None = None
    """The same for all ranks of one launch."""


@dataclass(frozen=True)
class RunInfo:
    """A trace stores these fields by name. A new one needs a default, for older traces."""

    command: tuple[str, ...]
    status: int | None
    """As a shell gives it; None if the recording did not finish."""
    timed_out: bool
    host: str | None
    stack: StackInfo
    environment: Mapping[str, str]
    only: tuple[str, ...]
    skip: tuple[str, ...]
    rank: JobRank | None = None
    hosts: int = 1
    """How many traces its recorder wrote, one for each host."""
    device_times: bool = False
    """Whether the tracer added calls of its own, to time the commands."""
    inject: tuple[str, ...] = ()
    """The calls that the tracer was to fail, as `--inject` names them."""

    def as_json(self) -> dict[str, Any]:
        stored = asdict(self)
        del stored["stack"]["reported"]  # it is read from the calls
        return stored

    @property
    def ending(self) -> Ending:
        if self.status is None:
            return Ending.RUNNING
        if self.timed_out:
            return Ending.TIMED_OUT
        return Ending.SIGNALLED if self.signal else Ending.EXITED

    @property
    def signal(self) -> int | None:
        """The signal that ended the workload, which a shell reports as 128 + its number."""
        return self.status - 128 if self.status and 0 < self.status - 128 < NSIG else None

    @property
    def signal_name(self) -> str:
        return next((it.name for it in Signals if it == self.signal), f"signal {self.signal}")


def selects(patterns: Iterable[str], api: str, function: str) -> bool:
    """Whether a filter, which is an API's name or a glob on function names, picks a function."""
    return any(pattern == api or fnmatchcase(function, pattern) for pattern in patterns)


def filtered(only: Iterable[str], skip: Iterable[str], api: str, function: str) -> str | None:
    """The option that keeps a function out of a trace, if one does."""
    if only and not selects(only, api, function):
        return "--only"
    return "--skip" if selects(skip, api, function) else None


def unreached(injection: str) -> str:
    return f"{injection} made no call fail: no process made so many calls of that function"


def shortcomings(
    gaps: Iterable[str], unrecorded: Iterable[Mapping[str, str]], others: Iterable[str]
) -> list[str]:
    lines = [f"the trace is incomplete: {reason}" for reason in gaps]
    lines += [reason for reasons in unrecorded for reason in reasons.values()]
    return list(dict.fromkeys([*lines, *others]))
