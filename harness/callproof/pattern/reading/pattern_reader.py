"""Reads patterns, checking their names against every known release."""

from collections.abc import Mapping

from callproof.api import ROLES
from callproof.findings import Source
from callproof.pattern import catalog
from callproof.pattern.catalog import ANY, THREAD
from callproof.pattern.reading.bounds import TIME, read_bounds
from callproof.pattern.reading.callers import read_caller
from callproof.pattern.reading.value_reader import ValueReader
from callproof.pattern.syntax import Expected, Field, Pattern, ResultClass
from callproof.yamlfile.diagnostics import Diagnostics, suggest
from callproof.yamlfile.document import List, Node, Scalar, Table, from_python, parse
from callproof.yamlfile.reader import Reader

PATTERN_KEYS = (
    "call",
    "args",
    "kernel",
    "caller",
    "result",
    "thread",
    "duration",
    "inside",
    "outside",
)

_OUTCOMES = (ResultClass.ERROR, ResultClass.INJECTED, ResultClass.UNFINISHED, ResultClass.ANY)
_ORIGIN = "<pattern>"


def parse_pattern(given: str | Mapping[str, object], *, any_result: bool = False) -> Pattern:
    """A pattern from a name, a glob, a role, YAML in braces, or a mapping.

    With `any_result`, one that names no result matches failed and unfinished calls too.
    """
    diagnostics = Diagnostics()
    if not isinstance(given, str):
        node = from_python(given, _ORIGIN, diagnostics)
    elif ":" in given or given.lstrip().startswith(("{", "[")):
        node = parse(given, _ORIGIN, diagnostics)
    else:
        node = Scalar(Source(_ORIGIN, 1, 1, given), given.strip())
    if isinstance(node, List):
        node = Table(node.source, {"call": node}, {"call": node.source})
    reader = Reader(diagnostics, {})
    patterns = PatternReader(reader)
    with patterns.variables.local():
        pattern = patterns.pattern(reader.substitute(node, set()), any_result)
    diagnostics.raise_any()
    return pattern


class PatternReader(ValueReader):
    def pattern(
        self, node: Node, any_result: bool = False, calls: tuple[str, ...] | None = None
    ) -> Pattern:
        """`calls` stands in where the pattern names none."""
        default = ResultClass.ANY if any_result else ResultClass.SUCCESS
        if isinstance(node, Scalar):
            return Pattern(self._calls(node), result=default, source=node.source)
        if isinstance(node, List):
            remedy = "for any of several functions, write {call: [A, B]}"
            self._diagnostics.add(node.source, "expected one pattern, not a list", remedy)
            return Pattern((), source=node.source)
        table = self._reader.table(node, PATTERN_KEYS, "a pattern")
        call = table.values.get("call")
        if not call and calls is None and "caller" in table.values:
            calls = ("*",)
        elif call or calls is None:
            self._reader.required(table, "call", "a pattern")
            calls = self._calls(call) if call else ()
        parts = table.values
        listed = self._reader.items(call, may_be_empty=True) if call else ()
        places = {it.text: it.source for it in listed if isinstance(it, Scalar)}
        places |= {key: parts[key].source for key in ("result", "thread") if key in parts}
        # Variables bind in this order, whatever the order of the keys.
        arguments = self._arguments(parts["args"], calls) if "args" in parts else ()
        arguments += self._duration(parts["duration"]) if "duration" in parts else ()
        arguments += self._kernel(parts["kernel"], calls) if "kernel" in parts else ()
        if caller := parts.get("caller"):
            value = read_caller(self._reader, caller)
            arguments += (Field(catalog.CALLER.name, value, caller.source),)
        return Pattern(
            calls,
            arguments,
            self._result(parts["result"], calls) if "result" in parts else default,
            self.value(parts["thread"], THREAD, "thread") if "thread" in parts else None,
            self._inside(parts["inside"], any_result) if "inside" in parts else None,
            node.source,
            places,
            self._outside(parts["outside"]) if "outside" in parts else None,
        )

    def _inside(self, node: Node, any_result: bool) -> Pattern:
        if isinstance(node, Table) and "not" in node.values:
            remedy = "for a call that is not inside P, write `outside: P`"
            self._diagnostics.add(node.keys["not"], "`inside` takes a pattern", remedy)
            return Pattern(())
        return self.pattern(node, any_result)

    def _outside(self, node: Node) -> Pattern:
        """A call that fails still encloses those that it made."""
        with self._negation("outside"):
            return self.pattern(node, any_result=True)

    def _calls(self, node: Node) -> tuple[str, ...]:
        """Nothing if any is wrong, since its parameters would then seem wrong too."""
        before = self._diagnostics.count
        calls = tuple(self._call(item) for item in self._reader.items(node))
        return calls if self._diagnostics.count == before else ()

    def _call(self, node: Node) -> str:
        before = self._diagnostics.count
        call = self._reader.word(node)
        if self._diagnostics.count > before or catalog.functions_named(call):
            return call
        if call.startswith("+"):
            self._diagnostics.unknown(node.source, "role", call, (f"+{role}" for role in ROLES))
        elif any(wildcard in call for wildcard in "*?["):
            remedy = suggest(call, catalog.function_names())
            self._diagnostics.add(node.source, f"the glob `{call}` names no function", remedy)
        else:
            self._diagnostics.unknown(node.source, "function", call, catalog.function_names())
        return call

    def _arguments(self, node: Node, calls: tuple[str, ...]) -> tuple[Field, ...]:
        if not isinstance(node, Table):
            self._diagnostics.add(node.source, "`args` must be a mapping", "write {NAME: VALUE}")
            return ()
        possible, arguments = None, []
        for key, value in node.values.items():
            name = "|".join(it.strip() for it in key.split("|"))
            owners = self._owners(name, node.keys[key], calls)
            possible = owners if possible is None else possible & owners
            if owners:
                shapes = catalog.argument_shapes(calls, name)
                arguments.append(Field(name, self.value(value, shapes, name), value.source))
        if len(arguments) == len(node.values) > 0 and not possible:
            problem = "no one function has all of these parameters"
            self._diagnostics.add(node.source, problem, "write a pattern for each function")
        return tuple(arguments)

    def _owners(self, key: str, source: Source, calls: tuple[str, ...]) -> set[tuple[int, str]]:
        """The functions that have a parameter, under one of its names. None after a mistake."""
        parameters = [catalog.parameters_of(call) for call in calls]
        before, found = self._diagnostics.count, set[tuple[int, str]]()
        for name in key.split("|"):
            owners = {owner for known in parameters for owner in known.get(name, ())}
            if calls and not owners:
                known = (known for names in parameters for known in names)
                self._diagnostics.unknown(source, f"parameter of {' or '.join(calls)}", name, known)
            elif both := found & owners:
                problem = f"{min(both)[1]} has more than one of `{key}`"
                remedy = "`|` joins the names that one parameter has in different functions"
                self._diagnostics.add(source, problem, remedy)
            found |= owners
        return found if self._diagnostics.count == before else set()

    def _duration(self, node: Node) -> tuple[Field, ...]:
        bounds = read_bounds(self._reader, node, TIME, "`duration`")
        return (Field(catalog.DURATION.name, bounds.value, node.source),)

    def _kernel(self, node: Node, calls: tuple[str, ...]) -> tuple[Field, ...]:
        name = catalog.KERNEL_NAME.name
        if shapes := catalog.argument_shapes(calls, name):
            return (Field(name, self.value(node, shapes, "kernel"), node.source),)
        if calls:
            remedy = "name a launch, such as +ur-launch, +ze-launch or +cl-launch"
            self._diagnostics.add(node.source, f"{' or '.join(calls)} has no kernel", remedy)
        return ()

    def _result(self, node: Node, calls: tuple[str, ...]) -> ResultClass | Expected:
        if isinstance(node, Scalar) and node.text in _OUTCOMES:
            return ResultClass(node.text)
        if isinstance(node, Scalar) and node.text.isalpha() and node.text.islower():
            remedy = f"{suggest(node.text, _OUTCOMES)} (or an enumerator)"
            self._diagnostics.add(node.source, f"unknown result `{node.text}`", remedy)
            return ResultClass.ANY
        return self.value(node, catalog.result_shapes(calls) or ANY, "result")
