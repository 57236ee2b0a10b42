"""What variables hold: a call's values, with each handle replaced by the object that it names."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass

from callproof.objects import Object, Objects
from callproof.trace import UNRECORDED, Flags, Handle

Env = Mapping[str, Hashable]

_WORD_SIZES = (1, 2, 4, 8)


@dataclass(frozen=True)
class ThreadId:
    """The system reuses a thread's number; the index into the trace's threads is its own."""

    index: int
    tid: int


@dataclass(frozen=True)
class Struct:
    fields: tuple[tuple[str, Hashable], ...]


def freeze(value: object, call: int, objects: Objects) -> Hashable:
    match value:
        case Handle():
            return objects.at(call, value)
        case Flags():
            return value.value
        case list():
            return tuple(freeze(item, call, objects) for item in value)
        case dict():
            return Struct(tuple((k, freeze(v, call, objects)) for k, v in value.items()))
        case bytes() if len(value) in _WORD_SIZES:
            return int.from_bytes(value, "little")
    return value


def same(a: Hashable, b: Hashable, may_be_reborn: Callable[[Object], bool]) -> bool | None:
    """None if the trace does not tell."""
    if (
        a is UNRECORDED
        or b is UNRECORDED
        or (a is b and isinstance(a, Object) and may_be_reborn(a))
    ):
        return None
    if isinstance(a, Object) and isinstance(b, Object):
        # An adapter may pass on a driver's handle as its own: one address, with both alive.
        cast = a.api != b.api and (a.process, a.handle) == (b.process, b.handle)
        return a is b or (cast and not _outlived(a, b) and not _outlived(b, a))
    if isinstance(a, Struct) and isinstance(b, Struct):
        return same(a.fields, b.fields, may_be_reborn)
    if isinstance(a, tuple) and isinstance(b, tuple):
        if len(a) != len(b):
            return False
        answers = {same(*pair, may_be_reborn) for pair in zip(a, b, strict=True)}
        return False if False in answers else None if None in answers else True
    return index_key(a) == index_key(b)


def index_key(value: Hashable) -> Hashable:
    """Equal for any two values that are the `same`; UNRECORDED if no key would be."""
    match value:
        case Object():
            return int(value.handle)
        case Struct(fields):
            return index_key(fields)
        case tuple():
            keys = tuple(map(index_key, value))
            return UNRECORDED if any(key is UNRECORDED for key in keys) else keys
    return value


def distinct(envs: Iterable[Env]) -> list[Env]:
    return list({frozenset(env.items()): env for env in envs}.values())


def _outlived(old: Object, new: Object) -> bool:
    """Whether `old` had ended when the call that created `new` returned."""
    end = None if new.created is None else old.end
    return end is not None and end[0] < new.lifetimes.generations.since.item(new.number)
