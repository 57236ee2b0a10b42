"""Whether the value that a variable holds could equal one of another type.

It is the counterpart of `same` in matching/bindings.py, for types in place of values.
"""

from dataclasses import replace

from callproof.api import every_api
from callproof.pattern.analysis.flaws import Flaw, of_alternatives
from callproof.pattern.catalog import ANY, DESCRIPTIONS, Shape
from callproof.pattern.syntax import Variable

_NUMBERS = {"int", "float", "bool", "flags", "bytes"}
_POINTERS = {"handle", "address"}
_POINTER_SIZED = ("uint64_t", "int64_t", "uintptr_t", "intptr_t")
_API_TITLES = {"ur": "UR", "ze": "Level Zero", "cl": "OpenCL"}

_NEVER = Flaw("", "use another variable here")
_UNLESS_PASSED_ON = Flaw(
    "", "they are equal only if an adapter passes one on as the other", proven=False
)
_UNLESS_CAST = Flaw("", "they are equal only if the program casts one to the other", proven=False)
_UNLESS_EMPTY = Flaw("", "they are equal only if both lists are empty", proven=False)


def comparison_flaw(variable: Variable, here: Shape) -> Flaw | None:
    """Why a bound variable cannot equal a value of this shape."""

    def flaw_of(held: Shape) -> Flaw | None:
        if not (flaw := _clash(held, here)):
            return None
        problem = f"${variable.name} holds {_describe(held)}, but this is {_describe(here)}"
        return replace(flaw, problem=problem, source=variable.source)

    return of_alternatives(map(flaw_of, sorted(variable.holds, key=_describe)))


def limit_flaw(variable: Variable) -> Flaw | None:
    """Why a variable cannot serve as `min` or `max`."""
    if not variable.holds or any(it.kind not in ("handle", "digest") for it in variable.holds):
        return None
    problem = f"${variable.name} holds {min(map(_describe, variable.holds))}, which is no limit"
    return Flaw(problem, "use a variable that holds a number", variable.source)


def _clash(a: Shape, b: Shape) -> Flaw | None:
    kinds = {a.kind, b.kind}
    if "any" in kinds or kinds <= _NUMBERS or kinds == {"enum", "text"}:
        return None
    if kinds == _POINTERS:
        return _UNLESS_CAST
    if len(kinds & _POINTERS) == 1 and a.kind != b.kind:
        pointer, other = (a, b) if a.kind in _POINTERS else (b, a)
        # A kernel argument, or an integer that is made to hold a pointer.
        if other.kind == "bytes" or other.type_name in _POINTER_SIZED:
            return None
        return _UNLESS_CAST if pointer.kind == "address" and other.kind in _NUMBERS else _NEVER
    if a.kind != b.kind:
        return _NEVER
    if a.kind == "handle":
        return _handle_clash(a, b)
    if a.kind == "enum" and a.type_name != b.type_name:
        return _NEVER if a.type.values.keys().isdisjoint(b.type.values) else None
    if a.kind == "list":
        pairs = (_clash(x, y) for x in a.elements or ANY for y in b.elements or ANY)
        return of_alternatives(pairs) and _UNLESS_EMPTY
    return None


def _handle_clash(a: Shape, b: Shape) -> Flaw | None:
    one, other = every_api()[a.api], every_api()[b.api]
    if a.type_name == b.type_name or "native" in a.type.object or "native" in b.type.object:
        return None
    if one.name == other.name:
        return _NEVER
    if a.type.object == b.type.object:
        # UR's OpenCL adapter has passed on the driver's handles; its others wrap them.
        return None if {one.name, other.name} == {"ur", "cl"} else _UNLESS_PASSED_ON
    # Where both APIs have queues and contexts, no adapter passes on a context as a queue.
    shared = _objects(a) & _objects(b)
    return _NEVER if {a.type.object, b.type.object} <= shared else _UNLESS_PASSED_ON


def _objects(shape: Shape) -> set[str]:
    return {type_.object for type_ in every_api()[shape.api].types.values()}


def _describe(shape: Shape) -> str:
    if shape.kind == "handle":
        title = _API_TITLES[every_api()[shape.api].name]
        return f"{'an' if title == 'OpenCL' else 'a'} {title} {shape.type.object}"
    if shape.kind == "list" and shape.elements:
        return f"a list with {min(map(_describe, shape.elements))}"
    return f"a {shape.type_name}" if shape.kind == "enum" else DESCRIPTIONS[shape.kind][0]
