"""What a call did, as a number that means the same in every trace of a comparison."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from callproof.api.model import RETURNED, Function
from callproof.api.semantics import Trait
from callproof.differ.difference import Altered
from callproof.differ.fields import NamedText, fields, without_handles
from callproof.differ.handle_labels import ORDINALS, HandleLabels, has_label
from callproof.trace import Call, Ints, Trace, scramble

RESULT = "result"

_QUESTIONS = ("propName", "param_name", "name", "func_name")
_SLOTS = (".index", "desc.count", "size", "alignment")
"""In cache traffic: which slot of a pool happened to be free, and how much it grew."""


@dataclass(frozen=True)
class Signature:
    name: str
    fields: tuple[NamedText, ...]
    function: Function = field(compare=False)
    succeeded: bool = field(compare=False)

    @property
    def waits(self) -> int:
        """The length of its wait list."""
        return next((int(text) for name, text in self.fields if name == self._wait_count), 0)

    @property
    def question(self) -> tuple[NamedText, ...]:
        """What a query asks for. Two that ask for different things are not the same call."""
        asks = self.function.semantics.has(Trait.QUERY)
        return tuple(field for field in self.fields if field[0] in _QUESTIONS) if asks else ()

    def but_for_waits(self) -> Hashable:
        count = self._wait_count
        return self.name, *(field for field in self.fields if field[0] != count)

    def changes_to(self, other: "Signature") -> tuple[Altered, ...]:
        return altered(dict(self.fields), dict(other.fields))

    @property
    def _wait_count(self) -> str | int | None:
        waits = self.function.uses.get("waits")
        return next((param.length for param in self.function.params if param.name == waits), None)


def altered(before: dict[str, str], after: dict[str, str]) -> tuple[Altered, ...]:
    """The values that differ. Of a `pNext` link that came or went, only that is told."""
    lone_links = tuple(f"{name}." for name in before.keys() ^ after.keys() if name.endswith("]"))
    return tuple(
        Altered(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name) and not name.startswith(lone_links)
    )


class Signatures:
    def __init__(self) -> None:
        self._numbers: dict[Signature, int] = {}
        self._all: list[Signature] = []
        self._keys: dict[Hashable, int] = {}
        self.functions: dict[str, Function] = {}

    def __getitem__(self, number: int) -> Signature:
        return self._all[number]

    def number(self, trace: Trace, ids: Ints, labels: HandleLabels, as_cache: bool = False) -> Ints:
        """Only one of each lot of like calls is decoded."""
        keys = scramble(trace.shapes(ids) + trace.finished[ids]) + labels.digests(ids)
        _, first, lot = np.unique(keys, return_index=True, return_inverse=True)
        numbers = [self._intern(_signature(trace[call], labels, as_cache)) for call in ids[first]]
        return np.array(numbers, dtype=np.int64)[lot]

    def coarsen(self, numbers: Ints, key: Callable[[Signature], Hashable]) -> Ints:
        """Numbers that are equal where the signatures' keys are. -1 stays."""
        coarse = [self._keys.setdefault(key(it), len(self._keys)) for it in self._all]
        return np.array([*coarse, -1], np.int64)[numbers]

    def _intern(self, signature: Signature) -> int:
        if (number := self._numbers.setdefault(signature, len(self._all))) == len(self._all):
            self._all.append(signature)
            self.functions[signature.name] = signature.function
        return number


def _signature(call: Call, labels: HandleLabels, as_cache: bool) -> Signature:
    found = [*_arguments(call, labels), (RESULT, str(call.result or "never returned"))]
    if as_cache:
        found = [
            (name, labels.engine(int(text)) if name.endswith(ORDINALS) else text)
            for name, text in found
            if not name.endswith(_SLOTS)
        ]
    succeeded = call.end is not None and not call.failed
    return Signature(call.name, tuple(distinct_names(found)), call.function, succeeded)


def _arguments(call: Call, labels: HandleLabels) -> Iterator[NamedText]:
    function, inputs = call.function, call.inputs
    # The room that a caller leaves for an answer depends on an earlier answer.
    passed_over = (
        {it.length for it in function.params if it.direction != "in"}
        if function.semantics.has(Trait.QUERY)
        else set()
    )
    passed_over |= {RETURNED, function.uses.get("waits"), function.status_param}
    for param in function.params:
        if param.name in passed_over:
            continue
        value = inputs[param.name]
        if param.direction != "in":
            yield param.name, "null" if value is None else "output"
        elif has_label(param) and value is not None:
            yield param.name, labels.describe(call.id, value)
        else:
            yield from fields(param.name, without_handles(param, value))


def distinct_names(found: Iterable[NamedText]) -> Iterator[NamedText]:
    """A chain may hold several links of one type."""
    seen: Counter[str] = Counter()
    for name, text in found:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})", text
