"""What tells one list, queue or kernel from another when its handle does not count."""

from collections import defaultdict
from functools import cached_property, lru_cache

import numpy as np

from callproof.api.model import Member
from callproof.api.semantics import Action
from callproof.objects import Object, Objects
from callproof.objects.kernels import KERNEL_TYPES, Kernels
from callproof.symbols.kernels import KernelNames
from callproof.trace import Call, Handle, Ints, Trace, scramble

ORDINALS = ("ordinal", "commandQueueGroupOrdinal")
_LISTS = ("ze_command_list_handle_t", "ze_command_queue_handle_t")
_REMEMBERED = 1 << 16


def has_label(param: Member) -> bool:
    return param.type in KERNEL_TYPES or param.type in _LISTS


class HandleLabels:
    """A kernel is known by its name; a list or queue by its own kind and its engine's."""

    def __init__(self, trace: Trace, kernel_names: KernelNames) -> None:
        """The traces of a comparison share `kernel_names`, so that a name means one kernel."""
        self._trace, self._kernel_names = trace, kernel_names
        self._objects = Objects.of(trace)
        self._described = lru_cache(_REMEMBERED)(self._describe)
        self._takers = defaultdict(list)
        for index, traced in enumerate(trace.functions):
            for param in filter(has_label, traced.function.params):
                self._takers[param.name, param.type].append(index)

    def describe(self, call: int, handle: Handle) -> str:
        return self._described(self._objects.at(call, handle))

    def kernel(self, symbol: str) -> str:
        return repr(str(self._kernel_names.of(symbol)))

    def digests(self, ids: Ints) -> Ints:
        """For each call, a number that stands for the traits of the objects that it is given."""
        trace, digests = self._trace, np.zeros(len(ids), dtype=np.int64)
        functions = trace.function[ids]
        for (name, handle_type), indices in self._takers.items():
            rows = np.flatnonzero(np.isin(functions, indices, kind="table"))
            handles = trace.values(ids[rows], name)[0]
            rows, handles = rows[handles != 0], handles[handles != 0]
            objects = self._objects.identify(ids[rows], handle_type, handles)
            _, first, which = np.unique(objects, return_index=True, return_inverse=True)
            labels = [
                hash((name, self.describe(int(ids[rows[i]]), Handle(int(handles[i]), handle_type))))
                for i in first.tolist()
            ]
            digests[rows] += scramble(np.array(labels, dtype=np.int64))[which]
        return digests

    def engine(self, ordinal: int) -> str:
        """v1 takes the copy engines in turn whenever it happens to need another list."""
        return self._engines.get(ordinal, f"engine group {ordinal}")

    @cached_property
    def _engines(self) -> dict[int, str]:
        for call in self._trace.doing(Action.DESCRIBE_ENGINES):
            groups = self._trace[call].args.get("pCommandQueueGroupProperties")
            if groups and isinstance(groups, list):
                computes = ("FLAG_COMPUTE" in " ".join(group["flags"]) for group in groups)
                return dict(
                    enumerate("a compute engine" if it else "a copy engine" for it in computes)
                )
        return {}

    def _describe(self, one: Object) -> str:
        label = "" if one.created is None else self._label(one, self._trace[one.created])
        return label or one.kind

    def _label(self, one: Object, creation: Call) -> str:
        if one.type in KERNEL_TYPES:
            name = Kernels.of(self._trace).name(one)
            return f"kernel {self.kernel(name.symbol)}" if name else ""
        given = dict(creation.inputs)
        for value in list(given.values()):
            given |= value if isinstance(value, dict) else {}
        immediate = creation.function.semantics.action is Action.CREATE_IMMEDIATE_LIST
        kind = f"immediate {one.kind}" if immediate else one.kind
        return next((f"{kind} on {self.engine(given[it])}" for it in ORDINALS if it in given), kind)
