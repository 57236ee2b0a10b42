"""Between Python values and C memory, as the model describes each member.

cffi sees every pointer and handle as an integer. So a type is declared in isolation and at its
first use, which keeps start-up short, and addresses take arithmetic.
"""

import functools
import inspect
import operator
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import cffi

from callproof.api.c_header import integer
from callproof.api.handle import Handle as Handle
from callproof.api.model import Api, Member, Type

ffi: Any = cffi.FFI()
Values = dict[str, Any]

_declared: set[str] = set()
_declaring = threading.RLock()
_callbacks: list[Any] = []  # the driver may call them at any later time


class _LiveHandle(Handle):
    def __repr__(self) -> str:
        return f"<{self.type} {self:#x}>"


def address_of(cdata: Any) -> int:
    return int(ffi.cast("uintptr_t", cdata))


def is_address(value: Any) -> bool:
    """Whether a pointer was given as an address: an integer, or a kit `Array`."""
    return hasattr(value, "__index__") and not hasattr(value, "__len__") and value is not True


class Memory:
    """The C values of one call. They live as long as this object."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._kept: list[Any] = []

    def c_type(self, member: Member) -> str:
        type_ = self._api.types[member.base]
        if member.depth or type_.kind in ("handle", "callback"):
            return "uintptr_t"
        if type_.fields:
            return self._declare(type_)
        return type_.name if type_.kind in ("void", "char", "float") else integer(type_)

    def allocate(self, element: Member, count: int, values: Sequence[Any] = ()) -> int:
        """An array of `count`. Structs that `values` does not cover get their `stype`."""
        if not element.depth and self._api.types[element.base].kind == "struct":
            values = [*values, *[{}] * (count - len(values))]
        array = ffi.new(f"{self.c_type(element)}[]", max(count, 1))
        for index, value in enumerate(values):
            array[index] = self.to_c(element, value)
        return self._keep(array)

    def argument(self, param: Member, converted: Any) -> Any:
        """What to pass. cffi would leave the unnamed fields of a struct argument uninitialised."""
        if param.depth or not self._api.types[param.base].fields:
            return converted or 0
        return ffi.new(f"{self.c_type(param)}*", converted)[0]

    def with_lengths(self, members: Iterable[Member], given: Mapping[str, Any]) -> Values:
        """`given`, and the counts and sizes that it implies but does not state."""
        implied: Values = {}
        for member in members:
            value = given.get(member.name)
            type_ = self._api.types[member.base]
            if type_.kind == "union" and value:
                inner = self.with_lengths(type_.fields, value)
                implied |= {name: it for name, it in inner.items() if name not in value}
            elif isinstance(member.length, str) and value is not None and member.direction == "in":
                if member.content == "info":
                    implied[member.length] = len(self._info_bytes(member, members, given))
                elif not is_address(value):
                    is_bytes = member.depth == 1 and member.content in ("bytes", "binary")
                    implied[member.length] = memoryview(value).nbytes if is_bytes else len(value)
                    if member.sizes:
                        implied[member.sizes] = [len(_encoded(it)) for it in value]
        return implied | dict(given)

    def members_to_c(self, members: Sequence[Member], given: Values, owner: Type | None) -> Values:
        converted = {}
        for member in members:
            if (value := given.get(member.name)) is None:
                continue
            if member.content == "chain" and not is_address(value):
                value = self._chain([value] if isinstance(value, dict) else value, owner)
            elif member.content == "info" and member.direction == "in":
                value = self._info_bytes(member, members, given)
            converted[member.name] = self.to_c(member, value)
        return converted

    def to_c(self, member: Member, value: Any) -> Any:
        type_ = self._api.types[member.base]
        if member.extent:
            if type_.kind == "char" or member.content == "bytes":
                return bytes(_encoded(value))
            return [self.to_c(replace(member, extent=0), it) for it in value]
        if member.depth:
            return self._pointer(member, value)
        if type_.fields:
            return self._record(type_, value)
        if type_.kind == "callback" and callable(value):
            return _callback(value)
        if type_.kind == "float":
            return value
        return number(type_, value or 0)

    def read(self, element: Member, address: int, count: int) -> list[Any]:
        array = ffi.cast(f"{self.c_type(element)}*", address)
        return [self.from_c(element, array[index]) for index in range(count)]

    def from_c(self, member: Member, value: Any) -> Any:
        type_ = self._api.types[member.base]
        if member.extent:
            if member.content in ("string", "bytes"):
                raw = bytes(ffi.buffer(value))
                return raw if member.content == "bytes" else text(raw)
            return [self.from_c(replace(member, extent=0), it) for it in value]
        if member.depth:
            is_text = value and member.content == "string"
            return text(ffi.string(ffi.cast("char*", value))) if is_text else value or None
        if type_.fields:
            return self._read_record(type_, value)
        return named(type_, value)

    def answer(self, selector: Member, query: Any) -> tuple[Member | None, bool]:
        """The type of the answer to `query`, if known, and whether it is an array."""
        enum = self._api.types[selector.base]
        spelled = enum.answers.get(number(enum, query))
        if spelled is None:
            return None, True
        return Member("answer", spelled.removesuffix("[]")), spelled.endswith("[]")

    def _info_bytes(self, member: Member, siblings: Iterable[Member], given: Any) -> bytes:
        value = given[member.name]
        selector = next(it for it in siblings if it.name == member.selector)
        element, is_array = self.answer(selector, given[selector.name])
        if element is None or isinstance(value, bytes):
            return bytes(value)
        items = [self.to_c(element, it) for it in (value if is_array else [value])]
        return bytes(ffi.buffer(ffi.new(f"{self.c_type(element)}[]", items)))

    def _pointer(self, member: Member, value: Any) -> int:
        if value is None or is_address(value):
            return operator.index(value or 0)
        if isinstance(value, str):
            value = value.encode() + b"\0"
        if not isinstance(value, list | tuple | range | dict):
            return self._keep(ffi.from_buffer(value))
        values = [value] if isinstance(value, dict) else list(value)
        if member.content == "list":
            values = [*(self._constant(it) for it in values), 0]
        elif member.content in ("binary", "values", "unsized"):
            member = Member(member.name, "void**")
        return self.allocate(member.pointee, len(values), values)

    def _constant(self, value: Any) -> int:
        if not isinstance(value, str):
            return operator.index(value)
        for type_ in self._api.types.values():
            if value in type_.values:
                return type_.values[value]
        raise ValueError(f"there is no constant {value}")

    def _record(self, type_: Type, given: Mapping[str, Any]) -> Values:
        names = [field.name for field in type_.fields]
        if unknown := given.keys() - set(names):
            raise TypeError(f"{type_.name} has no field {min(unknown)}; it has {', '.join(names)}")
        values = self.with_lengths(type_.fields, given)
        if "stype" in names and "stype" not in values:
            chain = self._api.chain_of(type_).items()
            values["stype"] = next((stype for stype, it in chain if it == type_.name), 0)
        return self.members_to_c(type_.fields, values, type_)

    def _chain(self, links: Sequence[Mapping[str, Any]], owner: Type | None) -> int:
        if not links:
            return 0
        stypes = owner.fields[0].base if owner else f"{self._api.name}_structure_type_t"
        stype = number(self._api.types[stypes], links[0]["stype"])
        link = Member("pNext", self._api.chain_of(owner)[stype])
        return self.allocate(link, 1, [{"pNext": links[1:], **links[0]}])

    def _read_record(self, type_: Type, cdata: Any) -> Values:
        values = {it.name: self.from_c(it, getattr(cdata, it.name)) for it in type_.fields}
        if address := values.get("pNext"):
            struct = self._api.chain_of(type_).get(ffi.cast("uint32_t*", address)[0])
            if struct:
                (link,) = self.read(Member("pNext", struct), address, 1)
                values["pNext"] = [link, *(link.pop("pNext") or ())]
        return values

    def _declare(self, type_: Type) -> str:
        name = f"{type_.kind} {type_.name}_{self._api.release.replace('.', '_')}"
        with _declaring:
            if name not in _declared:
                fields = (
                    f"{self.c_type(it)} {it.name}{f'[{it.extent}]' if it.extent else ''};"
                    for it in type_.fields
                )
                ffi.cdef(f"{name} {{ {' '.join(fields)} }};")
                _declared.add(name)
        return name

    def _keep(self, cdata: Any) -> int:
        self._kept.append(cdata)
        return address_of(cdata)


def number(type_: Type, value: Any) -> int:
    """From a number, an enumerator or the unambiguous end of its name, or a list of flags."""
    if isinstance(value, list | tuple | set | frozenset):
        return functools.reduce(operator.or_, (number(type_, it) for it in value), 0)
    if not isinstance(value, str):
        return operator.index(value)
    if value in type_.values:
        return type_.values[value]
    fitting = sorted((name for name in type_.values if name.endswith(f"_{value}")), key=len)
    if not fitting:
        raise ValueError(f"{type_.name} has no value {value}")
    # IMMEDIATE ends both FLAG_IMMEDIATE and FLAG_NON_IMMEDIATE, and means the first.
    prefix = fitting[0].removesuffix(value)
    if not all(name.startswith(prefix) for name in fitting):
        raise ValueError(f"{value} could be any of {', '.join(fitting)}")
    return type_.values[fitting[0]]


def named(type_: Type, value: Any) -> Any:
    """The inverse of `number`: a typed handle, or the names of an enumerator or flags."""
    match type_.kind:
        case "handle":
            return _LiveHandle(value, type_.name) if value else None
        case "bool":
            return bool(value)
        case "enum":
            return next((name for name, it in type_.values.items() if it == value), value)
        case "flags":
            return [name for name, bits in type_.values.items() if bits and value & bits == bits]
    return value


def text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode(errors="replace")


def _encoded(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value


def _callback(function: Callable[..., Any]) -> int:
    """Every callback of these APIs takes integers and pointers only."""
    params = inspect.signature(function).parameters.values()
    arguments = ", ".join("uintptr_t" for it in params if it.default is it.empty)
    _callbacks.append(ffi.callback(f"uintptr_t({arguments})", lambda *args: function(*args) or 0))
    return address_of(_callbacks[-1])
