"""Says how a call differs from a pattern, with objects by name."""

from collections.abc import Hashable, Iterable, Iterator

from callproof.objects import Allocations, Object
from callproof.pattern.catalog import CALLER
from callproof.pattern.matching.bindings import Env, Struct, ThreadId
from callproof.pattern.matching.calls import CallMatcher
from callproof.pattern.matching.comparing import ValueMatcher
from callproof.pattern.syntax import (
    AllOf,
    Expected,
    Field,
    Items,
    Pattern,
    ResultClass,
    spell,
    spell_caller,
    variables_in,
)
from callproof.trace import UNRECORDED, UNWRITTEN, Address, Call, Digest, Flags, Handle

_MAX_ITEMS = 6
_MAX_TEXT = 80


class MismatchFinder:
    def __init__(self, calls: CallMatcher) -> None:
        self._calls = calls

    def differences(self, pattern: Pattern, call_id: int, env: Env) -> list[str]:
        calls = self._calls
        call, comparison = calls.call(call_id), calls.comparison(call_id, lenient=False)
        signature = calls.signatures(pattern).get(int(calls.trace.function[call_id]))
        if signature is None:
            return [f"it is {call.name}, not {pattern}"]
        checks = [
            (name or argument.name, argument.value, calls.argument(call, name, argument.value))
            for argument, name in zip(pattern.args, signature, strict=True)
        ]
        if pattern.thread is not None:
            checks.append(("the thread", pattern.thread, ThreadId(call.thread, call.tid)))
        found = []
        if not calls.match_result(pattern.result, call, comparison, [env]):
            outcome = (
                "never returned" if call.end is None else f"returned {call.result or 'nothing'}"
            )
            wanted = (
                pattern.result if isinstance(pattern.result, ResultClass) else spell(pattern.result)
            )
            found.append(f"it {outcome}, expected {wanted}")
        for name, value, actual in checks:
            if envs := comparison.match(value, actual, env):
                env = envs[0]
            elif name == CALLER.name:
                made = (
                    f"it was made at {call.site}"
                    if call.site
                    else "the trace shows no caller of yours"
                )
                found.append(f"{made}, expected {spell_caller(value)}")
            elif actual is not UNWRITTEN or not found:
                found += self._differences(comparison, call, name, value, actual, env)
        if pattern.inside and not calls.match_ancestors(pattern.inside, call, [env], False):
            found += self._outside(pattern.inside, call, env)
        if pattern.outside:
            around = calls.trace.with_enclosing(int(calls.trace.parent[call_id]))
            hosts = (it for it in around if calls.match(pattern.outside, it, env))
            found += (f"it is inside {calls.call(it).name} (call {it})" for it in hosts)
        return found

    def bindings(self, names: Iterable[str], env: Env, call_id: int) -> str:
        """Such as `$batch = list#2`, as things stood at that call."""
        call = self._calls.call(call_id)
        bound = (name for name in dict.fromkeys(names) if name in env)
        return ", ".join(f"${name} = {self._show(env[name], call)}" for name in bound)

    def _outside(self, inside: Pattern, call: Call, env: Env) -> list[str]:
        calls = self._calls
        while call.parent is not None:
            call = calls.call(call.parent)
            if int(calls.trace.function[call.id]) in calls.signatures(inside):
                differences = self.differences(inside, call.id, env)
                return [f"in the {call.name} around it, {it}" for it in differences]
        return [f"it is not inside {inside}"]

    def _differences(
        self,
        comparison: ValueMatcher,
        call: Call,
        path: str,
        value: Expected,
        actual: object,
        env: Env,
    ) -> list[str]:
        """Follows structs and lists down to the parts that differ."""
        found, inner_env = [], env
        for inner_path, part, inner in _parts(path, value, actual):
            if envs := comparison.match(part, inner, inner_env):
                inner_env = envs[0]
            else:
                found += self._differences(comparison, call, inner_path, part, inner, inner_env)
        if found:
            return found
        bound = self.bindings(variables_in(value), env, call.id)
        expected = f"{spell(value)} with {bound}" if bound else spell(value)
        if bound.startswith(f"{spell(value)} = "):
            expected = bound
        return [f"{path} is {self._show(actual, call)}, expected {expected}"]

    def _show(self, value: object | Hashable, call: Call) -> str:
        match value:
            case None | bool():
                return {None: "null", True: "true", False: "false"}[value]
            case Handle():
                return self._calls.objects.at(call.id, value).name
            case Object():
                return value.name
            case Address():
                return self._address(value, call)
            case ThreadId():
                return f"thread {value.tid}"
            case Digest():
                return f"a binary of {value.size} bytes"
            case Struct(fields):
                return self._show(dict(fields), call)
            case dict():
                return f"{{{_few([f'{k}: {self._show(v, call)}' for k, v in value.items()])}}}"
            case Flags() | list() | tuple():
                shown = [self._show(item, call) for item in value[: _MAX_ITEMS + 1]]
                return f"[{_few(shown)}]"
            case bytes():
                return self._bytes(value, call)
        if value is UNRECORDED or value is UNWRITTEN:
            return "not recorded" if value is UNRECORDED else "not written"
        return str(value)[:_MAX_TEXT] or '""'

    def _address(self, address: int, call: Call) -> str:
        memory = Allocations.of(self._calls.trace).meant(call, address)
        return memory.place(address) if memory else "memory that no traced call allocated"

    def _bytes(self, data: bytes, call: Call) -> str:
        number = int.from_bytes(data, "little")
        if len(data) == 8 and number >= 2**32:
            return self._address(number, call)
        return str(number) if 0 < len(data) <= 8 else self._show(list(data), call)


def _parts(path: str, value: Expected, actual: object) -> Iterator[tuple[str, Expected, object]]:
    match value, actual:
        case AllOf(parts), _:
            yield from ((path, part, actual) for part in parts)
        case Field(name, inner), dict(fields) if name in fields:
            yield f"{path}.{name}", inner, fields[name]
        case Items(items, True), list(elements) if len(items) == len(elements):
            for index, item in enumerate(items):
                yield f"{path}[{index}]", item, elements[index]


def _few(items: list[str]) -> str:
    return ", ".join(items[:_MAX_ITEMS] + ["..."] * (len(items) > _MAX_ITEMS))
