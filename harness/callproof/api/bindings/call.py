"""One C function as a Python function: counts implied, outputs returned, errors raised."""

from typing import Any

from callproof.api.bindings.memory import (
    Memory,
    Values,
    ffi,
    is_address,
    named,
    text,
)
from callproof.api.model import RETURNED, Api, Function, Member
from callproof.api.semantics import Trait

_BYTE = Member("byte", "uint8_t")


class CallFailed(Exception):
    def __init__(self, function: str, result: str | int, outputs: Values) -> None:
        super().__init__(f"{function} returned {result}")
        self.result = result
        self.outputs = outputs
        """The handles that it wrote even so, such as a build log."""


class BoundFunction:
    def __init__(self, api: Api, function: Function, address: int) -> None:
        self._api = api
        self._function = function
        self._params = {param.name: param for param in function.params}
        c_type = Memory(api).c_type
        signature = f"{c_type(function.returns)}(*)({', '.join(map(c_type, function.params))})"
        self._pointer = ffi.cast(signature, address)

        outputs = [it for it in function.params if it.direction != "in"]
        counts = {name for it in function.params for name in (it.length, it.written, it.sizes)}
        self._positional = [
            it.name for it in function.params if it.direction == "in" and it.name not in counts
        ]
        self._outputs = [it for it in outputs if it.name not in {*counts, function.status_param}]
        # Asking for an event or a log changes what the call does, asking for an answer does not.
        self._on_request = {
            it.name
            for it in self._outputs
            if it.optional and not it.written and not function.semantics.has(Trait.QUERY)
        }

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = self._bind(args, kwargs)
        memory = Memory(self._api)
        given = memory.with_lengths(self._function.params, given)
        wanted = [it for it in self._outputs if self._is_wanted(it, given)]
        for output in wanted:
            if isinstance(output.length, str) and output.length not in given:
                given[output.length] = self._needed_length(memory, output, given)
                if not given[output.length]:
                    return self._read(memory, output, 0, 0, given)
        result, values = self._invoke(memory, given, wanted)
        if not values:
            return result
        return tuple(values.values()) if len(values) > 1 else next(iter(values.values()))

    def _bind(self, args: tuple[Any, ...], kwargs: Values) -> Values:
        given = dict(zip(self._positional, args, strict=False))
        stray = kwargs.keys() - (self._params.keys() - given.keys())
        if stray or len(args) > len(self._positional):
            by_name = [name for name in self._params if name not in self._positional]
            raise TypeError(
                f"{self._function.name} takes ({', '.join(self._positional)}), and by name only "
                f"({', '.join(by_name)}); it was given {len(args)} and ({', '.join(kwargs)})"
            )
        return given | kwargs

    def _is_wanted(self, output: Member, given: Values) -> bool:
        value = given.get(output.name, output.name not in self._on_request)
        return value is not None and not is_address(value) and not isinstance(value, bytearray)

    def _needed_length(self, memory: Memory, output: Member, given: Values) -> int:
        """Known from the type of the answer, or else asked for in a call of its own."""
        if output.content == "info":
            element, is_array = self._answer(memory, output, given)
            if element and not is_array:
                return int(ffi.sizeof(memory.c_type(element)))
        if output.written is None:
            raise TypeError(f"{self._function.name} needs {output.length}")
        question = {**given, **{it.name: None for it in self._outputs if it.length}}
        asked = [it for it in self._outputs if not it.length and not it.optional]
        _, values = self._invoke(memory, question, [*asked, self._params[output.written]])
        return int(values[output.written])

    def _invoke(self, memory: Memory, given: Values, wanted: list[Member]) -> tuple[Any, Values]:
        function = self._function
        counts = [it for it in function.params if it.direction == "inout"]
        status = [self._params[function.status_param]] if function.status_param else []
        places = {it.name: self._place(memory, it, given) for it in (*wanted, *counts, *status)}
        arguments = memory.members_to_c(function.params, given | places, None)
        returned = self._pointer(
            *(memory.argument(it, arguments.get(it.name)) for it in function.params)
        )

        def read(output: Member) -> Any:
            count = self._capacity(output, given)
            if output.written in places:
                count = min(count, read(self._params[output.written]))
            return self._read(memory, output, places[output.name], count, given)

        has_value = function.returns.type not in (self._api.status, "void")
        code = 0 if has_value else returned or 0
        if function.status_param:
            code = ffi.cast("int32_t*", places[function.status_param])[0]
        result = named(self._api.types[self._api.status], code)
        if code and code not in self._api.answers:
            handles = (it for it in wanted if self._api.types[it.base].kind == "handle")
            raise CallFailed(function.name, result, {it.name: read(it) for it in handles})
        values = {RETURNED: memory.from_c(function.returns, returned)} if has_value else {}
        return result, values | {it.name: read(it) for it in wanted}

    def _capacity(self, output: Member, given: Values) -> int:
        length = output.length
        return int(given.get(length, 0) if isinstance(length, str) else length or 1)

    def _place(self, memory: Memory, output: Member, given: Values) -> int:
        """Memory for an output. What the caller gave for it is its value before the call."""
        initial = given.get(output.name)
        if initial is None or initial is True:
            initial = []
        if output.depth == 1 and output.base in ("void", "char"):
            # Without a stated capacity: room for any fixed-size answer or name.
            return memory.allocate(_BYTE, self._capacity(output, given) if output.length else 256)
        values = initial if isinstance(initial, list) else [initial]
        return memory.allocate(output.pointee, self._capacity(output, given), values)

    def _read(self, memory: Memory, output: Member, address: int, count: int, given: Values) -> Any:
        if output.depth > 1 or output.content == "data":
            values = memory.read(output.pointee, address, count)
            return values[0] if output.length is None else values
        raw = bytes(ffi.buffer(ffi.cast("char*", address), count if output.length else 256))
        if output.content != "info":
            return text(raw) if output.content == "string" else raw
        element, is_array = self._answer(memory, output, given)
        if element is None or element.type == "char":
            return text(raw) if element else raw
        values = memory.read(element, address, count // ffi.sizeof(memory.c_type(element)))
        return values if is_array else values[0]

    def _answer(self, memory: Memory, output: Member, given: Values) -> tuple[Member | None, bool]:
        selector = self._params[str(output.selector)]
        return memory.answer(selector, given.get(selector.name, 0))
