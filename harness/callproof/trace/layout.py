"""Where a call's values lie in its two events. The plans and the decoder both follow this.

An entry is the arguments, each padded to whole words, then snapshots of what they point to.
An exit is the return value if that is no status, then snapshots of the outputs.
A snapshot is an address, a size in bytes, and that many bytes padded to whole words.
"""

from dataclasses import dataclass, replace

from callproof.api.model import RETURNED, Api, Function, Member

WORD = 8
DIGESTED = 1 << 63
"""In a snapshot's size: its two words are a binary's size and digest."""
INJECTED = b"injected"
"""Follows any return value in the exit of a call that the tracer failed."""


@dataclass(frozen=True)
class Layout:
    members: dict[str, Member]
    """The parameters with their offsets in the entry, and any return value at the exit's start."""
    entry_words: int
    exit_words: int


def layout_of(api: Api, function: Function) -> Layout:
    members, words = {}, 0
    for param in function.params:
        members[param.name] = replace(param, offset=words * WORD)
        words += words_for(size_of(api, param))
    returns_value = function.returns.type not in (api.status, "void")
    if returns_value:
        members[RETURNED] = replace(function.returns, direction="out", offset=0)
    return Layout(members, words, int(returns_value))


def words_for(size: int) -> int:
    return -(-size // WORD)


def size_of(api: Api, member: Member) -> int:
    """The size of a member, or of one element if it is an array in place."""
    return WORD if member.depth else api.types[member.base].size


def is_followed(member: Member) -> bool:
    """Whether there is anything behind this member to take a snapshot of."""
    if member.content == "data":
        return member.depth > 0 and member.type != "void*"
    return member.depth > 0 and member.content not in ("address", "unsized")


def is_read_at_entry(api: Api, param: Member) -> bool:
    # An in-out struct is an empty form for the driver to fill in: whatever was on the stack.
    form = api.types[param.base].kind == "struct"
    return param.direction == "in" or (param.direction == "inout" and not form)
