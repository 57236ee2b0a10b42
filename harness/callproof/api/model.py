"""The shape of the API model: ABI facts about functions and types on x86-64 Linux.

A type is spelled as a key of `Api.types` with one `*` per level of indirection, without
qualifiers: `uint32_t`, `ze_event_handle_t*`, `char**`, `void*`. Typedefs are resolved.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from callproof.api.semantics.vocabulary import NO_EFFECT, Part, Semantics

Direction = Literal["in", "out", "inout"]
TypeKind = Literal[
    "void", "int", "float", "bool", "char", "enum", "flags", "handle", "callback", "struct", "union"
]
Content = Literal[
    "data",  # elements of the pointed-to type: `length` of them, or one
    "address",  # never followed: a user's buffer, device memory, user data
    "string",  # NUL-terminated, within `length` bytes if given; `char**` holds `length` strings
    "bytes",  # `length` raw bytes worth keeping: a kernel argument, a fill pattern
    "binary",  # `length` bytes, kept as a digest; with `sizes`, `length` binaries of those sizes
    "chain",  # a `pNext` chain, see `Api.chain_of`
    "info",  # `length` bytes, of the type that the value of `selector` has in `Type.answers`
    "list",  # elements up to a zero in an even position: OpenCL's property lists
    "entry",  # a function served by the name in `selector`
    "values",  # pointers to values whose sizes a module tells: that of the kernel in `selector`
    "unsized",  # values whose sizes nothing tells
]

API_NAMES = ("ur", "ze", "cl")
"""In the order in which the tracer numbers them."""

RETURNED = "returned"
"""The name of a return value that is not a status code, as if it were an output parameter."""


@dataclass(frozen=True, slots=True)
class Member:
    """A parameter or a field. `length`, `written`, `sizes` and `selector` name its siblings."""

    name: str
    type: str
    direction: Direction = "in"
    content: Content = "data"
    """What lies behind a pointer."""
    length: str | int | None = None
    """A constant, or the sibling that holds or points to the number of elements."""
    written: str | None = None
    """An output that, where the caller asked for it, may cut `length` short."""
    sizes: str | None = None
    selector: str | None = None
    """For a union too: the sibling whose value picks the field."""
    offset: int = 0
    extent: int = 0
    """The number of elements of an array that is stored in place; 0 for anything else."""
    cases: tuple[int, ...] = ()
    """For a union's field: the selector values that pick it. Its siblings are the union's."""
    const: bool = False
    """Whether the innermost pointed-to type is declared `const`."""
    optional: bool = False
    """For an output: the caller may decline it by passing null."""

    @property
    def base(self) -> str:
        """The key in `Api.types`."""
        return self.type.rstrip("*")

    @property
    def depth(self) -> int:
        """The levels of indirection."""
        return self.type.count("*")

    @property
    def pointee(self) -> "Member":
        """One element of what this pointer points to."""
        content: Content = "address" if self.type == "void**" else "data"
        if self.content == "string" and self.depth > 1:
            content = "string"
        return Member(self.name, self.type[:-1], content=content)


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    kind: TypeKind
    size: int
    signed: bool = False
    fields: tuple[Member, ...] = ()
    values: Mapping[str, int] = field(default_factory=dict)
    """Enumerators or flag bits. Where two share a value, the first is the one to show."""
    answers: Mapping[int, str] = field(default_factory=dict)
    """For an enum that selects a query: the type of each answer; `T[]` is an array."""
    object: str = ""
    """For a handle: what a person calls it (`queue`, `list`). Unique within one API."""


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    params: tuple[Member, ...]
    returns: Member
    """Named `RETURNED`. Its type is `Api.status` for most functions."""
    status_param: str | None = None
    """The output that takes the status instead: OpenCL's `errcode_ret`."""
    id: int | None = None
    """UR's `ur_function_t` value."""
    by_name: bool = False
    """Not exported by the loader: only the driver serves it, on request."""
    semantics: Semantics = field(default=NO_EFFECT, compare=False)

    @property
    def uses(self) -> Mapping[Part, str]:
        return self.semantics.uses


@dataclass(frozen=True)
class Api:
    name: Literal["ur", "ze", "cl"]
    release: str
    """UR's release, such as `2026.2`; the headers' version for the others."""
    status: str
    """The enum of result codes."""
    answers: frozenset[int]
    """The non-zero result codes that are answers rather than errors."""
    functions: Mapping[str, Function]
    types: Mapping[str, Type]
    chained: Mapping[int, str]
    """The struct that each `stype` value announces."""

    def chain_of(self, struct: Type | None) -> Mapping[int, str]:
        """The structs that may hang from the `pNext` of `struct`, or of a function (None).

        Level Zero's sysman and tools give the core's `stype` values meanings of their own.
        """
        first = struct.fields[0] if struct and struct.fields else None
        own = self.types[first.base].answers if first and first.name == "stype" else None
        return own or self.chained
