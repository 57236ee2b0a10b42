"""Reference counts: when each object was made and let go, and which calls used it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from callproof.api.model import Function, Member
from callproof.objects import Objects
from callproof.order import Handler, Interpreter, Named, Order
from callproof.trace import Ints, TracedFunction, Words

Kind = tuple[str, str]
"""An API, and what it calls the object."""

# Nothing creates these, or their counts mean nothing.
_UNCOUNTED = {"adapter", "platform", "driver", "device", "native", "image_native", "command", ""}
_PARENTS = {
    "ze": {"context", "event_pool", "module", "queue"},
    "ur": {"context", "queue", "program", "buffer", "command_buffer", "graph", "usm_pool"},
    "cl": set(),
}


@dataclass(eq=False, slots=True)
class Life(Named):
    """One object. `seen` is the call that created it."""

    kind: Kind
    parents: tuple["Life", ...]
    number: int = -1
    references: int = 1
    ended: int | None = None
    shared: bool = False
    """A driver object that something other than UR retained."""

    def end(self) -> tuple[int, "Life"] | None:
        """The call that ended it, and on which object: in Level Zero a parent takes it along."""
        ends = [(self.ended, self)] if self.ended is not None else []
        if self.kind[0] == "ze":
            ends += [end for parent in self.parents if (end := parent.end())]
        return min(ends, key=lambda end: end[0], default=None)


def kind_of(traced: TracedFunction, param: Member) -> Kind | None:
    described = traced.api.types.get(param.base)
    name = described.object if described else ""
    return None if name in _UNCOUNTED else (traced.api.name, name)


def handle_inputs(traced: TracedFunction) -> Iterator[tuple[Member, Kind]]:
    for param in traced.function.params:
        if param.direction == "in" and (kind := kind_of(traced, param)):
            yield param, kind


class Ledger(Interpreter):
    def __init__(self, order: Order) -> None:
        super().__init__(order.trace, [])
        self.lives: dict[Kind, list[Life]] = {}
        self.failed_creations: dict[Kind, list[int]] = {}
        self._order = order
        self._current: dict[tuple[Kind, int], Life] = {}
        self._traced = {id(traced.function): traced for traced in order.trace.functions}
        self._indices: dict[Kind, tuple[Ints, Ints]] = {}
        self._creations: dict[Kind, list[tuple[int, int, int]]] = {}
        self.run(order.ids)

    def handler(self, function: Function) -> Handler | None:
        traced = self._traced[id(function)]
        params = {param.name: param for param in (*function.params, function.returns)}
        parts = {
            part: (name, kind)
            for part, name in function.uses.items()
            if (kind := kind_of(traced, params[name]))
        }
        for part, change in (("retains", 1), ("releases", -1), ("destroys", -1)):
            if part in parts:
                return partial(self._count, parts[part][1], change), [parts[part][0]]
        made = [parts[part] for part in ("creates", "also_creates") if part in parts]
        if not made:
            return None
        parents = [
            (param.name, kind)
            for param, kind in handle_inputs(traced)
            if not param.depth and kind[1] in _PARENTS[kind[0]]
        ]
        handler = partial(self._create, [k for _, k in made], [k for _, k in parents])
        return handler, [*(f"{name}[]" for name, _ in made), *(name for name, _ in parents)]

    def _create(self, kinds: list[Kind], parent_kinds: list[Kind], call: int, *values: int) -> None:
        made: tuple[tuple[int, ...], ...] = values[: len(kinds)]  # type: ignore[assignment]
        for kind, handles in zip(kinds, made, strict=True):
            if self.failed[call]:
                self.failed_creations.setdefault(kind, []).append(call)
            for handle in filter(None, handles):
                keys = zip(parent_kinds, values[len(kinds) :], strict=True)
                # A build log outlives its context.
                parents = () if kind[1] == "log" else filter(None, map(self._current.get, keys))
                self.on_return(call, self._born, Life(handle, call, kind, tuple(parents)))

    def _born(self, life: Life) -> None:
        call, known = life.seen, self._current.get((life.kind, life.handle))
        alive = known if known and known.ended is None else None
        if alive and "EndGraphCapture" in self._order.function(call).name:
            return
        if alive and life.kind == ("ur", "event"):
            # An enqueue may hand out an event again: its own, retained, or the caller's.
            alive.references += self._order.function(alive.seen).name != "urEventCreateExp"
            life = alive
        else:
            lives = self.lives.setdefault(life.kind, [])
            self._current[life.kind, life.handle], life.number = life, len(lives)
            lives.append(life)
        self._creations.setdefault(life.kind, []).append((call, life.handle, life.number))

    def _count(self, kind: Kind, change: int, call: int, handle: int) -> None:
        life = self._current.get((kind, handle))
        if life and life.ended is None and not self.failed[call]:
            life.references += change
            if change > 0 and kind[0] != "ur" and self._order.owner[call] < 0:
                life.shared = True
            if not life.references:
                life.ended = call

    def resolve(self, kind: Kind, param: Member, calls: Ints, handles: Words) -> Ints:
        """For each use of a handle, the index in `lives[kind]` of the object meant, or -1."""
        identify = Objects.of(self.trace).identify
        if kind not in self._indices:
            made, values, numbers = zip(*self._creations[kind], strict=True)
            identities = identify(made, param.base, values)
            rank = np.argsort(identities)
            self._indices[kind] = (identities[rank], np.array(numbers)[rank])
        identities, lives = self._indices[kind]
        used = identify(calls, param.base, handles)
        place = np.searchsorted(identities, used).clip(max=len(lives) - 1)
        return np.where(identities[place] == used, lives[place], -1)

    def uses(self) -> Iterator[tuple[TracedFunction, Member, Kind, Ints, Ints]]:
        """For each handle parameter: the calls, and the index of the object that each passed."""
        trace, ids = self.trace, self._order.ids
        functions = trace.function[ids]
        for index, traced in enumerate(trace.functions):
            inputs = [it for it in handle_inputs(traced) if it[1] in self.lives]
            calls = ids[functions == index] if inputs and traced.known else ids[:0]
            for param, kind in inputs if len(calls) else ():
                rows, handles = trace.elements(calls, param.name)
                found = self.resolve(kind, param, calls[rows], handles)
                yield traced, param, kind, calls[rows][found >= 0], found[found >= 0]
