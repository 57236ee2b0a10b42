"""One call as a line: `urEnqueueUSMFill(queue#1, pMem=mem#3+64, ...) -> phEvent=event#7`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from callproof.api.model import RETURNED, Function, Member
from callproof.report.naming import Names
from callproof.report.run_header import unfinished_text
from callproof.report.style import Span, shortened
from callproof.trace import (
    UNWRITTEN,
    Address,
    Call,
    Digest,
    Enumerator,
    Flags,
    Handle,
    Trace,
)

Detail = Literal["brief", "full", "raw"]
"""`brief` leaves out what is null, implied or long; `raw` is `full` with numbers for names."""

_MAX_ITEMS = 8
_MAX_STRUCTS = 3
_MAX_FIELDS = 8
_MAX_STRING = 72
_MAX_KERNEL_NAME = 256
_MAX_BYTES = 16
_STYPE_PREFIX = re.compile(r"^\w+?_STRUCTURE_TYPE_")
_COMMA = Span(", ")
_EMPTY_STRUCT = [Span("{"), Span("}")]
_KERNEL_ARGUMENT = {"stype", "pNext", "type", "index", "size", "value"}
_UINT64_MAX = (1 << 64) - 1


class Speller:
    def __init__(self, trace: Trace, detail: Detail = "brief") -> None:
        self._trace = trace
        self._names = Names(trace)
        self._brief = detail == "brief"
        self._raw = detail == "raw"

    def call(self, call: Call) -> list[Span]:
        spans = [Span(call.name, "ur" if call.api == "ur" else "driver"), Span("(")]
        if call.known:
            spans += _joined(self._inputs(call))
        else:
            spans.append(Span("arguments not recorded", "faint"))
        spans.append(Span(")"))
        if results := _joined(self._results(call)):
            spans += [Span(" -> ", "faint"), *results]
        return spans

    def _inputs(self, call: Call) -> Iterator[list[Span]]:
        implied = _array_lengths(call.function) if self._brief else set()
        inputs = call.inputs
        for position, param in enumerate(call.function.params):
            if param.name in implied or (self._brief and _is_result(param, call)):
                continue
            value = None if param.direction == "out" else inputs[param.name]
            if param.direction == "out" or not (position == 0 or self._tells(value)):
                continue
            label, *spans = self._labelled(call, param.name, value)
            if self._brief and spans == _EMPTY_STRUCT:
                continue
            obvious = isinstance(value, Handle) and (position == 0 or _says_kind(label, spans[0]))
            if isinstance(value, Handle) and (name := self._names.launched(call, value)):
                spans += [Span(" "), _quoted(shortened(name, _MAX_KERNEL_NAME))]
            yield spans if self._brief and obvious else [label, *spans]

    def _results(self, call: Call) -> Iterator[list[Span]]:
        if call.end is None:
            yield [Span(unfinished_text(self._trace, call).upper(), "bad")]
            return
        if call.result is not None and call.result.value != 0:
            cause = [Span(" (injected)", "warn")] if call.injected else []
            yield [Span(call.result, "bad" if call.failed else "warn"), *cause]
        for param in call.function.params:
            if param.direction == "in" or param.name == call.function.status_param:
                continue
            value = call.args[param.name]
            if value is not UNWRITTEN and self._tells(value):
                yield self._labelled(call, param.name, value)
        if RETURNED in call.args and not call.failed:
            yield self._value(call, call.args[RETURNED])

    def _tells(self, value: object) -> bool:
        return not self._brief or not (value is None or (_is_collection(value) and not value))

    def _labelled(self, call: Call, name: str, value: object) -> list[Span]:
        return [Span(f"{name}=", "faint"), *self._value(call, value)]

    def _value(self, call: Call, value: object) -> list[Span]:
        if isinstance(value, Flags):
            return [span for flag in value for span in (Span(" | "), Span(flag))][1:] or [Span("0")]
        if isinstance(value, list):
            items = (self._value(call, item) for item in value)
            limit = _MAX_STRUCTS if value and _is_long(value[0]) else _MAX_ITEMS
            return self._bracketed("[]", items, len(value), limit)
        if isinstance(value, Mapping):
            return self._struct(call, value)
        return [self._scalar(call, value)]

    def _struct(self, call: Call, struct: Mapping[str, object]) -> list[Span]:
        if self._brief and (short := self._idiom(call, struct)):
            return short
        if self._brief:
            struct = {
                name: value
                for name, value in struct.items()
                if name != "stype" and (isinstance(value, Enumerator) or value)
            }
        fields = (
            self._chain(call, value)
            if self._brief and name == "pNext" and isinstance(value, list)
            else self._labelled(call, name, value)
            for name, value in struct.items()
        )
        return self._bracketed("{}", fields, len(struct), _MAX_FIELDS)

    def _idiom(self, call: Call, struct: Mapping[str, object]) -> list[Span] | None:
        """Two structs of every launch, which say no more than their values do."""
        if [name[-1:] for name in struct] == ["X", "Y", "Z"]:
            return [Span("x".join(map(str, struct.values())))]
        value = struct.get("value")
        if struct.keys() == _KERNEL_ARGUMENT and isinstance(value, Mapping) and len(value) == 1:
            return self._value(call, *value.values())
        return None

    def _chain(self, call: Call, nodes: list[Mapping[str, object]]) -> list[Span]:
        """Unlike other structs, those of a chain are known only by their `stype`."""
        items = (
            [Span(_STYPE_PREFIX.sub("", str(node.get("stype", "")))), *self._struct(call, node)]
            for node in nodes
        )
        return [Span("pNext=", "faint"), *self._bracketed("[]", items, len(nodes), _MAX_ITEMS)]

    def _bracketed(
        self, brackets: str, items: Iterator[list[Span]], count: int, limit: int
    ) -> list[Span]:
        kept = min(count, limit) if self._brief else count
        parts = [next(items) for _ in range(kept)]
        if kept < count:
            parts.append([Span(f"{count - kept:,} more", "faint")])
        return [Span(brackets[0]), *_joined(parts), Span(brackets[1])]

    def _scalar(self, call: Call, value: object) -> Span:
        match value:
            case Handle() | Address() if self._raw:
                return Span(f"{int(value):#x}")
            case Handle():
                return self._names.handle(call, value)
            case Address():
                return self._names.address(call, value)
            case None:
                return Span("null")
            case bool():
                return Span("true" if value else "false")
            case Enumerator():
                return Span(value)
            case str() if self._brief and (name := self._names.symbol(call, value)):
                return _quoted(shortened(name, _MAX_KERNEL_NAME))
            case str():
                return _quoted(shortened(value, _MAX_STRING) if self._brief else value)
            case bytes():
                return self._bytes(call, value)
            case Digest():
                return Span(f"<{value.size:,} bytes>", "faint")
            case int() | float():
                return Span("UINT64_MAX" if value == _UINT64_MAX else str(value))
        return Span(repr(value), "faint")  # <unrecorded> or <unwritten>

    def _bytes(self, call: Call, data: bytes) -> Span:
        if not self._raw and (pointer := self._names.in_bytes(call, data)):
            return pointer
        if self._brief and len(data) > _MAX_BYTES:
            return Span(f"<{data[:_MAX_BYTES].hex(' ', -4)} ... {len(data):,} bytes>")
        return Span(f"<{data.hex(' ', -4)}>")


def _quoted(text: str) -> Span:
    return Span('"' + text.replace('"', r"\"") + '"', "string")


def _says_kind(label: Span, name: Span) -> bool:
    """Whether a label adds nothing to a name, as in `hDevice=device#1`."""
    return label.text.lower().removeprefix("h").removesuffix("=") == name.text.partition("#")[0]


def _is_long(item: object) -> bool:
    return isinstance(item, Mapping) and item.keys() != _KERNEL_ARGUMENT


def _is_collection(value: object) -> bool:
    return isinstance(value, list | Flags)


def _is_result(param: Member, call: Call) -> bool:
    """Whether what the caller left in a buffer to be filled is of no interest."""
    return param.direction == "inout" and call.end is not None and not call.failed


def _array_lengths(function: Function) -> set[str]:
    """The parameters that only count the elements of another."""
    return {
        param.length
        for param in function.params
        if isinstance(param.length, str)
        and (param.content == "info" or (param.direction == "in" and param.content != "address"))
    }


def _joined(parts: Iterable[list[Span]]) -> list[Span]:
    spans: list[Span] = []
    for part in parts:
        spans += [_COMMA, *part] if spans else part
    return spans
