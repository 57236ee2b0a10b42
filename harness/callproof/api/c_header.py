"""Writes a C header from the model, for code that is built without the vendors' headers.

    python -m callproof.api.c_header OUTPUT ze cl

Names are the vendors'. For a Level Zero driver there are, besides the dispatch tables:

    ZE_DDI_TABLES(X)    X(getter, table type, SLOTS) for each table; ZES_, ZET_ and ZER_ likewise
    SLOTS(X)            X(slot, function, the API version that added it), in the table's order
    ZE_BY_NAME(X)       X(function) for each function that the loader does not export
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from callproof.api import catalog, codec
from callproof.api.codec import Json
from callproof.api.model import Api, Function, Member, Type

_C_TYPES = ("void", "char", "bool", "float", "double", "size_t", "intptr_t", "uintptr_t")
_PROLOGUE = """\
/* Generated from callproof's API model. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
"""
_EPILOGUE = "#ifdef __cplusplus\n}\n#endif\n"
_ZE_MACROS = """\
#define ZE_MAKE_VERSION(major, minor) (((major) << 16) | ((minor) & 0xffff))
#define ZE_MAJOR_VERSION(version) ((version) >> 16)
#define ZE_MINOR_VERSION(version) ((version) & 0xffff)
#define ZE_APICALL
#define ZE_DLLEXPORT __attribute__((visibility("default")))"""


def header(names: Iterable[str]) -> str:
    """The text of one header for these of `ze` and `cl`."""
    lines = (line for name in names for line in _api(catalog.load(name), catalog.read(f"{name}-c")))
    return _PROLOGUE + "\n".join(lines) + "\n" + _EPILOGUE


def declaration(member: Member, name: str | None = None) -> str:
    const = "const " if member.const else ""
    extent = f"[{member.extent}]" if member.extent else ""
    return f"{const}{member.type} {member.name if name is None else name}{extent}"


def prototype(function: Function, name: str) -> str:
    params = ", ".join(map(declaration, function.params)) or "void"
    return f"{declaration(function.returns, name)}({params})"


def is_standard(type_: Type) -> bool:
    return type_.name in _C_TYPES or type_.name.startswith(("int", "uint"))


def integer(type_: Type) -> str:
    return f"{'' if type_.signed else 'u'}int{8 * type_.size}_t"


def _api(api: Api, extras: Json) -> Iterator[str]:
    for name, value in extras.get("constants", {}).items():
        yield f'#define {name} "{value}"' if isinstance(value, str) else f"#define {name} {value}"
    records = [it for it in api.types.values() if it.fields]
    for type_ in api.types.values():
        if type_.fields:
            yield f"typedef {type_.kind} _{type_.name} {type_.name};"
        elif type_.kind != "callback" and not is_standard(type_):
            yield from _scalar(api, type_)
    for name, record in extras["callbacks"].items():
        yield f"typedef {prototype(codec.decode_function(name, record, ''), f'(*{name})')};"
    defined: set[str] = set()
    for record in records:
        yield from _record(api, record, defined)
    yield from (f"typedef {target} {name};" for name, target in extras["aliases"].items())
    yield from (f"{prototype(it, it.name)};" for it in api.functions.values())
    if api.name == "ze":
        yield _ZE_MACROS
        yield _list_macro("ZE_BY_NAME", (it.name for it in api.functions.values() if it.by_name))
        yield from _dispatch_tables(extras["tables"])
    else:
        yield "typedef struct _cl_icd_dispatch {"
        for name in extras["dispatch"]:
            is_core = name in api.functions and not api.functions[name].by_name
            slot = prototype(api.functions[name], f"(*{name})") if is_core else f"void *{name}"
            yield f"  {slot};"
        yield "} cl_icd_dispatch;"


def _scalar(api: Api, type_: Type) -> Iterator[str]:
    name = type_.name
    if type_.kind == "handle":
        yield f"typedef struct _{name} *{name};"
    elif api.name == "cl" or not type_.values:
        yield f"typedef {integer(type_)} {name};"
        yield from (f"#define {key} {value:#x}" for key, value in type_.values.items())
    else:
        if type_.kind == "flags":
            yield f"typedef {integer(type_)} {name};"
            name = name.removesuffix("s_t") + "_t"
        yield f"typedef enum _{name} {{"
        yield from (f"  {key} = {value:#x}," for key, value in type_.values.items())
        yield f"  {name.removesuffix('_t').upper()}_FORCE_UINT32 = 0x7fffffff"
        yield f"}} {name};"


def _record(api: Api, record: Type, defined: set[str]) -> Iterator[str]:
    if record.fields and record.name not in defined:
        defined.add(record.name)
        for field in record.fields:
            if not field.depth:
                yield from _record(api, api.types[field.type], defined)
        yield f"{record.kind} _{record.name} {{"
        yield from (f"  {declaration(field)};" for field in record.fields)
        yield "};"


def _dispatch_tables(tables: Json) -> Iterator[str]:
    families: dict[str, list[str]] = {}
    for getter, table in tables.items():
        type_, slots = table["type"], table["slots"].items()
        yield f"typedef struct _{type_} {{"
        yield from (f"  __typeof__({function}) *{slot};" for slot, (function, _) in slots)
        yield f"}} {type_};"
        macro = f"{type_.removesuffix('_t').upper()}_SLOTS"
        entries = (f"{slot}, {it}, ZE_MAKE_VERSION(1, {minor})" for slot, (it, minor) in slots)
        yield _list_macro(macro, entries)
        families.setdefault(macro.partition("_")[0], []).append(f"{getter}, {type_}, {macro}")
    yield from (_list_macro(f"{family}_DDI_TABLES", it) for family, it in families.items())


def _list_macro(name: str, entries: Iterable[str]) -> str:
    return " \\\n  ".join([f"#define {name}(X)", *(f"X({entry})" for entry in entries)])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(header(sys.argv[2:]))
