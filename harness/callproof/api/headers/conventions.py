"""What pointers mean, from the annotations that UR's and Level Zero's headers share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from callproof.api.codec import answer_base
from callproof.api.headers.declarations import Declarations
from callproof.api.model import Content, Direction, Function, Member, Type

Corrections = Mapping[str, Mapping[str, Any]]
"""From a pattern for `owner.member` to the attributes that the annotations omit or get wrong."""

ADDRESS = {"content": "address", "direction": "in", "length": None, "written": None}
OUT = {"direction": "out"}

_RANGE = re.compile(r"\[range\(0, *[*`]*(\w+)`?\)\]")
_TYPENAME = re.compile(r"\[typename\((\w+), *(\w+)\)\]")
_TAGGED = re.compile(r"\[tagged_by\((\w+)\)\]")


def sized(content: Content, length: str | int, **more: Any) -> dict[str, Any]:
    return {"content": content, "length": length, **more}


def filled(content: Content, length: str) -> dict[str, Any]:
    """An output whose capacity is behind the pointer `length`, where its used size is put too."""
    return sized(content, length, written=length, direction="out")


def describe(header: Declarations, corrections: Corrections) -> None:
    """Gives every member of `header` its direction, content and length."""
    _merge_flags(header)
    for name, type_ in header.types.items():
        if type_.name.endswith("_bool_t"):
            header.types[name] = replace(type_, kind="bool")

    def by_comment(owner: str, member: Member, siblings: Sequence[Member]) -> Member:
        comment = header.comments.get((owner, member.name), "")
        if owner in header.functions and member.depth:
            member = replace(member, direction=_direction(member, comment, header.types))
        member = _with_content(member, comment, {it.name: it for it in siblings})
        return replace(member, optional=member.direction != "in" and "[optional]" in comment)

    rewrite(header, by_comment)
    correct(header, corrections)
    rewrite(header, _count_direction)


def rewrite(
    header: Declarations, change: Callable[[str, Member, Sequence[Member]], Member]
) -> None:
    """Replaces every parameter and field with `change(owner, member, siblings)`."""
    for name, function in header.functions.items():
        params = tuple(change(name, it, function.params) for it in function.params)
        header.functions[name] = replace(function, params=params)
    for name, type_ in header.types.items():
        fields = tuple(change(name, it, type_.fields) for it in type_.fields)
        header.types[name] = replace(type_, fields=fields)


def correct(header: Declarations, corrections: Corrections) -> None:
    """Applies each correction wherever the siblings that it names exist."""
    compiled = [(re.compile(pattern), changes) for pattern, changes in corrections.items()]

    def corrected(owner: str, member: Member, siblings: Sequence[Member]) -> Member:
        for pattern, changes in compiled:
            if pattern.fullmatch(f"{owner}.{member.name}"):
                named = {changes.get(key) for key in ("length", "written", "sizes", "selector")}
                missing = {it for it in named if isinstance(it, str)} - {s.name for s in siblings}
                if not missing or (owner in header.types and header.types[owner].kind == "union"):
                    member = replace(member, **changes)
        return member

    rewrite(header, corrected)


def pick_union_fields(header: Declarations, cases: Mapping[str, str]) -> None:
    """`cases` maps `union.field` to a pattern for the enumerators that select it."""
    values = {name: it for type_ in header.types.values() for name, it in type_.values.items()}

    def with_cases(owner: str, member: Member, siblings: Sequence[Member]) -> Member:
        if pattern := cases.get(f"{owner}.{member.name}"):
            picked = tuple(it for name, it in values.items() if re.fullmatch(pattern, name))
            return replace(member, cases=picked)
        return member

    rewrite(header, with_cases)


def announced_structs(header: Declarations, enum: str) -> dict[int, str]:
    """The struct that the comment of each `stype` value names."""
    structs = {}
    for name, value in header.types[enum].values.items():
        if named := re.match(r"::(\w+)", header.comments.get((enum, name), "")):
            struct = header.types.get(header.aliases.get(named[1], named[1]))
            # Some that are named, such as zes_uuid_t, have no room for a stype.
            if struct and [it.name for it in struct.fields[:2]] == ["stype", "pNext"]:
                structs[value] = struct.name
    return structs


def needed_types(
    header: Declarations, functions: Iterable[Function], wanted: Callable[[Type], object]
) -> dict[str, Type]:
    """The `wanted` types, and all that they or the functions mention."""
    pending = [it.name for it in header.types.values() if wanted(it)]
    pending += (member.base for it in functions for member in (*it.params, it.returns))
    needed = set()
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += (field.base for field in header.types[name].fields)
            pending += map(answer_base, header.types[name].answers.values())
            if callback := header.callbacks.get(name):
                pending += (member.base for member in (*callback.params, callback.returns))
    return {name: header.types[name] for name in sorted(needed)}


def _merge_flags(header: Declarations) -> None:
    """The integer `x_flags_t` and the enum `x_flag_t` of its bits become one type."""
    merged = {}
    for name in [it for it in header.types if it.endswith("_flags_t")]:
        bits = name.removesuffix("s_t") + "_t"
        if header.types[name].kind == "int" and bits in header.types:
            values = header.types.pop(bits).values
            header.types[name] = replace(header.types[name], kind="flags", values=values)
            merged[bits] = name

    def retyped(owner: str, member: Member, siblings: Sequence[Member]) -> Member:
        return replace(member, type=merged.get(member.base, member.base) + "*" * member.depth)

    rewrite(header, retyped)


def _direction(member: Member, comment: str, types: Mapping[str, Type]) -> Direction:
    # What the headers call in,out is nearly always a buffer or a struct with just its stype set.
    if re.search(r"\[(in, ?)?out\]", comment):
        return "out"
    if "[in]" in comment or member.const:
        return "in"
    return "in" if types[member.base].kind == "struct" and member.depth == 1 else "out"


def _with_content(member: Member, comment: str, siblings: Mapping[str, Member]) -> Member:
    if tagged := _TAGGED.search(comment):
        return replace(member, selector=tagged[1])
    if not member.depth:
        is_text = member.extent and member.type == "char"
        return replace(member, content="string") if is_text else member
    if member.name == "pNext":
        return replace(member, content="chain", direction="in")
    if info := _TYPENAME.search(comment):
        written = "pPropSizeRet" if "pPropSizeRet" in siblings else None
        return replace(member, content="info", selector=info[1], length=info[2], written=written)
    if member.type in ("void*", "uint8_t*"):
        return replace(member, **ADDRESS)  # type: ignore[arg-type]
    if (counted := _RANGE.search(comment)) and (count := siblings.get(counted[1])):
        written = count.name if count.depth and member.direction == "out" else None
        member = replace(member, length=count.name, written=written)
    return replace(member, content="string") if member.base == "char" else member


def _count_direction(owner: str, member: Member, siblings: Sequence[Member]) -> Member:
    if member.depth and any(it.length == it.written == member.name for it in siblings):
        return replace(member, direction="inout", optional=False)
    return member
