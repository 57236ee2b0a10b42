"""The functions that a pattern can name, and the shapes of their values, in all known releases."""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, cast

from callproof.api import ROLES, every_api
from callproof.api.codec import answer_base
from callproof.api.model import RETURNED, Api, Function, Member, Type
from callproof.api.semantics import Part
from callproof.objects.kernels import kernel_parameter

ALIASES = ("list", "signals", "waits")

DURATION = Member("duration", "uint64_t")
"""What `duration` matches, as an argument of every function: nanoseconds."""

KERNEL_NAME = Member("kernel name", "char*", content="string")
"""What a pattern's `kernel` matches: it is an argument of every function that has a kernel."""

CALLER = Member("caller names", "char**", content="string", length=0)
"""What `caller` matches, as an argument of every function: a list of text."""

_COMMAND_LIST = "ze_command_list_handle_t"

Scalars = Literal["int", "float", "bool", "text", "enum", "handle", "address", "thread"]
ShapeKind = Scalars | Literal["bytes", "digest", "struct", "list", "flags", "any"]


@dataclass(frozen=True)
class Shape:
    """What a value looks like once decoded. `api` is an index into `every_api()`."""

    kind: ShapeKind
    api: int = 0
    type_name: str = ""
    nullable: bool = False
    elements: frozenset["Shape"] = frozenset()

    @property
    def type(self) -> Type:
        return every_api()[self.api].types[self.type_name]

    @property
    def integers(self) -> range:
        """The values of a whole number, a boolean, or a pointer that is not null."""
        if self.kind == "bool":
            return range(2)
        if self.kind != "int" or not self.type_name:
            return range(self.kind in ("handle", "address"), 2**64)
        size = 2 ** (8 * self.type.size)
        return range(-size // 2, size // 2) if self.type.signed else range(size)


Shapes = frozenset[Shape]
ANY = frozenset({Shape("any", nullable=True)})
NUMBER = frozenset({Shape("int")})
THREAD = frozenset({Shape("thread")})

DESCRIPTIONS = {
    "int": ("a whole number", "write it as 12 or 0xff, without a unit"),
    "thread": ("a thread", "write a $variable"),
    "float": ("a number", "write it as 0.5"),
    "bool": ("true or false", "write one of those"),
    "text": ("text", "write it, or {matches: REGEX}"),
    "enum": ("an enumerator", "name one, or write {any_of: [...]}"),
    "flags": ("a bit mask", "list its names, or write {has: NAME}"),
    "handle": ("a handle", "write a $variable, null or {not: null}"),
    "address": ("an address", "write a $variable, null or {not: null}"),
    "bytes": ("raw bytes", "write a number or a list of bytes"),
    "digest": ("a binary", "write {size: N}"),
    "struct": ("a struct", "write {FIELD: VALUE}"),
    "list": ("a list", "write [VALUE] or {has: VALUE}"),
}
"""For each kind, what a message calls it, and how to write one."""


def is_named(function: Function, calls: Iterable[str]) -> bool:
    return any(
        re.fullmatch(ROLES.get(call[1:], ""), function.name)
        if call.startswith("+")
        else fnmatch.fnmatchcase(function.name, call)
        for call in calls
    )


def same_apis(calls: Iterable[str]) -> tuple[str, ...]:
    """Globs for all the functions of the APIs that these belong to."""
    apis = {every_api()[index].name for call in calls for index, _ in functions_named(call)}
    return tuple(f"{name}*" for name in sorted(apis))


def parameter(function: Function, name: str) -> Member | None:
    """The parameter of that name or alias. Of `desc|altdesc`, whichever the function has."""
    if "|" in name:
        return next(filter(None, (parameter(function, it) for it in name.split("|"))), None)
    members = {member.name: member for member in (*function.params, function.returns)}
    if name in ("signals", "waits") and (param := function.uses.get(cast(Part, name))):
        return members.get(param)
    if name == DURATION.name:
        return DURATION
    if name == KERNEL_NAME.name:
        return KERNEL_NAME if kernel_parameter(function) else None
    if name == CALLER.name:
        return CALLER
    if name == "list":
        lists = (m for m in function.params if m.base == _COMMAND_LIST and m.length is None)
        return members.get(name) or next(lists, None)
    return members.get(name)


@cache
def function_names() -> frozenset[str]:
    return frozenset(name for api in every_api() for name in api.functions)


@cache
def enumerators() -> Mapping[str, Type]:
    """Each one's type, as the newest release that has it declares it."""
    types = (type_ for api in every_api() for type_ in api.types.values())
    return {name: type_ for type_ in types for name in type_.values}


@lru_cache(maxsize=1024)
def functions_named(call: str) -> tuple[tuple[int, Function], ...]:
    """Each release's version of each function that a name, glob or role covers."""
    if call.startswith("+"):
        names = list(filter(re.compile(ROLES.get(call[1:], "")).fullmatch, function_names()))
    else:
        names = [call] if call.isidentifier() else fnmatch.filter(function_names(), call)
    return tuple(
        (index, api.functions[name])
        for name in sorted(names)
        for index, api in enumerate(every_api())
        if name in api.functions
    )


@lru_cache(maxsize=1024)
def functions_having(call: str, names: tuple[str, ...]) -> tuple[tuple[int, Function], ...]:
    """Those of `functions_named` that have all these parameters."""
    return tuple(it for it in functions_named(call) if all(parameter(it[1], n) for n in names))


def parameter_names(api: Api, function: Function) -> list[str]:
    names = [member.name for member in function.params]
    names += [alias for alias in ALIASES if parameter(function, alias)]
    return names if function.returns.type in (api.status, "void") else [*names, RETURNED]


@lru_cache(maxsize=1024)
def parameters_of(call: str) -> Mapping[str, frozenset[tuple[int, str]]]:
    """For each parameter name, the (release, function) pairs that have it."""
    owners: dict[str, set[tuple[int, str]]] = {}
    for index, function in functions_named(call):
        for name in parameter_names(every_api()[index], function):
            owners.setdefault(name, set()).add((index, function.name))
    return {name: frozenset(pairs) for name, pairs in owners.items()}


@lru_cache(maxsize=1024)
def argument_shapes(calls: tuple[str, ...], name: str) -> Shapes:
    """Of that parameter, in all the functions that have it."""
    return frozenset(
        _member_shape(index, member, None)
        for call in calls
        for index, function in functions_named(call)
        if (member := parameter(function, name))
    )


def member_shapes(index: int, member: Member) -> Shapes:
    return frozenset({_member_shape(index, member, None)})


def other_name(function: Function, shapes: Shapes) -> str | None:
    """What the function calls its parameter that is one of these structs."""
    structs = {shape.type_name for shape in shapes if shape.kind == "struct"}
    return next((member.name for member in function.params if member.base in structs), None)


def status_shapes(index: int) -> Shapes:
    return frozenset({Shape("enum", index, every_api()[index].status)})


def result_shapes(calls: Iterable[str]) -> Shapes:
    apis = {index for call in calls for index, _ in functions_named(call)}
    return frozenset().union(*map(status_shapes, apis))


def element_shapes(shapes: Shapes) -> Shapes:
    elements = (ANY if shape.kind == "any" else shape.elements for shape in shapes)
    return frozenset().union(*elements) or ANY


@lru_cache(maxsize=1024)
def field_shapes(shapes: Shapes) -> Mapping[str, Shapes]:
    fields: dict[str, set[Shape]] = {}
    for shape in shapes:
        if shape.kind == "digest":
            for name in ("size", "digest"):
                fields.setdefault(name, set()).update(NUMBER)
        for member in shape.type.fields if shape.kind == "struct" else ():
            fields.setdefault(member.name, set()).add(_member_shape(shape.api, member, shape.type))
    return {name: frozenset(found) for name, found in fields.items()}


@cache
def answer_structs() -> Shapes:
    """The structs that a query may answer with."""
    return frozenset(
        shape
        for index, api in enumerate(every_api())
        for selector in api.types.values()
        for answer in selector.answers.values()
        if (name := answer_base(answer)) in api.types
        and (shape := _type_shape(index, name, 0)).kind == "struct"
    )


def _member_shape(index: int, member: Member, owner: Type | None) -> Shape:
    def listed(*elements: Shape) -> Shape:
        return Shape("list", nullable=True, elements=frozenset(elements))

    text, digest = Shape("text", nullable=True), Shape("digest", nullable=True)
    match member.content:
        case "address" | "entry":
            return Shape("address", nullable=True)
        case "string":
            return listed(text) if member.depth > 1 and member.length is not None else text
        case "bytes":
            return Shape("bytes", nullable=True, elements=NUMBER)
        case "values":
            return listed(Shape("bytes", nullable=True, elements=NUMBER))
        case "binary":
            return listed(digest) if member.sizes else digest
        case "chain":
            structs = every_api()[index].chain_of(owner).values()
            return listed(*(Shape("struct", index, name) for name in structs))
        case "list":
            return listed(*ANY)
        case "info" | "unsized":
            return next(iter(ANY))
    if member.extent:
        return listed(_type_shape(index, member.base, member.depth))
    if member.length is not None:
        return listed(_type_shape(index, member.base, member.depth - 1))
    return _type_shape(index, member.base, member.depth)


def _type_shape(index: int, name: str, depth: int) -> Shape:
    match kind := every_api()[index].types[name].kind:
        case "void" | "callback":
            return Shape("address", nullable=True)
        case "handle":
            return Shape("handle", index, name, nullable=True)
        case "struct" | "union":
            return Shape("struct", index, name, depth > 0)
        case "flags":
            return Shape("flags", index, name, depth > 0, frozenset({Shape("enum", index, name)}))
        case "char":
            return Shape("int", index, name, depth > 0)
    return Shape(kind, index, name, depth > 0)
