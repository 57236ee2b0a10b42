"""The model as JSON. Traces embed it, so keys may be added but never changed.

A member is `[type, name]`, with a third item for whatever differs from `Member`'s defaults.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args

from callproof.api.model import (
    API_NAMES,
    RETURNED,
    Api,
    Content,
    Direction,
    Function,
    Member,
    Type,
    TypeKind,
)

Json = dict[str, Any]

# The optional keys of each record, and the JSON types that they may have.
_MEMBER_KEYS: dict[str, tuple[type, ...]] = {
    "direction": (str,),
    "content": (str,),
    "length": (str, int),
    "written": (str,),
    "sizes": (str,),
    "selector": (str,),
    "offset": (int,),
    "extent": (int,),
    "cases": (list,),
    "const": (bool,),
    "optional": (bool,),
}
_TYPE_KEYS: dict[str, tuple[type, ...]] = {"signed": (bool,), "object": (str,)}
_FUNCTION_KEYS: dict[str, tuple[type, ...]] = {
    "status_param": (str,),
    "id": (int,),
    "by_name": (bool,),
}
_PLAIN_MEMBER = Member("", "")
_DIRECTIONS, _CONTENTS, _KINDS = get_args(Direction), get_args(Content), get_args(TypeKind)
_SCALAR_SIZES = {"void": (0,), "float": (4, 8), "char": (1,), "handle": (8,), "callback": (8,)}


def encode(api: Api) -> Json:
    return {
        "name": api.name,
        "release": api.release,
        "status": api.status,
        "answers": sorted(api.answers),
        "functions": {name: _encode_function(each, api) for name, each in api.functions.items()},
        "types": {name: _encode_type(each) for name, each in api.types.items()},
        "chained": _text_keys(api.chained),
    }


def decode(document: Json) -> Api:
    """Raises ValueError unless `document` is a whole and consistent model."""
    try:
        status = typed(document["status"], str)
        api = assemble(
            document,
            {name: decode_function(name, it, status) for name, it in document["functions"].items()},
            {name: decode_type(name, it) for name, it in document["types"].items()},
        )
        _validate(api)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"malformed API model: {error!r}") from error
    return api


def subset(api: Api, function_names: Iterable[str]) -> Api:
    """Just these functions, and the types that they reach."""
    functions = {name: api.functions[name] for name in function_names}
    members = [member for it in functions.values() for member in (*it.params, it.returns)]
    reached = {api.status}
    chained: Mapping[int, str] = {}
    pending = list(_mentioned(api, members, None))
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            type_ = api.types[name]
            pending += _mentioned(api, type_.fields, type_)
            pending += map(answer_base, type_.answers.values())
    if reached.issuperset(api.chained.values()):
        chained = api.chained
    types = {name: api.types[name] for name in api.types if name in reached}
    return replace(api, functions=functions, types=types, chained=chained)


def answer_base(answer: str) -> str:
    """The key in `Api.types` of an entry in `Type.answers`."""
    return answer.rstrip("[]*")


def assemble(document: Json, functions: Mapping[str, Function], types: Mapping[str, Type]) -> Api:
    return Api(
        name=_one_of(document["name"], API_NAMES),
        release=typed(document["release"], str),
        status=document["status"],
        answers=frozenset(typed(code, int) for code in document["answers"]),
        functions=functions,
        types=types,
        chained=_number_keys(document["chained"]),
    )


def decode_function(name: str, record: Json, status: str) -> Function:
    return Function(
        name,
        tuple(map(_decode_member, record["params"])),
        _decode_member(record.get("returns", [status, RETURNED])),
        **_options(record, _FUNCTION_KEYS),
    )


def decode_type(name: str, record: Json) -> Type:
    return Type(
        name,
        _one_of(record["kind"], _KINDS),
        typed(record["size"], int),
        fields=tuple(map(_decode_member, record.get("fields", ()))),
        values={key: typed(value, int) for key, value in record.get("values", {}).items()},
        answers=_number_keys(record.get("answers", {})),
        **_options(record, _TYPE_KEYS),
    )


def _decode_member(record: list[Any]) -> Member:
    type_, name, *rest = typed(record, list)
    options = _options(rest[0], _MEMBER_KEYS) if rest else {}
    if "cases" in options:
        options["cases"] = tuple(typed(case, int) for case in options["cases"])
    member = Member(typed(name, str), typed(type_, str), **options)
    _one_of(member.direction, _DIRECTIONS)
    _one_of(member.content, _CONTENTS)
    return member


def _encode_function(function: Function, api: Api) -> Json:
    record: Json = {"params": [_encode_member(param) for param in function.params]}
    if function.returns != Member(RETURNED, api.status):
        record["returns"] = _encode_member(function.returns)
    if function.id is not None:
        record["id"] = function.id
    return record | _filled(status_param=function.status_param, by_name=function.by_name)


def _encode_type(type_: Type) -> Json:
    return {"kind": type_.kind, "size": type_.size} | _filled(
        signed=type_.signed,
        object=type_.object,
        fields=[_encode_member(field) for field in type_.fields],
        values=dict(type_.values),
        answers=_text_keys(type_.answers),
    )


def _encode_member(member: Member) -> list[Any]:
    options = {
        key: list(value) if key == "cases" else value
        for key in _MEMBER_KEYS
        if (value := getattr(member, key)) != getattr(_PLAIN_MEMBER, key)
    }
    return [member.type, member.name, *([options] if options else [])]


def _mentioned(api: Api, members: Iterable[Member], owner: Type | None) -> Iterator[str]:
    for member in members:
        yield member.base
        if member.content == "chain":
            yield from api.chain_of(owner).values()


def _validate(api: Api) -> None:
    """Holds a reader's assumptions: every name resolves, and every field is within its struct."""
    _require(api.types[api.status].kind == "enum", "the status type is no enum")
    for name in api.chained.values():
        _require(api.types[name].kind == "struct", f"{name} is chained but no struct")
    for function in api.functions.values():
        names = {param.name for param in function.params}
        _validate_members(api, (*function.params, function.returns), names)
        _require(function.status_param in (None, *names), f"{function.name} lacks its status")
    finite: set[str] = set()
    for type_ in api.types.values():
        _validate_type(api, type_, finite)


def _validate_type(api: Api, type_: Type, finite: set[str]) -> None:
    if type_.name in finite:
        return
    for answer in type_.answers.values():
        _require(answer_base(answer) in api.types, f"{answer} is not defined")
    if type_.kind in ("struct", "union"):
        _require(0 < type_.size < 1 << 24, f"{type_.name} has an impossible size")
    else:
        sizes = _SCALAR_SIZES.get(type_.kind, (1, 2, 4, 8))
        _require(type_.size in sizes and not type_.fields, f"{type_.name} is no {type_.kind}")
    siblings = None if type_.kind == "union" else {field.name for field in type_.fields}
    _validate_members(api, type_.fields, siblings)
    for field in type_.fields:
        if not field.depth:  # a struct that holds itself ends in RecursionError
            _validate_type(api, api.types[field.base], finite)
        size = (8 if field.depth else api.types[field.base].size) * (field.extent or 1)
        fits = field.offset >= 0 and 0 < size <= type_.size - field.offset
        _require(fits, f"{field.name} lies outside {type_.name}")
    finite.add(type_.name)


def _validate_members(api: Api, members: Iterable[Member], siblings: set[str] | None) -> None:
    for member in members:
        _require(member.base in api.types, f"{member.type} is not defined")
        for named in (member.length, member.written, member.sizes, member.selector):
            if isinstance(named, str):
                _require(siblings is None or named in siblings, f"{named} is not defined")
            else:
                _require(named is None or named >= 0, f"{member.name} has a negative length")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(f"malformed API model: {complaint}")


def typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise TypeError(f"{value!r:.40} is no {types[0].__name__}")
    return value


def _one_of(value: Any, allowed: tuple[str, ...]) -> Any:
    if value not in allowed:
        raise TypeError(f"{value!r:.40} is none of {allowed}")
    return value


def _options(record: Json, keys: dict[str, tuple[type, ...]]) -> Json:
    return {key: typed(value, *keys[key]) for key, value in record.items() if key in keys}


def _filled(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value}


def _text_keys(mapping: Mapping[int, str]) -> dict[str, str]:
    return {str(number): name for number, name in mapping.items()}


def _number_keys(mapping: Json) -> dict[int, str]:
    return {int(number): typed(name, str) for number, name in mapping.items()}
