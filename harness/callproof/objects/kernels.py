"""Which kernel a call is about, by name, in UR, Level Zero and OpenCL."""

from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from callproof.api.model import Function, Member
from callproof.api.semantics import Action
from callproof.objects.lifetimes import Object
from callproof.objects.objects import Objects
from callproof.objects.parts import leaves
from callproof.symbols.kernels import KernelName, KernelNames
from callproof.trace import Call, Handle, Ints, Trace, TracedFunction

KERNEL_TYPES = ("ur_kernel_handle_t", "ze_kernel_handle_t", "cl_kernel")
_REMEMBERED = 1 << 12
_QUESTION = "cl_kernel_info"


def kernel_parameter(function: Function) -> Member | None:
    """The kernel that a function launches, creates or works on."""
    members = (*function.params, function.returns)
    return next((it for it in members if it.base in KERNEL_TYPES), None)


class Kernels:
    """Kernels with different symbols have different names. Use `Kernels.of(trace)`."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._objects = trace, Objects.of(trace)
        self.name = lru_cache(_REMEMBERED)(self._name)
        self._names = KernelNames()
        self._named_until = 0
        self._shapes: set[int] = set()
        self.parameters = {it: kernel_parameter(it.function) for it in trace.functions}

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def at(self, call: int) -> KernelName | None:
        """Of the kernel that a call launches, creates or works on; the first, if it has several.

        None if it has none, or the trace does not tell.
        """
        decoded = self._trace[call]
        if _creates_kernel(decoded.traced) and (symbol := given_symbol(decoded)):
            return self.of_symbol(symbol, call)
        member = self.parameters[decoded.traced]
        value = decoded.args.get(member.name) if member else None
        handle = value[0] if value and isinstance(value, list) else value
        return self.name(self._objects.at(call, handle)) if isinstance(handle, Handle) else None

    def among(self, ids: Ints) -> tuple[list[KernelName], Ints]:
        """`at` for many calls: the distinct names, and for each call an index into them or -1."""
        trace, functions = self._trace, self._trace.function[ids]
        indices: dict[KernelName, int] = {}
        numbers = np.full(len(ids), -1)
        for function in np.flatnonzero(np.bincount(functions)).tolist():
            if not (member := self.parameters[trace.functions[function]]):
                continue
            rows = np.flatnonzero(functions == function)
            handles = trace.values(ids[rows], member.name)[0]
            rows, handles = rows[handles != 0], handles[handles != 0]
            objects = self._objects.identify(ids[rows], member.base, handles)
            _, first, which = np.unique(objects, return_index=True, return_inverse=True)
            names = (
                self.name(self._objects.at(call, Handle(handle, member.base)))
                for call, handle in zip(ids[rows[first]], handles[first].tolist(), strict=True)
            )
            found = [indices.setdefault(it, len(indices)) if it else -1 for it in names]
            numbers[rows] = np.array(found, np.int64)[which]
        return list(indices), numbers

    def symbol(self, call: int, handle: int) -> str | None:
        """As its module has it, of the kernel that a call has created."""
        kernel = self._objects.created(call, handle)
        found = kernel and self._symbol(kernel)
        return found[0] if found else None

    def _name(self, kernel: Object) -> KernelName | None:
        return self.of_symbol(*found) if (found := self._symbol(kernel)) else None

    def _symbol(self, kernel: Object) -> tuple[str, int] | None:
        """With the call by which it is known."""
        while kernel.created is not None:
            creation = self._trace[kernel.created]
            if symbol := given_symbol(creation):
                return symbol, creation.id
            if not (source := self._source(creation)):
                break
            kernel = source
        answer = self._answers.get((kernel.process, kernel.handle, kernel.created))
        return (answer, len(self._trace)) if answer else None

    def of_symbol(self, symbol: str, call: int) -> KernelName:
        """As that call mentions it. Names go out in the trace's order, whoever asks first."""
        trace = self._trace
        if call >= self._named_until and symbol not in self._names:
            for ids in trace.batches(_creates_kernel, within=range(self._named_until, call + 1)):
                self._name_all(ids)
            self._named_until = call + 1
        return self._names.of(symbol)

    def _name_all(self, creations: Ints) -> None:
        shapes = self._trace.shapes(creations)
        for row in np.sort(np.unique(shapes, return_index=True)[1]).tolist():
            if shapes.item(row) not in self._shapes:
                self._shapes.add(shapes.item(row))
                if symbol := given_symbol(self._trace[creations[row]]):
                    self._names.of(symbol)

    def _source(self, creation: Call) -> Object | None:
        """The kernel that this one is a clone of, or the driver's that UR wraps."""
        for param in creation.function.params:
            value = creation.inputs[param.name]
            if isinstance(value, Handle) and (
                value.type in KERNEL_TYPES or self._objects.by_type[value.type].is_native
            ):
                source = self._objects.at(creation.id, value)
                return source if source.created != creation.id else None
        return None

    @cached_property
    def _answers(self) -> dict[tuple[int, int, int | None], str]:
        """OpenCL can create all of a program's kernels at once. The caller then asks for names."""
        trace, answers = self._trace, {}
        for ids in trace.batches(_asks_about_kernel):
            asked = trace[ids[0]].traced.api.types[_QUESTION].values["CL_KERNEL_FUNCTION_NAME"]
            for call in map(trace.__getitem__, ids[trace.values(ids, "param_name")[0] == asked]):
                if isinstance(answer := call.args["param_value"], str):
                    kernel = self._objects.at(call.id, call.args["kernel"])
                    answers[kernel.process, kernel.handle, kernel.created] = answer
        return answers


def _creates_kernel(traced: TracedFunction) -> bool:
    return traced.row.action is Action.CREATE_KERNEL


def _asks_about_kernel(traced: TracedFunction) -> bool:
    return any(it.type == _QUESTION for it in traced.function.params)


def given_symbol(creation: Call) -> str | None:
    """A function that creates a kernel takes no other text."""
    return next((it for it in leaves(creation) if type(it) is str), None)
