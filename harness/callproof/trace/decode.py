"""Turns the bytes of one call into values, by the types of the model."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from callproof.api.model import Api, Member, Type
from callproof.trace.layout import DIGESTED, WORD, is_followed, size_of
from callproof.trace.values import (
    UNRECORDED,
    Address,
    Digest,
    Enumerator,
    Flags,
    Handle,
    TypedBytes,
    Value,
    ValueKind,
)

_SNAPSHOT = struct.Struct("<QQ")
_LINK = struct.Struct("<I4xQ")
_VALUE_TYPE = struct.Struct("<II")
_VALUE_KINDS = tuple(ValueKind)
_FLAGS_KEPT = 256
_MAX_NESTING = 12


class CapturedMemory:
    """The snapshots of one event."""

    __slots__ = ("before", "copies", "digests", "nesting")

    def __init__(self, event: bytes, at: int, before: "CapturedMemory | None" = None) -> None:
        self.before = before or self
        self.copies: dict[int, bytes] = {}
        self.digests: dict[tuple[int, int | None], Digest] = {}
        self.nesting = 0
        while at + _SNAPSHOT.size <= len(event):
            address, size = _SNAPSHOT.unpack_from(event, at)
            at += _SNAPSHOT.size
            data = event[at : at + (size & ~DIGESTED)]
            at += len(data) + -len(data) % WORD
            if size & DIGESTED and len(data) == _SNAPSHOT.size:
                digest = Digest(*_SNAPSHOT.unpack(data))
                self.digests[address, digest.size] = self.digests[address, None] = digest
            elif len(data) >= len(self.copies.get(address, b"")):
                self.copies[address] = data

    def read(self, address: int, size: int) -> bytes | None:
        data = self.copies.get(address, b"")
        return data[:size] if len(data) >= size else None

    def integer(self, address: int, size: int) -> int | None:
        data = self.read(address, size)
        return None if data is None else int.from_bytes(data, "little")


ReadValue = Callable[[bytes, int, CapturedMemory], Value]
"""Reads a value from a record that starts at an offset in some bytes."""
_Number = Callable[[bytes, int, CapturedMemory], int | None]
_Follower = Callable[[int, bytes, int, CapturedMemory], Value]


@dataclass(frozen=True)
class Siblings:
    """The members that a member can name, and the struct that they form if they do."""

    siblings: Mapping[str, Member]
    owner: Type | None = None


_ALONE = Siblings({})


class Decoder:
    """Compiles readers for the members of one API, once each."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._readers: dict[str, ReadValue] = {}
        self._enumerators: dict[str, dict[int, Enumerator]] = {}

    def enumerator(self, type_name: str, value: int) -> Enumerator:
        if (names := self._enumerators.get(type_name)) is None:
            values = self._api.types[type_name].values
            names = self._enumerators[type_name] = {}
            for name, number in values.items():
                names.setdefault(number, Enumerator(name, number))
        known = names.get(value) or names.get(value - (1 << 32)) or names.get(value + (1 << 32))
        return known or Enumerator(hex(value), value)

    def member(self, member: Member, scope: Siblings) -> ReadValue:
        offset = member.offset
        if member.extent:
            return self._array_in_place(member)
        if member.depth:
            return self._pointer(member, scope)
        type_ = self._api.types[member.base]
        if type_.kind == "union":
            return self._union(member, type_, scope)
        read = self._type(type_.name)
        return lambda data, at, memory: read(data, at + offset, memory)

    def _type(self, name: str) -> ReadValue:
        if name not in self._readers:
            # A struct may point to its own kind, so it must be findable while it is compiled.
            self._readers[name] = lambda data, at, memory: self._readers[name](data, at, memory)
            type_ = self._api.types[name]
            self._readers[name] = self._struct(type_) if type_.fields else self._scalar(type_)
        return self._readers[name]

    def _scalar(self, type_: Type) -> ReadValue:
        name, size = type_.name, type_.size
        if type_.kind in ("void", "struct", "union"):
            return lambda data, at, memory: data[at : at + size]
        code = {1: "B", 2: "H", 4: "I", 8: "Q"}[size]
        if type_.kind == "float":
            code = "f" if size == 4 else "d"
        unpack = struct.Struct("<" + (code.lower() if type_.signed else code)).unpack_from
        converters: dict[str, Callable[[Any], Value]] = {
            "bool": bool,
            "handle": lambda value: Handle(value, name) if value else None,
            "callback": lambda value: Address(value) if value else None,
            "enum": lambda value: self.enumerator(name, value),
            "flags": lru_cache(_FLAGS_KEPT)(partial(self._flags, type_)),
        }
        if convert := converters.get(type_.kind):
            return lambda data, at, memory: convert(unpack(data, at)[0])
        return lambda data, at, memory: unpack(data, at)[0]

    def _flags(self, type_: Type, value: int) -> Flags:
        bits = [1 << index for index in range(value.bit_length()) if value >> index & 1]
        if len(bits) > 1 and value in type_.values.values():
            bits = [value]  # such as CL_DEVICE_TYPE_ALL
        return Flags((self.enumerator(type_.name, bit) for bit in bits), value)

    def _struct(self, type_: Type, without_chain: bool = False) -> ReadValue:
        scope = Siblings({field.name: field for field in type_.fields}, type_)
        fields = [it for it in type_.fields if not (without_chain and it.content == "chain")]
        readers = [(field.name, self.member(field, scope)) for field in fields]
        return lambda data, at, memory: {name: read(data, at, memory) for name, read in readers}

    def _union(self, member: Member, type_: Type, scope: Siblings) -> ReadValue:
        select = self._number(member.selector, scope)
        cases = {
            case: (it.name, self.member(replace(it, offset=member.offset + it.offset), scope))
            for it in type_.fields
            for case in it.cases
        }

        def read(data: bytes, at: int, memory: CapturedMemory) -> Value:
            if (case := select(data, at, memory)) not in cases:
                return data[at + member.offset : at + member.offset + type_.size]
            name, read_field = cases[case]
            return {name: read_field(data, at, memory)}

        return read

    def _array_in_place(self, member: Member) -> ReadValue:
        element = replace(member, offset=0, extent=0)
        size = size_of(self._api, element) * member.extent
        plain = not member.depth and member.content in ("string", "bytes")
        convert = self._elements(element)

        def read(data: bytes, at: int, memory: CapturedMemory) -> Value:
            raw = data[at + member.offset : at + member.offset + size]
            if plain:
                return _text(raw) if member.content == "string" else raw
            return convert(raw, memory)

        return read

    def _elements(self, element: Member) -> Callable[[bytes, CapturedMemory], Value]:
        size, read = size_of(self._api, element) or 1, self.member(element, _ALONE)

        def convert(raw: bytes, memory: CapturedMemory) -> Value:
            if memory.nesting >= _MAX_NESTING:
                return UNRECORDED
            memory.nesting += 1
            values = [read(raw, at, memory) for at in range(0, len(raw) - size + 1, size)]
            memory.nesting -= 1
            return values

        return convert

    def _number(self, name: str | int | None, scope: Siblings) -> _Number:
        """Reads a constant, or a sibling that is or points to an integer."""
        if not isinstance(name, str) or name not in scope.siblings:
            constant = name if isinstance(name, int) else None
            return lambda data, at, memory: constant
        sibling = scope.siblings[name]
        offset, size = sibling.offset, self._api.types[sibling.base].size
        if sibling.depth:
            return lambda data, at, memory: memory.integer(_word(data, at + offset), size)
        return lambda data, at, memory: int.from_bytes(
            data[at + offset : at + offset + size], "little"
        )

    def _count(self, member: Member, scope: Siblings) -> _Number:
        capacity, written = self._number(member.length, scope), self._number(member.written, scope)
        size = 1 if member.content == "info" else size_of(self._api, member.pointee)
        in_part = member.written and member.content in ("info", "data")

        def count(data: bytes, at: int, memory: CapturedMemory) -> int | None:
            # The tracer has kept only what the call wrote, even if the call did not tell how much.
            kept = memory.copies.get(_word(data, at + member.offset)) if in_part else None
            bounds = (
                None if kept is None else len(kept) // (size or 1),
                capacity(data, at, memory.before),
                capacity(data, at, memory),
                written(data, at, memory),
            )
            return min((bound for bound in bounds if bound is not None), default=None)

        return capacity if member.direction == "in" else count

    def _pointer(self, member: Member, scope: Siblings) -> ReadValue:
        offset, follow = member.offset, self._follower(member, scope)

        def read(data: bytes, at: int, memory: CapturedMemory) -> Value:
            address = _word(data, at + offset)
            return follow(address, data, at, memory) if address else None

        return read

    def _follower(self, member: Member, scope: Siblings) -> _Follower:
        if member.content == "unsized":
            return lambda address, data, at, memory: UNRECORDED
        if not is_followed(member) or (member.content == "entry" and member.depth == 1):
            return lambda address, data, at, memory: Address(address)
        if member.content == "values":
            return lambda address, data, at, memory: _values(memory.copies.get(address))
        if member.content == "chain":
            return self._chain(scope)
        if member.content == "binary":
            return self._binary(member, scope)
        if member.content == "string" and member.depth == 1:
            return self._string(member, scope)
        if member.content in ("bytes", "info"):
            return self._bytes(member, scope)
        return self._list(member) if member.content == "list" else self._data(member, scope)

    def _data(self, member: Member, scope: Siblings) -> _Follower:
        element = member.pointee
        size, convert = size_of(self._api, element), self._elements(element)
        count_of, single = self._count(member, scope), member.length is None

        def follow(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            count = 1 if single else count_of(data, at, memory)
            if count is None or (raw := memory.read(address, count * size)) is None:
                return UNRECORDED
            values = convert(raw, memory)
            return values[0] if single and values and values is not UNRECORDED else values

        return follow

    def _list(self, member: Member) -> _Follower:
        convert, size = self._elements(member.pointee), size_of(self._api, member.pointee)

        def follow(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            raw = memory.copies.get(address)
            return UNRECORDED if raw is None else convert(raw[:-size], memory)

        return follow

    def _string(self, member: Member, scope: Siblings) -> _Follower:
        count_of = self._count(member, scope)

        def follow(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            raw = memory.copies.get(address)
            return UNRECORDED if raw is None else _text(raw[: count_of(data, at, memory)])

        return follow

    def _bytes(self, member: Member, scope: Siblings) -> _Follower:
        count_of, select = self._count(member, scope), self._number(member.selector, scope)
        selector = scope.siblings.get(member.selector or "")
        answers = self._api.types[selector.base].answers if selector else {}

        def follow(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            count = count_of(data, at, memory)
            if count is None or (raw := memory.read(address, count)) is None:
                return UNRECORDED
            if (query := select(data, at, memory)) is None or query not in answers:
                return raw
            return self._answer(answers[query], raw, memory)

        return follow

    def _answer(self, spelled: str, raw: bytes, memory: CapturedMemory) -> Value:
        if spelled == "char[]":
            return _text(raw)
        element = Member("", spelled.removesuffix("[]"), content="address")
        values = self._elements(element)(raw, memory)
        if spelled.endswith("[]") or values is UNRECORDED:
            return values
        return values[0] if values else raw

    def _binary(self, member: Member, scope: Siblings) -> _Follower:
        count_of = self._count(member, scope)

        def one(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            return memory.digests.get((address, count_of(data, at, memory)), UNRECORDED)

        def several(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            count = count_of(data, at, memory)
            if count is None or (raw := memory.read(address, count * WORD)) is None:
                return UNRECORDED
            binaries = struct.unpack(f"<{count}Q", raw)
            return [memory.digests.get((it, None), UNRECORDED) if it else None for it in binaries]

        return one if member.depth == 1 else several

    def _chain(self, scope: Siblings) -> _Follower:
        structs = self._api.chain_of(scope.owner)

        def follow(address: int, data: bytes, at: int, memory: CapturedMemory) -> Value:
            links: dict[int, Value] = {}
            while address and address not in links:
                if (head := memory.read(address, _LINK.size)) is None:
                    return UNRECORDED
                stype, following = _LINK.unpack(head)
                links[address] = self._link(structs.get(stype), stype, address, memory)
                address = following
            return list(links.values())

        return follow

    def _link(self, name: str | None, stype: int, address: int, memory: CapturedMemory) -> Value:
        raw = name and memory.read(address, self._api.types[name].size)
        if not name or not raw:
            return {"stype": Enumerator(hex(stype), stype)}
        if (key := f"chained {name}") not in self._readers:
            self._readers[key] = self._struct(self._api.types[name], without_chain=True)
        return self._readers[key](raw, 0, memory)


def _values(raw: bytes | None) -> Value:
    values, at = [], 0
    while raw and at + _VALUE_TYPE.size <= len(raw):
        size, kind = _VALUE_TYPE.unpack_from(raw, at)
        if kind >= len(_VALUE_KINDS):
            break
        at += _VALUE_TYPE.size
        values.append(TypedBytes(raw[at : at + size], _VALUE_KINDS[kind]))
        at += size + -size % WORD
    return values if raw is not None and at == len(raw) else UNRECORDED


def _word(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + WORD], "little")


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode(errors="backslashreplace")
