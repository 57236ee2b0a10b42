"""Calls every function of one API with made-up arguments, and saves what it passed.

    every_function.py ur|ze|cl OUTPUT [LIBRARY]

No driver would survive these calls, so each ends in `respond`, which writes the outputs. UR is the
real loader: it finds its adapter's table in the handles, and these point to a table of `respond`.
For the other two, LIBRARY stands in for the loader. Binaries are saved as `bytearray`, and
what a pointer to a single value points to as a tuple of one.
"""

import ctypes
import itertools
import pickle
import re
import sys
from dataclasses import replace
from pathlib import Path

from callproof import api
from callproof.api.bindings import ur
from callproof.api.bindings.memory import Memory, address_of, ffi

CAPACITY, USED = 3, 2
UNSIZED = 0x6000_0000_0000
# The loader answers these itself, without an adapter.
UR_OWN = re.compile(r"urLoader\w+|urAdapterGet|urDeviceGetSelected")

pending_writes = []
response = 0


@ffi.callback("uintptr_t()")
def respond():
    while pending_writes:
        address, content = pending_writes.pop()
        ctypes.memmove(address, content, len(content))
    return response


adapter_table = ffi.new("uintptr_t[]", [address_of(respond)] * 1024)
objects = ffi.new("uintptr_t[]", [address_of(adapter_table)] * 4096)


class Samples:
    """Values that all differ, and go round every enumerator, case and chained struct."""

    def __init__(self, model):
        self.model = model
        self.counter = itertools.count(1)
        self.cycles = {}
        self.without_chains = False

    def next_of(self, key, choices):
        return next(self.cycles.setdefault(key, itertools.cycle(choices)))

    def members(self, members, owner=None, fixed=()):
        values = dict(fixed)
        for member in members:
            self.settle_siblings(member, members, values)
        for member in members:
            if member.name not in values:
                values[member.name] = self.value(member, members, values, owner)
        for member in members:
            if member.depth and member.content == "data" and isinstance(values[member.name], int):
                values[member.name] = (values[member.name],)
        return values

    def settle_siblings(self, member, members, values):
        """Counts, sizes and selectors come first, since they shape the other values."""
        type_ = self.model.types[member.base]
        if member.content == "info":
            answers = self.selector_type(member, members).answers
            values.setdefault(member.selector, next(iter(answers), 0))
            size = self.answer_size(answers.get(values[member.selector]))
            values[member.length] = size
            if member.written:
                values[member.written] = size
        elif type_.kind == "union" and member.selector:
            field = self.next_of(type_.name, [it for it in type_.fields if it.cases])
            values[member.selector] = field.cases[0]
            self.settle_siblings(field, members, values)
        elif isinstance(member.length, str):
            values.setdefault(member.length, CAPACITY)
            if member.written and member.written != member.length:
                values[member.written] = USED
            if member.sizes:
                values[member.sizes] = [5] * CAPACITY

    def selector_type(self, member, members):
        return self.model.types[next(it for it in members if it.name == member.selector).base]

    def answer_size(self, answer):
        if answer is None:
            return 8
        size = 8 if "*" in answer else self.model.types[answer.removesuffix("[]")].size
        return size * CAPACITY if answer.endswith("[]") else size

    def value(self, member, members=(), values=None, owner=None):
        type_, number = self.model.types[member.base], next(self.counter)
        count = member.extent or member.length
        count = values[count] if isinstance(count, str) else count
        if type_.kind == "union":
            picked = (
                it for it in type_.fields if values and values.get(member.selector) in it.cases
            )
            field = next(picked, None)
            return {field.name: self.value(field, members, values)} if field else {}
        match member.content:
            case "unsized" | "values":
                return UNSIZED
            case "address":
                return 0x7000_0000_0000 + 16 * number
            case "chain":
                return self.chain(owner)
            case "list":
                return [number, 0, number + 1, number + 2]
            case "info":
                return self.answer(self.selector_type(member, members), values[member.selector])
            case "binary" if member.sizes:
                return [bytearray(b"%05d" % next(self.counter)) for _ in range(count)]
            case "bytes" | "binary":
                kind = bytes if member.content == "bytes" else bytearray
                return kind((number + it) % 256 for it in range(count))
            case "string" if member.depth < 2:
                return f"{number} text"[: count - 2 if count else None]
        if member.extent or member.depth:
            element = replace(member, extent=0) if member.extent else member.pointee
            if count is None:
                return (self.value(element),)
            return [self.value(element) for _ in range(count)]
        return self.plain(type_, number)

    def plain(self, type_, number):
        match type_.kind:
            case "struct":
                chain = self.model.chain_of(type_).items()
                fixed = [("stype", stype) for stype, name in chain if name == type_.name]
                return self.members(type_.fields, type_, fixed[:1])
            case "handle" | "callback":
                return address_of(objects) + 8 * (number % len(objects))
            case "enum" | "flags":
                return self.next_of(type_.name, type_.values.values() or [0])
            case "bool":
                return number % 2
            case "float":
                return number + 0.5
        # The top bit shows a wrong width or sign.
        top = 1 << (8 * type_.size - 1)
        return -1 - number % top if type_.signed else top | number % top

    def answer(self, enum, query):
        answer = enum.answers.get(query)
        if answer in (None, "char[]"):
            return "ab" if answer else bytes(8)
        content = "address" if "*" in answer else "data"
        element = api.Member("answer", answer.removesuffix("[]"), content=content)
        self.without_chains = True  # pointers in an answer are not followed
        values = [self.value(element) for _ in range(CAPACITY)]
        self.without_chains = False
        return values if answer.endswith("[]") else values[0]

    def chain(self, owner):
        if self.without_chains:
            return None
        self.without_chains = True
        structs = self.model.chain_of(owner)
        links = []
        for _ in range(2):
            stype = self.next_of(id(structs), structs)
            struct = self.model.types[structs[stype]]
            link = self.members(struct.fields, struct, {"stype": stype})
            links.append({name: it for name, it in link.items() if name != "pNext"})
        self.without_chains = False
        return links


def call(model, function, address, values):
    """Returns the arguments as they are after the call."""
    global response
    memory = Memory(model)
    given, after = dict(values), dict(values)
    for param in function.params:
        value = values[param.name]
        if param.content == "info":
            given[param.name] = value.encode() + b"\0" if isinstance(value, str) else value
        elif param.content == "string" and param.length and param.depth == 1:
            given[param.name] = value.encode().ljust(CAPACITY, b"\0")
        if param.written and param.content != "info":
            after[param.name] = value[:USED]
    as_inputs = [replace(it, direction="in") for it in function.params]
    arguments = memory.members_to_c(as_inputs, given, None)

    for param in function.params:
        if param.direction == "inout":
            size, after[param.name] = model.types[param.base].size, USED
            pending_writes.append((arguments[param.name], USED.to_bytes(size, "little")))
        elif param.direction == "out" and param.content == "data":
            size = ffi.sizeof(memory.c_type(param.pointee)) * len(given[param.name])
            pending_writes.append(
                (arguments[param.name], ctypes.string_at(arguments[param.name], size))
            )
            ctypes.memset(arguments[param.name], 0, size)

    has_value = function.returns.type not in (model.status, "void")
    response = 1 if has_value else 0
    if has_value:
        after[api.RETURNED] = response
    signature = (
        f"{memory.c_type(function.returns)}(*)({', '.join(map(memory.c_type, function.params))})"
    )
    ffi.cast(signature, address)(*(arguments.get(it.name, 0) for it in function.params))
    assert not pending_writes, f"{function.name} did not arrive"
    return after


def variants(samples, function):
    """One set of arguments, or one for each query that the function answers."""
    fixed = {function.status_param: 0} if function.status_param else {}
    for param in function.params:
        if param.content == "info":
            for query in set(samples.selector_type(param, function.params).values.values()) or [0]:
                yield samples.members(function.params, None, fixed | {param.selector: query})
            return
    yield samples.members(function.params, None, fixed)


def served_by_name(name, library, function_name):
    """Through the API's own way of asking, which is where the tracer gets to see the pointer."""
    global response
    if name == "cl":
        response = address_of(respond)
        ask = library.clGetExtensionFunctionAddressForPlatform
        ask.restype = ctypes.c_size_t
        return ask(None, function_name.encode())
    response, found = 0, ctypes.c_size_t(address_of(respond))
    library.zeDriverGetExtensionFunctionAddress(None, function_name.encode(), ctypes.byref(found))
    return found.value


def main(name, output, path=ur.soname):
    library = ctypes.CDLL(path)
    if name == "ur":
        ur.urLoaderInit()
        model = ur.api
    else:
        ctypes.c_size_t.in_dll(library, "respond").value = address_of(respond)
        model = api.load(name)
    samples, passed = Samples(model), []
    for function in model.functions.values():
        serves = any(it.content == "entry" for it in (*function.params, function.returns))
        if serves or UR_OWN.fullmatch(function.name):
            continue
        if function.by_name:
            address = served_by_name(name, library, function.name)
        else:
            address = ctypes.cast(library[function.name], ctypes.c_void_p).value
        for values in variants(samples, function):
            passed.append((function.name, call(model, function, address, values)))
    Path(output).write_bytes(pickle.dumps(passed))


main(*sys.argv[1:])
