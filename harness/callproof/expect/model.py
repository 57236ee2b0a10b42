"""What an expectation file says, once it has been read and validated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from callproof.api.semantics import MemoryKind
from callproof.findings import Finding, Source
from callproof.objects import Level
from callproof.pattern import Pattern, Regex
from callproof.pattern.reading.bounds import Bounds
from callproof.pattern.syntax import Expected

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet


@dataclass(frozen=True)
class Workload:
    """Either `run` or `program` is given. Both start in the expectation file's folder."""

    source: Source
    run: tuple[str, ...] = ()
    program: Path | None = None
    """The key `source`: a C or C++ file to build with `flags` and start with `args`."""
    flags: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: Mapping[str, str | None] = field(default_factory=dict)
    """None unsets the variable."""
    stdout: Regex | None = None
    stderr: Regex | None = None
    masks: tuple[Regex, ...] = ()
    """The parts of `stdout` that a comparison with a stored run leaves out."""
    inject: tuple[str, ...] = ()
    exit: int = 0
    timeout: float | None = None


@dataclass(frozen=True)
class Requirements:
    """Conditions on the stack, all of which must hold. An empty one always does."""

    runtime: tuple["SpecifierSet", ...] = ()
    """Any of these. A bare `2026.2` is read as `==2026.2.*`."""
    adapter: tuple[str, ...] = ()
    """Any of these."""
    device: tuple[str, ...] = ()
    """Any of these; `soft` covers `soft:bmg`."""
    driver: tuple["SpecifierSet", ...] = ()
    """Any of these."""
    extension: tuple[str, ...] = ()
    """Globs, each of which must name an extension of the driver."""
    executes: bool | None = None
    """Whether the device really runs kernels and copies."""


@dataclass(frozen=True, eq=False)
class KnownFailure:
    when: Requirements
    reason: str
    source: Source
    findings: tuple[str, ...] = ()
    """The key `finding`: ids or families of rules, or the keys of an entry or a workload."""
    message: Regex | None = None
    """To find in the text of each."""

    @property
    def is_specific(self) -> bool:
        return bool(self.findings or self.message)


@dataclass(frozen=True)
class Suppression:
    """Silences the findings of `rule` whose calls match `pattern`, or all of them without one."""

    rule: str
    """A finding's id, or a family."""
    pattern: Pattern | None
    reason: str
    source: Source
    warnings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class RuleChoice:
    """An item of `rules`: a family or `all`."""

    name: str
    source: Source
    known_failures: tuple[KnownFailure, ...] = ()


@dataclass(frozen=True)
class Never:
    patterns: tuple[Pattern, ...]


@dataclass(frozen=True)
class Next:
    """The very next call of `among` on the thread must match."""

    pattern: Pattern
    among: Pattern
    """Every call of the pattern's API."""


@dataclass(frozen=True)
class AnyOrder:
    steps: tuple["SequenceStep", ...]


@dataclass(frozen=True)
class OneOf:
    options: tuple[tuple["SequenceStep", ...], ...]


@dataclass(frozen=True)
class Repeat:
    times: Expected
    steps: tuple["SequenceStep", ...]
    fresh: frozenset[str]
    """The variables that each round binds anew."""
    source: Source = field(compare=False)


SequenceStep = Pattern | Next | Never | AnyOrder | OneOf | Repeat


@dataclass(frozen=True)
class Sequence:
    steps: tuple[SequenceStep, ...]
    exact: bool
    source: Source


@dataclass(frozen=True)
class Count:
    of: Pattern
    value: Expected
    source: Source
    value_source: Source


@dataclass(frozen=True)
class Ratio:
    """A `count` with `per`."""

    of: Pattern
    per: Pattern
    bounds: Bounds
    source: Source


@dataclass(frozen=True)
class PeakMemory:
    kinds: tuple[MemoryKind, ...]
    """Empty for all."""
    level: Level
    bounds: Bounds
    source: Source


@dataclass(frozen=True)
class Every:
    of: Pattern
    must: Pattern
    source: Source


@dataclass(frozen=True)
class Scope:
    source: Source
    kind: Literal["whole", "inside", "between", "after", "before", "region"] = "whole"
    opener: Pattern | None = None
    closer: Pattern | None = None
    region: str = ""
    per_thread: bool = False
    given: tuple[SequenceStep, ...] = ()
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Entry:
    """One item of `expect`. The names of a file's entries differ."""

    name: str
    source: Source
    scope: Scope
    sequence: Sequence | None = None
    never: tuple[Pattern, ...] = ()
    count: Count | None = None
    ratio: Ratio | None = None
    every: Every | None = None
    peak_memory: PeakMemory | None = None
    nested: tuple["Entry", ...] = ()
    requires: Requirements = Requirements()
    known_failures: tuple[KnownFailure, ...] = ()
    undefined: tuple[str, ...] = ()
    """Variables of the matrix that it needs, and that have no one value outside a variant."""
    warnings: tuple[Finding, ...] = ()
    """About its parts that match nothing, and those of its nested entries."""

    def family(self) -> Iterator["Entry"]:
        """This entry and all that are nested in it."""
        yield self
        for entry in self.nested:
            yield from entry.family()

    def patterns(self) -> Iterator[Pattern]:
        """The patterns of this entry alone."""
        yield from patterns_in(self.scope.given)
        yield from filter(None, (self.scope.opener, self.scope.closer))
        steps = self.sequence.steps if self.sequence else ()
        yield from patterns_in(steps)
        yield from _rivals_in((*self.scope.given, *steps))
        yield from self.never
        yield from (self.count.of,) if self.count else ()
        yield from (self.ratio.of, self.ratio.per) if self.ratio else ()
        yield from (self.every.of, self.every.must) if self.every else ()


@dataclass(frozen=True)
class Variant:
    """The file for one combination of its matrix, with the variables filled in."""

    name: str = ""
    """Such as `level_zero_v2,inputs=2`; empty without a matrix."""
    stack: Mapping[str, str] = field(default_factory=dict)
    """The values of the axes that are options of a `Request`, such as `adapter`."""
    workload: Workload | None = None
    requires: Requirements = Requirements()
    known_failures: tuple[KnownFailure, ...] = ()
    """Those of the file's top level: the workload itself is known to fail."""
    rules: tuple[RuleChoice, ...] = ()
    suppress: tuple[Suppression, ...] = ()
    errors: tuple[str, ...] = ()
    """The rules whose warnings fail."""
    baseline: Path | None = None
    entries: tuple[Entry, ...] = ()


@dataclass(frozen=True)
class ExpectationFile:
    path: Path
    combinations: tuple[Variant, ...]
    entries: tuple[Entry, ...]
    """For checking a stored trace, where no variant applies. So are the rest."""
    rules: tuple[RuleChoice, ...]
    suppress: tuple[Suppression, ...]
    errors: tuple[str, ...] = ()

    def variants(self) -> tuple[Variant, ...]:
        """One for each combination of the matrix; a file without one has a single variant."""
        return self.combinations


def steps_in(steps: tuple[SequenceStep, ...]) -> Iterator[SequenceStep]:
    """The steps, and all that they are made of."""
    for step in steps:
        yield step
        match step:
            case Next(pattern):
                yield pattern
            case AnyOrder(inner) | Repeat(_, inner):
                yield from steps_in(inner)
            case OneOf(options):
                for option in options:
                    yield from steps_in(option)


def patterns_in(steps: tuple[SequenceStep, ...]) -> Iterator[Pattern]:
    for step in steps_in(steps):
        if isinstance(step, Pattern):
            yield step
        elif isinstance(step, Never):
            yield from step.patterns


def forbidden_in(steps: tuple[SequenceStep, ...]) -> tuple[Pattern, ...]:
    nevers = (step for step in steps_in(steps) if isinstance(step, Never))
    return tuple(pattern for never in nevers for pattern in never.patterns)


def obstacles_in(steps: tuple[SequenceStep, ...]) -> tuple[Pattern, ...]:
    """The calls that may break the steps by coming between them."""
    return (*forbidden_in(steps), *_rivals_in(steps))


def _rivals_in(steps: tuple[SequenceStep, ...]) -> Iterator[Pattern]:
    return (step.among for step in steps_in(steps) if isinstance(step, Next))
