"""Sorts calls into equivalence classes, in which one argument matches a value in all or in none.

It follows the argument's type as the decoder does, but for all calls at once and only where the
value looks: `desc: {signal: 4}` splits calls by that field, and by whether `desc` was recorded.
Splitting too finely costs only time, so this need not know what the operators mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import Api, Member, Type
from callproof.pattern.matching.comparing import turning_points
from callproof.pattern.syntax import (
    AllOf,
    AnyOf,
    Each,
    Expected,
    Field,
    Has,
    Items,
    Not,
    Null,
    Variable,
)
from callproof.trace import WORD, Bools, Ints, Records, Words, is_followed, size_of

_MAX_ELEMENTS = 64
"""Of an array, a chain, or the words of a text. Longer ones are quicker call by call."""
_MAX_NUMBER = 1 << 30
_SMALL = 256
_LINK_SIZE = 2 * WORD

_Operands = Sequence[Expected]
"""All that one stored value is compared with."""


class TooVaried(Exception):
    """The calls must be decoded one by one."""


@dataclass
class Leaf:
    """The numbers that a variable meets, in the calls that are `reached`."""

    member: Member
    values: Words
    reached: Bools


class Classes:
    def __init__(self, api: Api, calls: int) -> None:
        self._api = api
        self._limit = 1
        self.numbers = np.zeros(calls, np.int64)
        """For each call, its class."""
        self.leaves: dict[str, Leaf] = {}

    def split(self, places: Ints | slice, keys: NDArray[Any]) -> None:
        """Parts the calls whose keys differ. `places` must consist of whole classes."""
        if not len(keys) or (low := keys.min()) == (high := keys.max()):
            return
        if low < 0 or high >= _SMALL:
            keys = np.unique(keys, return_inverse=True)[1]
        if self._limit > _MAX_NUMBER:
            self.numbers = np.unique(self.numbers, return_inverse=True)[1]
            self._limit = len(self.numbers)
        self.numbers[places] += keys.astype(np.int64) * self._limit
        self._limit *= int(keys.max()) + 1

    def member(
        self, records: Records, member: Member, siblings: Sequence[Member], wanted: _Operands
    ) -> None:
        """Splits by all that matching `wanted` may see of this member."""
        if not len(records):
            return
        type_, wanted = self._api.types[member.base], list(_operands(wanted))
        if member.extent:
            self._array_in_place(records.shifted(member.offset), member, wanted)
        elif member.depth:
            self._pointer(records, member, siblings, wanted)
        elif type_.kind == "union":
            self._union(records, member, type_, siblings, wanted)
        elif type_.fields:
            self._struct(records.shifted(member.offset), type_, wanted)
        elif type_.kind in ("void", "struct"):
            self._bytes(records.shifted(member.offset), np.full(len(records), type_.size))
        else:
            ordered = type_.kind in ("handle", "callback", "int") and not type_.signed
            self._scalar(records, member, wanted, ordered)

    def _where(self, records: Records, mask: Bools) -> Records:
        self.split(records.places, mask)
        return records.where(mask)

    def _scalar(self, records: Records, member: Member, wanted: _Operands, ordered: bool) -> None:
        values = records.number(member.offset, size_of(self._api, member))
        self.split(records.places, _ranks(values, wanted) if ordered else values)
        for name in (it.name for it in wanted if isinstance(it, Variable)):
            nowhere = np.zeros(len(self.numbers), bool)
            leaf = self.leaves.setdefault(name, Leaf(member, nowhere.astype(np.uint64), nowhere))
            if leaf.member == member:  # the structs of a chain may have like names for unlike types
                leaf.values[records.places], leaf.reached[records.places] = values, True

    def _struct(self, records: Records, type_: Type, wanted: _Operands) -> None:
        for field in type_.fields:
            if inner := _of_field(wanted, field.name):
                self.member(records, field, type_.fields, inner)

    def _union(
        self,
        records: Records,
        member: Member,
        type_: Type,
        siblings: Sequence[Member],
        wanted: _Operands,
    ) -> None:
        selector = next((it for it in siblings if it.name == member.selector), None)
        if selector is None or selector.depth:
            raise TooVaried
        cases = records.number(selector.offset, size_of(self._api, selector))
        self.split(records.places, cases)
        unknown = np.ones(len(records), bool)
        for field in type_.fields:
            unknown &= ~(chosen := np.isin(cases, np.array(field.cases, np.uint64)))
            if inner := _of_field(wanted, field.name):
                placed = replace(field, offset=member.offset + field.offset)
                self.member(records.where(chosen), placed, siblings, inner)
        rest = records.where(unknown).shifted(member.offset)
        self._bytes(rest, np.full(len(rest), type_.size))

    def _array_in_place(self, records: Records, member: Member, wanted: _Operands) -> None:
        element = replace(member, offset=0, extent=0)
        sizes = np.full(len(records), size_of(self._api, element) * member.extent)
        if not member.depth and member.content in ("string", "bytes"):
            self._bytes(records, sizes)
        else:
            self._elements(records, sizes, element, wanted)

    def _pointer(
        self, records: Records, member: Member, siblings: Sequence[Member], wanted: _Operands
    ) -> None:
        content = member.content
        if not is_followed(member) or (content == "entry" and member.depth == 1):
            self._scalar(records, member, wanted, ordered=True)
            return
        if content == "chain":
            self._chain(records, records.number(member.offset, WORD), siblings, wanted)
            return
        records = self._where(records, records.number(member.offset, WORD) != 0)
        if not len(records):
            return
        if content in ("binary", "list", "values") or member.selector:
            raise TooVaried
        self._lengths(records, member, siblings)
        target, sizes = records.follow(records.number(member.offset, WORD))
        self.split(records.places, sizes)
        if content in ("bytes", "info") or (content == "string" and member.depth == 1):
            if not all(isinstance(it, Null | Variable) for it in wanted):
                self._bytes(target, sizes)
        elif member.length is None:
            whole = target.where(sizes >= size_of(self._api, member.pointee))
            self.member(whole, member.pointee, (), wanted)
        else:
            self._elements(target, sizes, member.pointee, wanted)

    def _lengths(self, records: Records, member: Member, siblings: Sequence[Member]) -> None:
        for sibling in (it for it in siblings if it.name in (member.length, member.written)):
            own = records.number(sibling.offset, size_of(self._api, sibling))
            if not sibling.depth:
                self.split(records.places, own)
                continue
            size = self._api.types[sibling.base].size
            for at_entry in (True, False):
                target, sizes = records.follow(own, at_entry)
                target = self._where(target, sizes >= size)
                self.split(target.places, target.number(0, size))

    def _bytes(self, records: Records, sizes: Ints) -> None:
        for offset in _positions(int(sizes.max(initial=0)), WORD):
            long_enough = records.where(sizes > offset)
            self.split(long_enough.places, long_enough.number(offset, WORD))

    def _elements(self, records: Records, sizes: Ints, element: Member, wanted: _Operands) -> None:
        size, longest = size_of(self._api, element) or 1, int(sizes.max(initial=0))
        if not _of_element(wanted, None):
            listed = [len(it.items) for it in wanted if isinstance(it, Items)]
            longest = min(longest, max(listed, default=0) * size)
        for position, offset in enumerate(_positions(longest, size)):
            long_enough = records.where(sizes >= offset + size).shifted(offset)
            self.member(long_enough, element, (), _of_element(wanted, position))

    def _chain(
        self, records: Records, addresses: Words, siblings: Sequence[Member], wanted: _Operands
    ) -> None:
        structs = self._api.chain_of(Type("", "struct", 0, fields=tuple(siblings)))
        for position in range(_MAX_ELEMENTS):
            if not len(records := self._where(records, addresses != 0)):
                return
            links, sizes = records.follow(addresses[addresses != 0])
            self.split(links.places, sizes)
            records, sizes = links.where(sizes >= _LINK_SIZE), sizes[sizes >= _LINK_SIZE]
            self.split(records.places, stypes := records.number(0, 4))
            inner = list(_operands(_of_element(wanted, position)))
            for stype in structs.keys() & set(stypes.tolist()):
                type_ = self._api.types[structs[stype]]
                self._struct(records.where((stypes == stype) & (sizes >= type_.size)), type_, inner)
            addresses = records.number(WORD, WORD)
        raise TooVaried


def certain_variables(value: Expected) -> Iterator[str]:
    """Those that every match takes from one fixed place, unlike `{has: $e}`."""
    match value:
        case Variable(name):
            yield name
        case Field(_, inner):
            yield from certain_variables(inner)
        case AllOf(parts) | Items(parts, True):
            for part in parts:
                yield from certain_variables(part)


def _operands(wanted: _Operands) -> Iterator[Expected]:
    """Without the operators that only combine what their parts say of the same value."""
    for value in wanted:
        match value:
            case AllOf(parts) | AnyOf(parts):
                yield from _operands(parts)
            case Not(inner):
                yield from _operands([inner])
            case _:
                yield value


def _of_field(wanted: _Operands, name: str) -> _Operands:
    return [it.value for it in wanted if isinstance(it, Field) and it.name == name]


def _of_element(wanted: _Operands, position: int | None) -> _Operands:
    """With None, only what any element may be compared with."""
    found: list[Expected] = []
    for value in wanted:
        match value:
            case Has(element) | Each(element):
                found.append(element)
            case Items(items, False):
                found += items
            case Items(items, True) if position is not None:
                found += items[position : position + 1]
    return found


def _positions(size: int, step: int) -> range:
    if len(offsets := range(0, size, step)) > _MAX_ELEMENTS:
        raise TooVaried
    return offsets


def _ranks(values: Words, wanted: _Operands) -> NDArray[Any]:
    """Equal for the numbers that lie between the same two of those that `wanted` names."""
    points = {1, *(it for it in turning_points(AllOf(tuple(wanted)), {}) if 0 <= it < 2**64)}
    return np.array(sorted(points), np.uint64).searchsorted(values, "right")
