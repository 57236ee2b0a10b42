"""The options of a run, each declared once for the command, pytest and Python.

The field `ur_header` is the flag `--ur-header`, pytest's `--callproof-ur-header` and
`callproof_ur_header`, and the keyword `ur_header`. pytest offers the options of `run`, and Python
those of `record`. pytest imports this module at every start, so it must stay light.
"""
# ruff: noqa: RUF009 (`option` returns a dataclass field)

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from callproof.device_choice import DeviceChoice
from callproof.errors import CallproofError

ADAPTERS = ("level_zero_v1", "level_zero_v2", "opencl")
SCHEDULE_VARIABLE = "CALLPROOF_DEVICE_SCHEDULE"
ALL_SCHEDULES = "all"
EACH_SCHEDULE = ("eager", "lazy", "reverse", "random:1", "random:2", "random:3", "random:4")
"""What `all` stands for."""
_STARTING = "record run fuzz sweep"
"""The verbs that start a program."""


def option(
    metavar: str | None,
    help: str,
    parse: Callable[[str], object] = str,
    *,
    default: object = None,
    verbs: str = "record run",
    commas: bool = True,
    **flag: object,
) -> Any:
    """A default of () makes it a list, which `commas` may separate. `flag` is for argparse."""
    flag |= {"metavar": metavar, "help": help, "action": "append" if default == () else "store"}
    metadata = {"flag": flag, "verbs": verbs.split(), "parse": parse, "commas": commas}
    return field(default=default, metadata=metadata)


def switch(help: str, *, verbs: str = "record run") -> Any:
    flag = {"help": help, "action": "store_true"}
    return field(default=False, metadata={"flag": flag, "verbs": verbs.split(), "parse": bool})


def listed(names: str | Iterable[str]) -> list[str]:
    """One name or several, each perhaps a comma-separated list."""
    items = [names] if isinstance(names, str) else names
    return [name.strip() for item in items for name in item.split(",")]


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise CallproofError(f"{text!r} is not a time limit", "Give a positive number of seconds.")


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if re.fullmatch(r"[0-9]{1,18}", text) and int(text) >= least:
            return int(text)
        raise CallproofError(f"{text!r} is not a whole number from {least}, of up to 18 digits")

    return parse


def parse_schedule(text: str) -> str:
    if match := re.fullmatch(r"eager|lazy|reverse|all|random(?::([0-9]{1,18}))?", text):
        return f"random:{int(match[1])}" if match[1] else text
    raise CallproofError(
        f"there is no schedule {text!r}",
        "Choose eager, lazy, reverse, all, or random:SEED with a number of up to 18 digits.",
    )


def parse_size(text: str) -> int:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:i?B)?", text, re.IGNORECASE):
        return int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))
    raise CallproofError(f"{text!r} is not a size", "Give one such as 4096, 64K, 500M or 2G.")


class _OptionGroup:
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        """Any value may be given as text, and is parsed here."""
        for it in fields(self):
            value, parse = getattr(self, it.name), it.metadata["parse"]
            if it.default == () and not it.metadata["commas"]:
                items = [value] if isinstance(value, str | Mapping) else value
                object.__setattr__(self, it.name, tuple(items))
            elif it.default == ():
                object.__setattr__(self, it.name, tuple(map(parse, listed(value))))
            elif isinstance(value, str | os.PathLike):
                object.__setattr__(self, it.name, parse(os.fspath(value)))

    def updated(self, given: Mapping[str, Any]) -> Self:
        """With the values that `given` has for its options. None stands for no value."""
        names = [it.name for it in fields(self) if given.get(it.name) is not None]
        return replace(self, **{name: given[name] for name in names})


@dataclass(frozen=True)
class Request(_OptionGroup):
    """What to run on. `stack.resolve` says what that comes to on this machine."""

    runtime: str | None = option(
        "VERSION|PREFIX",
        "a release such as 2026.2, installed on first use (default: the environment's)",
        verbs=_STARTING,
    )
    device: DeviceChoice = option(
        "DEVICE",
        "auto (default), system, soft[:PROFILE] or intel-sim[:FOLDER]",
        DeviceChoice,
        default="auto",
        verbs=_STARTING,
    )
    adapter: str | None = option(
        None, "default: the runtime's own choice", choices=ADAPTERS, verbs=_STARTING
    )
    opencl_device: str | None = option(
        "DEVICE", "where the software device executes kernels", verbs=_STARTING
    )
    schedule: str | None = option(
        "eager|lazy|reverse|random:SEED|all",
        "when the software device runs commands; all tries each, and compares the results",
        parse_schedule,
        verbs=_STARTING,
    )
    strict_memory: bool = switch(
        "stop the run if the host touches device memory, or what a pending command uses",
        verbs=_STARTING,
    )

    @classmethod
    def each(cls, given: Mapping[str, Any]) -> list[Self]:
        """One for each of the runtimes that `run` or pytest was given."""
        runtimes = dict.fromkeys(given["runtime"] or [None])
        return [cls().updated({**given, "runtime": runtime}) for runtime in runtimes]


@dataclass(frozen=True)
class RecordOptions(_OptionGroup):
    timeout: float | None = option(
        "S", "kill the command and its children; exit 124", _seconds, verbs="record"
    )
    only: tuple[str, ...] = option(
        "GLOB", "record just these functions, or APIs (ur, ze, cl)", default=(), verbs="record"
    )
    skip: tuple[str, ...] = option("GLOB", "leave these out", default=(), verbs="record")
    max_size: int | None = option(
        "SIZE", "stop recording at this size on disk, such as 500M", parse_size, verbs="record"
    )
    anonymous: bool = switch("leave out the host's name, local paths and code", verbs="record")
    ur_header: Path | None = option(
        "FILE", "the ur_api.h of your own build of UR", Path, verbs=_STARTING
    )
    no_backtraces: bool = switch("do not record where each call was made")
    no_code: bool = switch("leave the kernels' binaries out of the trace")
    device_times: bool = switch("record when each kernel and transfer ran on the device")
    inject: tuple[str, ...] = option(
        "FUNCTION:error=RESULT:when=N[+]",
        "fail the Nth call of a Level Zero or OpenCL function; with +, all later ones too",
        default=(),
        verbs="record",
    )


@dataclass(frozen=True)
class SuiteOptions(_OptionGroup):
    rules: tuple[str, ...] = option(
        "all|NAME,...",
        "built-in rules to check: families, or the ids of single findings",
        default=(),
        verbs="run check",
    )
    keep: Path | None = option(
        "DIR",
        "where the traces of failures stay (default: a temporary folder)",
        Path,
        verbs="run sweep",
    )
    fail_on_skip: bool = switch("count a skip as a failure", verbs="run")
    update_baselines: bool = switch("rewrite each file's `baseline` trace", verbs="run")
    mutate: bool = switch("fail the entries that no change to their calls can break", verbs="run")
    backtraces: bool = switch(
        "print every frame of the calls that are named", verbs="run check diff sweep"
    )
    error: tuple[str, ...] = option(
        "ID|FAMILY|all", "make these warnings fail", default=(), verbs="run check diff"
    )


@dataclass(frozen=True)
class CompareOptions(_OptionGroup):
    """For `diff`, saved runs and baselines. `differ.Options` parses them."""

    ignore: tuple[str, ...] = option(
        "PATTERN",
        "leave out of a comparison the calls that match, and those inside them",
        default=(),
        verbs="run diff",
        commas=False,
    )
    accept: Path | None = option(
        "FILE", "the reviewed changes, which do not count", Path, verbs="run diff"
    )
    threshold: tuple[str, ...] = option(
        "KIND=AMOUNT",
        "what a cost must grow by, such as time=30%%, memory=64M or calls=1000",
        default=(),
        verbs="run diff",
    )
    mask: tuple[str, ...] = option(
        "REGEX",
        "leave this out of the output that is compared",
        default=(),
        verbs="run sweep",
        commas=False,
    )


@dataclass(frozen=True)
class FuzzOptions(_OptionGroup):
    seed: int | None = option(
        "N", "the same gives the same programs (default: a random one)", _whole(0), verbs="fuzz"
    )
    seconds: float | None = option("S", "stop after this time", _seconds, verbs="fuzz")
    programs: int | None = option(
        "N", "stop after so many (default: after a minute)", _whole(1), verbs="fuzz"
    )
    features: tuple[str, ...] = option(
        "NAME,...", "use only these, such as batched,capture,kernel", default=(), verbs="fuzz"
    )
    without: tuple[str, ...] = option("NAME,...", "use all but these", default=(), verbs="fuzz")
    known: tuple[Path, ...] = option(
        "PATH",
        "expectation files with more known defects than the suite's",
        Path,
        default=(),
        verbs="fuzz",
    )


@dataclass(frozen=True)
class SweepOptions(_OptionGroup):
    only: tuple[str, ...] = option(
        "GLOB", "fail just these functions, or those inside these", default=(), verbs="sweep"
    )
    skip: tuple[str, ...] = option("GLOB", "never fail these", default=(), verbs="sweep")
    result: tuple[str, ...] = option(
        "RESULT", "fail with these (default: the specification's)", default=(), verbs="sweep"
    )
    seconds: float = option(
        "S", "stop after this time (default: 600)", _seconds, default=600, verbs="sweep"
    )
    timeout: float | None = option(
        "S", "a longer run has hung (default: by the clean run)", _seconds, verbs="sweep"
    )
    jobs: int | None = option(
        "N", "runs at a time (default: one for each core)", _whole(1), verbs="sweep"
    )


_GROUPS = (Request, RecordOptions, SuiteOptions, CompareOptions, FuzzOptions, SweepOptions)


def options_of(verb: str) -> dict[str, Field[Any]]:
    """By name. Two groups may have the same name, for different verbs."""
    every = (it for group in _GROUPS for it in fields(group))
    return {it.name: it for it in every if verb in it.metadata["verbs"]}


def flags(verb: str) -> dict[str, dict[str, Any]]:
    """The arguments of `add_argument` for each option of `verb`, by the option's name."""
    found = {name: it.metadata["flag"] for name, it in options_of(verb).items()}
    if verb == "run":
        text = f"{found['runtime']['help']}; give several to run everything on each"
        found["runtime"] = found["runtime"] | {"action": "append", "help": text}
    return found
