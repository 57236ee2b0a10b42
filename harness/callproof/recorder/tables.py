"""Compiles one API of the model into the table that the tracer interprets: see tracer/plan.h."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

from callproof.api import UR_RELEASES
from callproof.api.model import API_NAMES, RETURNED, Api, Direction, Function, Member, Type
from callproof.api.semantics import Action, Trait
from callproof.errors import CallproofError
from callproof.recorder import answers
from callproof.recorder.timing import timing_of
from callproof.trace.layout import (
    WORD,
    Layout,
    is_followed,
    is_read_at_entry,
    layout_of,
    size_of,
    words_for,
)

TABLE = struct.Struct("<IIIIQ32s")
FUNCTION = struct.Struct("<IIIII13B3x")
FIRST_CODE_AT, SKIPPED_AT, ONLY_ASKS_AT = 8, 20, 32

_STEP = struct.Struct("<II4s4s4sIIIII")
_FIELD = struct.Struct("<HB?")
_SHAPE = struct.Struct("<IHH")
_NO_FIELD = bytes(_FIELD.size)
_NO_WORD, _RETURNED_WORD = 0xFF, 0xFE
_POLLS, _POLLS_WITH_TIMEOUT = 1, 2
_CREATIONS = {"ze_module_handle_t": 1, "ze_kernel_handle_t": 2}
_MAX_WORDS = 48
_UNBOUNDED = 0xFFFFFFFF
_INTEGER_REGISTERS, _FLOAT_REGISTERS, _FIRST_STACK_WORD = range(6), range(6, 14), 16


class _CaptureKind(IntEnum):
    END = 0
    COPY = 1
    STRING = 2
    DIGEST = 3
    DIGESTS = 4
    VALUES = 5
    CHAIN = 6
    LIST = 7
    EXPECT = 8
    ANNOUNCE = 9
    CLEAR = 10
    TRIM = 11


@dataclass(frozen=True)
class _CaptureStep:
    kind: _CaptureKind = _CaptureKind.END
    pointer: int = 0
    count: bytes = _NO_FIELD
    limit: bytes = _NO_FIELD
    guard: bytes = _NO_FIELD
    guard_value: int = 0
    fixed_count: int = 1
    size: int = 1
    nested: int = 0
    answers: int = 0

    def pack(self) -> bytes:
        return _STEP.pack(*vars(self).values())


@dataclass(frozen=True)
class ApiTable:
    api: str
    release: str
    names: list[str]
    data: bytes
    model: str = ""
    """As JSON, if callproof does not ship it."""


def compile_table(api: Api, header_digest: int = 0) -> ApiTable:
    """The functions come in the order of their names. `first_code` is left for the plan to set."""
    data = _Compiler(api).table(header_digest)
    return ApiTable(api.name, api.release, sorted(api.functions), data)


class _Compiler:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._bytes = bytearray(TABLE.size + WORD * words_for(FUNCTION.size * len(api.functions)))
        self._placed: dict[bytes, int] = {}
        self._element_steps: dict[tuple[str, str, bool], int] = {}
        self._chains: dict[tuple[int, bool], int] = {}

    def table(self, header_digest: int) -> bytes:
        api = self._api
        for index, name in enumerate(sorted(api.functions)):
            at = TABLE.size + index * FUNCTION.size
            self._bytes[at : at + FUNCTION.size] = self._function(api.functions[name])
        kind, release = API_NAMES.index(api.name), api.release if api.release in UR_RELEASES else ""
        size, count = len(self._bytes), len(api.functions)
        TABLE.pack_into(self._bytes, 0, size, kind, 0, count, header_digest, release.encode())
        return bytes(self._bytes)

    def _place(self, data: bytes) -> int:
        if data not in self._placed:
            self._placed[data] = self._reserve(data)
        return self._placed[data]

    def _reserve(self, data: bytes) -> int:
        at = len(self._bytes)
        self._bytes += data + bytes(-len(data) % WORD)
        return at

    def _place_steps(self, steps: Iterable[_CaptureStep]) -> int:
        packed = b"".join(step.pack() for step in steps)
        return self._place(packed + _CaptureStep().pack()) if packed else 0

    def _function(self, function: Function) -> bytes:
        layout = layout_of(self._api, function)
        if layout.entry_words > _MAX_WORDS:
            raise CallproofError(f"{function.name} takes more than {_MAX_WORDS} words of arguments")
        members = layout.members
        params = [members[param.name] for param in function.params]
        inputs = [it for it in params if not it.depth or is_read_at_entry(self._api, it)]
        outputs = [it for it in params if it.depth and it.direction != "in"]
        sources = list(self._reported(params) if self._api.name == "ur" else self._passed(params))
        stack_words = sum(index >= _FIRST_STACK_WORD for index, _, _ in sources)
        before = [step for it in inputs for step in self._steps(it, members, None)]
        after = [step for it in outputs for step in self._output(it, members)]
        expected = [replace(it, kind=_CaptureKind.EXPECT) for it in after if it.answers]
        created = members.get(function.uses.get("creates", ""))
        timing = timing_of(self._api.name, function, members)
        return FUNCTION.pack(
            self._place(function.name.encode() + b"\0"),
            self._place(b"".join(bytes([*source, 0]) for source in sources)),
            self._place_steps([*before, *expected]),
            self._place_steps(after),
            self._place(timing) if timing else 0,
            False,
            layout.entry_words,
            stack_words,
            function.returns.type != self._api.status,
            members[function.status_param].offset // WORD if function.status_param else _NO_WORD,
            *_served(layout),
            bool(expected),
            *_polling(function, members),
            _CREATIONS.get(created.base, 0) if created else 0,
            _only_asks(function),
        )

    def _output(self, param: Member, params: Mapping[str, Member]) -> Iterator[_CaptureStep]:
        if not (param.written and is_followed(param)):
            yield from self._steps(param, params, None)
            return
        query = params.get(param.selector or "")
        shapes = list(answers.shapes(self._api, self._api.types[query.base])) if query else []
        listed = self._field(param.selector, params) + struct.pack("<I", len(shapes))
        listed += b"".join(_SHAPE.pack(*it) for it in shapes)
        step = self._follow(param, params, None)
        yield replace(step, answers=self._place(listed))
        if param.written != param.length:
            told = params[param.written]
            size = size_of(self._api, told.pointee)
            yield _CaptureStep(_CaptureKind.ANNOUNCE, told.offset, step.count, size=size)

    def _pieces(self, param: Member) -> list[tuple[int, int]]:
        """The offset and width of each word of an argument."""
        size = size_of(self._api, param)
        return [(at, min(WORD, size - at)) for at in range(0, size, WORD)]

    def _reported(self, params: list[Member]) -> Iterator[tuple[int, int, int]]:
        for index, param in enumerate(params):
            yield from ((index, at, width) for at, width in self._pieces(param))

    def _passed(self, params: list[Member]) -> Iterator[tuple[int, int, int]]:
        """Where the System V calling convention puts each word."""
        free = {False: list(_INTEGER_REGISTERS), True: list(_FLOAT_REGISTERS)}
        stack = _FIRST_STACK_WORD
        for param in params:
            pieces = self._pieces(param)
            integers = set(self._integer_words(replace(param, offset=0)))
            floats = [word not in integers for word in range(len(pieces))]
            fits = len(pieces) <= 2 and all(floats.count(it) <= len(free[it]) for it in free)
            for is_float, (_, width) in zip(floats, pieces, strict=True):
                yield free[is_float].pop(0) if fits else stack, 0, width
                stack += not fits

    def _integer_words(self, member: Member) -> Iterator[int]:
        type_, size = self._api.types[member.base], size_of(self._api, member)
        for at in range(member.offset, member.offset + size * (member.extent or 1), size):
            if member.depth or not (type_.fields or type_.kind == "float"):
                yield from range(at // WORD, words_for(at + size))
            elif type_.fields:
                for field in type_.fields:
                    yield from self._integer_words(replace(field, offset=at + field.offset))

    def _steps(
        self, member: Member, siblings: Mapping[str, Member], owner: Type | None
    ) -> Iterator[_CaptureStep]:
        type_ = self._api.types[member.base]
        if member.extent:
            size = size_of(self._api, member)
            for index in range(member.extent if member.depth or type_.fields else 0):
                element = replace(member, extent=0, offset=member.offset + index * size)
                yield from self._steps(element, siblings, owner)
        elif is_followed(member):
            yield self._follow(member, siblings, owner)
        elif not member.depth and type_.kind == "struct":
            fields = {
                it.name: replace(it, offset=member.offset + it.offset, direction=member.direction)
                for it in type_.fields
            }
            for field in fields.values():
                yield from self._steps(field, fields, type_)
            if member.direction != "in":
                yield from self._scrubs(member, fields)
        elif not member.depth and type_.kind == "union" and member.selector:
            guard = self._field(member.selector, siblings)
            for field in type_.fields:
                placed = replace(field, offset=member.offset + field.offset)
                for step in self._steps(placed, siblings, owner):
                    yield from (replace(step, guard=guard, guard_value=it) for it in field.cases)

    def _scrubs(self, member: Member, fields: Mapping[str, Member]) -> Iterator[_CaptureStep]:
        """For a struct that the call fills in."""
        for at, size in answers.padding(self._api, self._api.types[member.base]):
            yield _CaptureStep(_CaptureKind.CLEAR, member.offset + at, fixed_count=size)
        for array in (it for it in fields.values() if it.extent):
            size = size_of(self._api, array)
            step = _CaptureStep(pointer=array.offset, fixed_count=array.extent, size=size)
            if array.content == "string":
                yield replace(step, kind=_CaptureKind.TRIM)
            elif (used := answers.USED_ELEMENTS.get(array.name)) in fields:
                yield replace(step, kind=_CaptureKind.CLEAR, count=self._field(used, fields))

    def _follow(
        self, member: Member, siblings: Mapping[str, Member], owner: Type | None
    ) -> _CaptureStep:
        step = _CaptureStep(
            _CaptureKind.COPY,
            member.offset,
            count=self._field(member.length, siblings),
            limit=self._field(member.written, siblings),
            fixed_count=member.length if isinstance(member.length, int) else 1,
        )
        match member.content:
            case "chain":
                structs = self._api.chain_of(owner)
                nested = self._chain(structs, member.direction)
                return replace(step, kind=_CaptureKind.CHAIN, size=len(structs), nested=nested)
            case "binary" if member.depth == 1:
                return replace(step, kind=_CaptureKind.DIGEST, size=self._is_code(member))
            case "binary":
                sizes = (
                    _FIELD.pack(siblings[member.sizes].offset, WORD, False)
                    if member.sizes
                    else _NO_FIELD
                )
                return replace(
                    step, kind=_CaptureKind.DIGESTS, limit=sizes, size=self._is_code(member)
                )
            case "values":
                key = _FIELD.pack(siblings.get(member.selector or "", member).offset, WORD, False)
                return replace(step, kind=_CaptureKind.VALUES, count=key)
            case "string" if member.depth == 1:
                bound = member.length if isinstance(member.length, int) else _UNBOUNDED
                return replace(step, kind=_CaptureKind.STRING, fixed_count=bound)
            case "bytes" | "info":
                return step
        element = replace(member.pointee, direction=member.direction)
        kind = _CaptureKind.LIST if member.content == "list" else _CaptureKind.COPY
        size = size_of(self._api, element)
        return replace(step, kind=kind, size=size, nested=self._element(element))

    def _is_code(self, binary: Member) -> bool:
        """Whether the trace keeps it: what a driver is given, except source text."""
        return self._api.name != "ur" and binary.direction == "in" and binary.base != "char"

    def _element(self, element: Member) -> int:
        key = element.type, element.content, element.direction == "in"
        if key not in self._element_steps:
            self._element_steps[key] = 0  # a struct that points to its own kind is cut off there
            self._element_steps[key] = self._place_steps(self._steps(element, {}, None))
        return self._element_steps[key]

    def _chain(self, structs: Mapping[int, str], direction: Direction) -> int:
        key = id(structs), direction == "in"
        if key not in self._chains:
            # Reserved first, because a chained struct may hold a struct with a chain.
            start = self._chains[key] = self._reserve(bytes(12 * len(structs)))
            for index, (stype, name) in enumerate(sorted(structs.items())):
                own = self._steps(Member("", name, direction), {}, None)
                link = [
                    it for it in own if not (it.kind == _CaptureKind.CHAIN and it.pointer == WORD)
                ]
                entry = stype, self._api.types[name].size, self._place_steps(link)
                struct.pack_into("<III", self._bytes, start + 12 * index, *entry)
        return self._chains[key]

    def _field(self, name: str | int | None, siblings: Mapping[str, Member]) -> bytes:
        if not isinstance(name, str):
            return _NO_FIELD
        sibling = siblings[name]
        return _FIELD.pack(sibling.offset, self._api.types[sibling.base].size, sibling.depth > 0)


def _polling(function: Function, members: Mapping[str, Member]) -> tuple[int, int, int]:
    """Whether it is a poll; the word that points to its answer, and the answer for "complete"."""
    row = function.semantics
    if row.action not in (Action.POLL, Action.POLL_TARGET):
        return _POLLS_WITH_TIMEOUT * (row.blocks_host and "timeout" in row.uses), _NO_WORD, 0
    if not row.question:
        return _POLLS, _NO_WORD, 0
    return _POLLS, members[row.uses["result"]].offset // WORD, row.question.complete


def _only_asks(function: Function) -> bool:
    """A poll, or a query that makes no object and waits for nothing."""
    row = function.semantics
    plain = row.has(Trait.QUERY) and not (row.blocks_host or "creates" in row.uses)
    return plain or row.action in (Action.POLL, Action.POLL_TARGET)


def _served(layout: Layout) -> tuple[int, int]:
    """For a function that serves others by name: the words of the name and of the answer."""
    for member in layout.members.values():
        if member.content == "entry" and member.selector:
            answer = _RETURNED_WORD if member.name == RETURNED else member.offset // WORD
            return layout.members[member.selector].offset // WORD, answer
    return _NO_WORD, _NO_WORD
