"""Reads the entries under `expect`: their scopes, assertions and steps."""

from dataclasses import replace
from typing import Literal, cast

from callproof.api.semantics import MemoryKind
from callproof.expect.model import (
    AnyOrder,
    Count,
    Entry,
    Every,
    Never,
    Next,
    OneOf,
    PeakMemory,
    Ratio,
    Repeat,
    Scope,
    Sequence,
    SequenceStep,
)
from callproof.expect.requirement_reader import read_known_failures, read_requirements
from callproof.objects import Level
from callproof.pattern import Pattern
from callproof.pattern.catalog import NUMBER, same_apis
from callproof.pattern.matching.comparing import may_accept
from callproof.pattern.reading.bounds import RATIO, SIZE, read_bounds
from callproof.pattern.reading.pattern_reader import PATTERN_KEYS, PatternReader
from callproof.pattern.syntax import ResultClass
from callproof.yamlfile.document import List, Node, Scalar, Table
from callproof.yamlfile.reader import Reader

SCOPES = ("inside", "between", "after", "before", "region")
ASSERTIONS = ("sequence", "never", "count", "every", "peak_memory", "expect")
FINDINGS = ("sequence", "never", "count", "every", "peak_memory", "between")
OUTER_KEYS = ("requires", "known_failure")
ENTRY_KEYS = ("name", *SCOPES, "per", "given", "optional", *ASSERTIONS, "exact", *OUTER_KEYS)
STEP_KEYS = ("next", "never", "any_order", "one_of", "repeat", "steps")
PEAK_KEYS = ("of", "level", "is")

_KINDS, _LEVELS = [it.value for it in MemoryKind], [it.value for it in Level]


class EntryReader:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._diagnostics = reader.diagnostics
        self._patterns = PatternReader(reader)
        self._variables = self._patterns.variables

    def entry(self, node: Node, nested: bool = False) -> Entry:
        table = self._reader.table(node, ENTRY_KEYS, "an entry")
        parts = table.values
        if isinstance(node, Table):
            self._check_keys(table, nested)
        with self._variables.local():
            scope = self._scope(table, nested)
            sequence = self._sequence(table) if "sequence" in parts else None
            never = self._never(parts["never"]) if "never" in parts else ()
            count = self._count(parts["count"]) if "count" in parts else None
            entry = Entry(
                name=self._reader.sentence(parts.get("name")),
                source=node.source,
                scope=scope,
                sequence=sequence,
                never=never,
                count=count if isinstance(count, Count) else None,
                ratio=count if isinstance(count, Ratio) else None,
                every=self._every(parts["every"]) if "every" in parts else None,
                peak_memory=self._peak(parts["peak_memory"]) if "peak_memory" in parts else None,
                nested=self._nested(parts["expect"]) if "expect" in parts else (),
                requires=read_requirements(self._reader, parts.get("requires")),
                known_failures=read_known_failures(
                    self._reader, parts.get("known_failure"), FINDINGS
                ),
            )
        return entry if entry.name else replace(entry, name=f"line {node.source.line}")

    def lone_pattern(self, node: Node) -> Pattern:
        """A pattern with local variables, which also matches failed calls."""
        with self._variables.local():
            return self._patterns.pattern(node, any_result=True)

    def _check_keys(self, table: Table, nested: bool) -> None:
        if table.keys.keys() == table.values.keys() and table.values.keys().isdisjoint(ASSERTIONS):
            remedy = f"add one of {', '.join(ASSERTIONS)}"
            self._diagnostics.add(table.source, "this entry asserts nothing", remedy)
        if "exact" in table.values and "sequence" not in table.values:
            self._diagnostics.add(table.keys["exact"], "`exact` goes with `sequence`", "remove it")
        for key in OUTER_KEYS if nested else ():
            if key in table.values:
                problem = f"a nested entry cannot have `{key}`"
                self._diagnostics.add(table.keys[key], problem, "move it to the outermost entry")

    def _nested(self, node: Node) -> tuple[Entry, ...]:
        return tuple(self.entry(item, nested=True) for item in self._reader.items(node))

    def _scope(self, table: Table, nested: bool) -> Scope:
        parts = table.values
        kinds = [key for key in parts if key in SCOPES]
        for extra in kinds[1:]:
            problem = f"`{extra}` is a second scope beside `{kinds[0]}`"
            self._diagnostics.add(table.keys[extra], problem, "put it in a nested `expect`")
        if "per" in parts:
            self._reader.choice(parts["per"], "value of `per`", ["thread"])
        scope = Scope(
            table.keys.get(kinds[0] if kinds else "given", table.source),
            per_thread="per" in parts,
            given=self._steps(parts["given"]) if "given" in parts else (),
            optional=self._reader.flag(parts.get("optional")),
        )
        if kinds:
            return self._bounded(scope, kinds[0], parts[kinds[0]])
        if scope.given and isinstance(scope.given[-1], Never) and not nested:
            problem = "`given` ends in a `never`, which needs a scope to say where it stops"
            self._diagnostics.add(scope.source, problem, f"add one of {', '.join(SCOPES)}")
        return scope

    def _bounded(self, scope: Scope, kind: str, node: Node) -> Scope:
        if kind == "region":
            return replace(scope, kind="region", region=self._reader.word(node))
        if kind != "between":
            kind = cast(Literal["inside", "after", "before"], kind)
            return replace(scope, kind=kind, opener=self._patterns.pattern(node))
        if not isinstance(node, List) or len(node.items) != 2:
            self._diagnostics.add(node.source, "`between` takes two patterns", "write [FROM, TO]")
            return scope
        opener, closer = map(self._patterns.pattern, node.items)
        return replace(scope, kind="between", opener=opener, closer=closer)

    def _sequence(self, table: Table) -> Sequence:
        steps = self._steps(table.values["sequence"])
        exact = self._reader.flag(table.values.get("exact"))
        return Sequence(steps, exact, table.keys["sequence"])

    def _never(self, node: Node) -> tuple[Pattern, ...]:
        return tuple(map(self.lone_pattern, self._reader.items(node)))

    def _of_and_is(self, node: Node, what: str, *more: str) -> tuple[Node, Node] | None:
        before = self._diagnostics.count
        table = self._reader.table(node, ("of", *more, "is"), what)
        if self._diagnostics.count > before and not table.values:
            return None
        of, be = (self._reader.required(table, key, what) for key in ("of", "is"))
        return (of, be) if of and be else None

    def _count(self, node: Node) -> Count | Ratio | None:
        if not (parts := self._of_and_is(node, "`count`", "per")):
            return None
        with self._variables.local():
            of = self._patterns.pattern(parts[0])
        if isinstance(node, Table) and "per" in node.values:
            bounds = read_bounds(self._reader, parts[1], RATIO, "a ratio")
            return Ratio(of, self._per(node.values["per"]), bounds, node.source)
        value = self._patterns.value(parts[1], NUMBER, "a count")
        return Count(of, value, node.source, parts[1].source)

    def _per(self, node: Node) -> Pattern:
        if isinstance(node, Scalar) and node.text == "thread":
            remedy = "for each thread, put `per: thread` beside `count`"
            self._diagnostics.add(node.source, "the `per` of a `count` takes a pattern", remedy)
            return Pattern(())
        with self._variables.local():
            return self._patterns.pattern(node)

    def _peak(self, node: Node) -> PeakMemory | None:
        reader, what = self._reader, "`peak_memory`"
        if not isinstance(node, Table) or not node.values.keys().isdisjoint(("min", "max")):
            remedy = "write {of: device, is: {max: 64MiB}}"
            self._diagnostics.add(node.source, f"{what} takes its bounds under `is`", remedy)
            return None
        before, table = self._diagnostics.count, reader.table(node, PEAK_KEYS, what)
        parts = table.values
        named = reader.items(parts["of"]) if "of" in parts else ()
        kinds = [reader.choice(it, "kind of memory", _KINDS) for it in named]
        level = reader.choice(parts["level"], "level", _LEVELS) if "level" in parts else "driver"
        given = reader.required(table, "is", what)
        bounds = given and read_bounds(reader, given, SIZE, "peak memory")
        if not bounds or self._diagnostics.count > before:
            return None
        return PeakMemory(tuple(map(MemoryKind, kinds)), Level(level), bounds, node.source)

    def _every(self, node: Node) -> Every | None:
        if not (parts := self._of_and_is(node, "`every`")):
            return None
        with self._variables.local():
            of = self._patterns.pattern(parts[0])
            return Every(of, self._patterns.pattern(parts[1], calls=of.calls), node.source)

    def _steps(self, node: Node, may_be_empty: bool = False) -> tuple[SequenceStep, ...]:
        return tuple(map(self._step, self._reader.items(node, may_be_empty)))

    def _step(self, node: Node) -> SequenceStep:
        if not isinstance(node, Table) or "call" in node.values:
            return self._patterns.pattern(node)
        kind = next((key for key in node.values if key in STEP_KEYS), None)
        if kind is None:
            table = self._reader.table(node, (*PATTERN_KEYS, *STEP_KEYS), "a step")
            self._reader.required(table, "call", "a step")
            return Pattern(())
        if kind in ("repeat", "steps"):
            return self._repeat(self._reader.table(node, ("repeat", "steps"), "`repeat`"))
        body = self._reader.table(node, [kind], f"a `{kind}` step").values[kind]
        if kind == "next":
            pattern = self._patterns.pattern(body)
            return Next(pattern, Pattern(same_apis(pattern.calls), result=ResultClass.ANY))
        if kind == "never":
            return Never(self._never(body))
        if kind == "one_of":
            options = self._reader.items(body)
            return OneOf(self._variables.alternatives(lambda o: self._steps(o, True), options))
        return AnyOrder(tuple(map(self._member, self._reader.items(body))))

    def _member(self, node: Node) -> SequenceStep:
        if isinstance(step := self._step(node), Never | Next):
            key = "never" if isinstance(step, Never) else "next"
            problem = f"`{key}` needs a fixed place among the steps"
            self._diagnostics.add(node.source, problem, "put it before or after the `any_order`")
        return step

    def _repeat(self, table: Table) -> SequenceStep:
        times, body = (self._reader.required(table, key, "a step") for key in ("repeat", "steps"))
        if not times or not body:
            return Pattern(())
        value = self._patterns.value(times, NUMBER, "a count")
        with self._variables.local() as fresh:
            steps = self._steps(body)
        if steps and all(map(_may_match_nothing, steps)):
            problem = "a round of this `repeat` could match no call at all"
            self._diagnostics.add(body.source, problem, "add a step that each round must match")
        return Repeat(value, steps, frozenset(fresh), table.source)


def _may_match_nothing(step: SequenceStep) -> bool:
    match step:
        case Never():
            return True
        case AnyOrder(steps):
            return all(map(_may_match_nothing, steps))
        case OneOf(options):
            return any(all(map(_may_match_nothing, option)) for option in options)
        case Repeat(times):
            return may_accept(times, 0)
    return False
