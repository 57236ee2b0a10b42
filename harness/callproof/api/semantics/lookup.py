"""Gives the functions of a model their rows, and its handle types their names."""

import re
from dataclasses import replace

from callproof.api.model import Function, Type
from callproof.api.semantics import level_zero, opencl, unified_runtime
from callproof.api.semantics.roles import ROLES
from callproof.api.semantics.vocabulary import NO_EFFECT, NOT_MODELLED, Trait

TABLES = {"ur": unified_runtime.TABLE, "ze": level_zero.TABLE, "cl": opencl.TABLE}

# Hundreds of queries have no effect and no row. Their names are enough to fold them in a listing.
_QUERY = re.compile(ROLES["queries"])
_VOLATILE = re.compile(
    "Timestamp|Profiling|Extension(Properties|FunctionAddress)|zeMemGet|MemAllocInfo|Native"
)
_ORDERED_TYPES = re.compile(r"list|queue|event(_handle_t|$)|fence|graph|command_buffer_handle")
_LIFETIME_VERBS = re.compile("Create|Retain|Release|Destroy|Alloc(?!at)|Free")

_OBJECTS = {
    "command_list": "list",
    "command_queue": "queue",
    "module_build_log": "log",
    "command_buffer_command": "command",
    "mem": "buffer",  # `mem` is what an allocation is called
}


def annotate(api: str, function: Function, known: bool = True) -> Function:
    """`function` with today's row. If it is not `known`, the model has just its name."""
    name, found = function.name, TABLES[api].get(function.name)
    present = {member.name for member in (*function.params, function.returns)}
    query = _QUERY.fullmatch(name)
    if found is None and (query or (known and not needs_row(function))):
        found = NO_EFFECT
    elif found is None or (known and not found.parameters <= present):
        unknown = unified_runtime.UNKNOWN if api == "ur" else NOT_MODELLED
        found = replace(unknown, uses={k: it for k, it in unknown.uses.items() if it in present})
    if query:
        volatile = Trait.VOLATILE if _VOLATILE.search(name) else Trait.NONE
        found = replace(found, traits=found.traits | Trait.QUERY | volatile)
    return replace(function, semantics=found)


def needs_row(function: Function) -> bool:
    """Whether it takes a list, queue, event or address, or may make or end an object."""
    return bool(_LIFETIME_VERBS.search(function.name)) or any(
        param.content == "address" or _is_ordered(param.base) for param in function.params
    )


def _is_ordered(type_name: str) -> bool:
    is_handle = type_name.endswith("_handle_t") or type_name in ("cl_command_queue", "cl_event")
    return is_handle and bool(_ORDERED_TYPES.search(type_name))


def name_object(type_: Type) -> Type:
    if type_.kind != "handle":
        return type_
    name = re.sub(r"^(ur_exp|ur|ze|cl)_|_handle_t$|_id$", "", type_.name)
    return replace(type_, object=_OBJECTS.get(name, name))
