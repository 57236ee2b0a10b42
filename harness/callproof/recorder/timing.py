"""What each function is to `--device-times`, by its row: see tracer/timing/timing.h."""

from collections.abc import Iterator, Mapping
from enum import IntEnum, auto

from callproof.api.model import Function, Member
from callproof.api.semantics import Action, Part
from callproof.trace.layout import WORD
from callproof.trace.timing_files import is_named

_NO_WORD = 0xFF


class _Role(IntEnum):
    WORK = 0
    OTHER_COMMAND = auto()
    SUBMIT_LISTS = auto()
    SUBMIT_GRAPH = auto()
    LEARN = auto()
    CREATE_LIST = auto()
    CREATE_IMMEDIATE_LIST = auto()
    CLONE_LIST = auto()
    RESET_LIST = auto()
    NUMBER_COMMAND = auto()
    DESTROY_LIST = auto()
    DESTROY_GRAPH = auto()
    DESTROY_CONTEXT = auto()
    BEGIN_CAPTURE = auto()
    END_CAPTURE = auto()
    GET_GRAPH = auto()
    PAUSE_CAPTURE = auto()
    RESUME_CAPTURE = auto()
    INSTANTIATE = auto()
    CREATE_QUEUE = auto()
    CREATE_QUEUE_FROM_LIST = auto()
    ASK_QUEUE = auto()
    ASK_EVENT = auto()
    ASK_PROFILE = auto()


_BY_DESTROYED_TYPE = {
    "ze_command_list_handle_t": _Role.DESTROY_LIST,
    "ze_graph_handle_t": _Role.DESTROY_GRAPH,
    "ze_executable_graph_handle_t": _Role.DESTROY_GRAPH,
    "ze_context_handle_t": _Role.DESTROY_CONTEXT,
}
_SUBJECTS: tuple[Part, ...] = ("lists", "graph", "destroys", "source", "event")


def timing_of(api: str, function: Function, members: Mapping[str, Member]) -> bytes | None:
    """Its `struct timing`, if it needs one."""
    if api == "ur" or (role := _role(api, function, members)) is None:
        return None
    operands = (
        members.get(name) if isinstance(name, str) else None
        for name in _operands(function, members)
    )
    return bytes([role, *(it.offset // WORD if it else _NO_WORD for it in operands)])


def _role(api: str, function: Function, members: Mapping[str, Member]) -> _Role | None:
    row = function.semantics
    if is_named(api, row):
        submission = _Role.SUBMIT_GRAPH if "graph" in row.uses else _Role.SUBMIT_LISTS
        return submission if row.action is Action.SUBMIT else _Role.WORK
    if row.blocks_host:
        return _Role.LEARN
    return (_in_opencl if api == "cl" else _in_level_zero)(function, members)


def _in_level_zero(function: Function, members: Mapping[str, Member]) -> _Role | None:
    row = function.semantics
    if "destroys" in row.uses:
        return _BY_DESTROYED_TYPE.get(members[row.uses["destroys"]].base)
    if row.action in (Action.POLL, Action.READ_TIMESTAMPS):
        return _Role.LEARN
    if row.action is Action.COMMAND:
        return _Role.OTHER_COMMAND
    return None if row.action is Action.CREATE_QUEUE else _Role.__members__.get(row.action.name)


def _in_opencl(function: Function, members: Mapping[str, Member]) -> _Role | None:
    row = function.semantics
    if row.action is Action.CREATE_QUEUE:
        listed = members[row.uses["descriptor"]].depth
        return _Role.CREATE_QUEUE_FROM_LIST if listed else _Role.CREATE_QUEUE
    if any(it.type == "cl_command_queue_info" for it in function.params):
        return _Role.ASK_QUEUE
    released = members[row.uses["releases"]].base if "releases" in row.uses else None
    if released in ("cl_command_queue", "cl_context") or row.may_wait_in_free:
        return _Role.LEARN
    return {Action.POLL: _Role.ASK_EVENT, Action.READ_TIMESTAMPS: _Role.ASK_PROFILE}.get(row.action)


def _operands(function: Function, members: Mapping[str, Member]) -> Iterator[object]:
    """The name of the parameter for each of `enum operand`."""
    uses = function.semantics.uses

    def length(name: str | None) -> object:
        return members[name].length if name else None

    subject = next((uses[part] for part in _SUBJECTS if part in uses), None)
    yield from (uses.get("target"), subject, length(subject))
    yield uses.get("creates") or uses.get("result")
    yield from (uses.get("signals"), uses.get("waits"), length(uses.get("waits")))
    yield uses.get("blocking")
    yield next((it.name for it in function.params if it.type == "ze_context_handle_t"), None)
    yield from (uses.get("device"), uses.get("descriptor"))
