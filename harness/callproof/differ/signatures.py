"""What a call did, as a number that means the same in every trace of a comparison."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from callproof.api.model import RETURNED, Function
from callproof.api.semantics import Action, Trait
from callproof.differ.compact import Numbers, signed
from callproof.differ.difference import Altered
from callproof.differ.fields import NamedText, fields, without_handles
from callproof.differ.handle_labels import ORDINALS, HandleLabels, has_label
from callproof.objects.kernels import given_symbol
from callproof.symbols.kernels import KernelNames
from callproof.trace import Bools, Call, Ints, Trace, scramble

RESULT = "result"

_REMEMBERED_LOTS = 1 << 18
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
    def blocks(self) -> bool:
        """Whether the call returns only once some work is complete."""
        row = self.function.semantics
        asked = (text for name, text in self.fields if name == row.uses.get("blocking"))
        return row.blocks_host or next(asked, "0") not in ("0", "false", "CL_FALSE")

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
    def __init__(self, left_out: tuple[str, ...] = ()) -> None:
        self._left_out = left_out
        self._numbers: dict[Signature, int] = {}
        self._all: list[Signature] = []
        self._keys: dict[Hashable, int] = {}
        self._digests: dict[int, int] = {}
        self.functions: dict[str, Function] = {}
        self.kernel_names = KernelNames()

    def __getitem__(self, number: int) -> Signature:
        return self._all[number]

    def coarsen(self, key: Callable[[Signature], Hashable]) -> Numbers:
        """For each signature, a number that is equal where the keys are; and for -1, -1."""
        coarse = [self._keys.setdefault(key(it), len(self._keys)) for it in self._all]
        return np.array([*coarse, -1], signed(max(coarse, default=0)))

    def having(self, test: Callable[[Signature], bool]) -> Bools:
        """For each signature; and for -1, false."""
        return np.array([*map(test, self._all), False])

    def of_digests(self, digests: Ints) -> Ints:
        """Small numbers in their place."""
        distinct, which = np.unique(digests, return_inverse=True)
        numbers = [self._digests.setdefault(it, len(self._digests)) for it in distinct.tolist()]
        return np.array(numbers, np.int64)[which]

    def intern(self, signature: Signature) -> int:
        if self._left_out:
            kept = (it for it in signature.fields if not it[0].endswith(self._left_out))
            signature = replace(signature, fields=tuple(kept))
        if (number := self._numbers.setdefault(signature, len(self._all))) == len(self._all):
            self._all.append(signature)
            self.functions[signature.name] = signature.function
        return number


class Signer:
    """Gives the calls of one trace their signatures. Of each lot of like calls, it decodes one."""

    def __init__(
        self, signatures: Signatures, trace: Trace, labels: HandleLabels, as_cache: bool = False
    ) -> None:
        self._signatures, self._trace = signatures, trace
        self._labels, self._as_cache = labels, as_cache
        self._lots: dict[int, int] = {}
        self.samples: list[Ints] = []
        """The calls that were decoded."""

    def number(self, ids: Ints) -> Ints:
        trace, lots = self._trace, self._lots
        if not len(ids):
            return ids
        if len(lots) > _REMEMBERED_LOTS:
            lots.clear()
        keys = scramble(trace.shapes(ids) + trace.finished[ids]) + self._labels.digests(ids)
        distinct, first, lot = np.unique(keys, return_index=True, return_inverse=True)
        new = np.sort(first[[it not in lots for it in distinct.tolist()]])
        for key, call in zip(keys[new].tolist(), ids[new].tolist(), strict=True):
            signature = _signature(trace[call], self._labels, self._as_cache)
            lots[key] = self._signatures.intern(signature)
        self.samples.append(ids[new])
        return np.array([lots[it] for it in distinct.tolist()], np.int64)[lot]


def _signature(call: Call, labels: HandleLabels, as_cache: bool) -> Signature:
    found = [*_arguments(call, labels), (RESULT, str(call.result or "never returned"))]
    if call.traced.row.action is Action.CREATE_KERNEL and (symbol := given_symbol(call)):
        found = [(name, labels.kernel(symbol) if it == repr(symbol) else it) for name, it in found]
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
