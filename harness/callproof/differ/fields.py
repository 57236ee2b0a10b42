"""A call's arguments as named texts, without what changes from one run to the next."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from callproof.api.model import Member
from callproof.trace import (
    Absent,
    Address,
    Digest,
    Flags,
    Handle,
    Trace,
    TypedBytes,
    Value,
    ValueKind,
    looks_like_address,
)

NamedText = tuple[str, str]

_WORD = 8
_LARGEST_PROPERTY = 1 << 20
_UNORDERED = (".pInputModules", ".inputSizes")
"""The order in which SYCL passes the inputs of a static link varies from run to run."""


def fields(path: str, value: Value) -> Iterator[NamedText]:
    """A struct gives a field for each of its own, and a `pNext` link is named by its type."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name == "pNext" and isinstance(inner, list):
                for link in inner:
                    yield f"{path}.pNext[{link['stype']}]", "chained"
                    yield from fields(f"{path}.pNext[{link['stype']}]", link)
            elif name not in ("stype", "pNext") or isinstance(inner, Absent):
                yield from fields(f"{path}.{name}", inner)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from fields(f"{path}[{index}]", item)
    else:
        yield path, _text(value, path)


def lacking_in(traces: Iterable[Trace]) -> tuple[str, ...]:
    """The parameters and fields that a release which wrote one of these could not record."""
    apis = {id(it.api): it.api for trace in traces for it in trace.functions}.values()
    members = chain(
        *(it.params for api in apis for it in api.functions.values()),
        *(it.fields for api in apis for it in api.types.values()),
    )
    return tuple({it.name for it in members if it.content == "unsized" and it.depth > 1})


def without_handles(param: Member, value: Value) -> Value:
    """OpenCL's property lists are integers, among which a platform's handle may be."""
    if param.content == "list" and isinstance(value, list):
        return [Address(item) if item > _LARGEST_PROPERTY else item for item in value]
    return value


def _text(value: Value, path: str) -> str:
    match value:
        case None:
            return "null"
        case Handle():
            return "handle"
        case Address():
            return "address"
        case bool():
            return str(value).lower()
        case Flags():
            return " | ".join(value) or "0"
        case list():
            items = [_text(item, path) for item in value]
            return f"[{', '.join(sorted(items) if path.endswith(_UNORDERED) else items)}]"
        case TypedBytes(kind=ValueKind.POINTER):
            return "address" if any(value) else "null"
        case TypedBytes(kind=ValueKind.STRUCT):
            return f"{len(value)} bytes"
        case bytes():
            return _bytes_text(value, path)
        case Digest():
            return f"{value.size} bytes with digest {value.digest:016x}"
        case Absent():
            return str(value.value)
    return repr(value) if type(value) is str else str(value)


def _bytes_text(data: bytes, path: str) -> str:
    """A kernel argument has no type. One that is a struct has padding, which holds anything."""
    if len(data) == _WORD and looks_like_address(np.frombuffer(data, np.uint64))[0]:
        return "address"
    if len(data) > _WORD and not path.lower().endswith(("pattern", "color")):
        return f"{len(data)} bytes"
    return f"<{data.hex()}>"
