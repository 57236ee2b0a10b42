"""Prints random OpenCL C kernels with the parameters of shapes.cl: `generate.py SEED COUNT`."""

import random
import sys

chance = random.Random(int(sys.argv[1]))
IDS = ["get_global_id(0)", "get_global_id(1)", "get_local_id(0)", "get_group_id(0)", "n"]
TYPES = ["int", "uint", "long", "ulong", "short", "uchar", "char"]


def expression(names, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice([*names, *names[-2:], str(chance.randrange(1, 40))])
    a, b, k = expression(names, depth - 1), expression(names, depth - 1), chance.randrange(1, 9)
    cast = chance.choice(TYPES)
    # Unsigned where a signed overflow would leave the compiler free to do anything.
    return chance.choice(
        [
            *[f"(int)((uint){a} + (uint){b})", f"(int)((uint){a} - (uint){b})"] * 2,
            *[f"(int)((uint){a} * {k})", f"({a} / {k})", f"({a} % {k})", f"({a} >> {k % 4})"],
            *[f"({a} & {chance.choice([3, 12, 255, -8])})", f"({a} | {k})", f"({a} ^ {b})"],
            *[f"(int)({cast}){a}", f"min({a}, {b})", f"max({a}, {b})", f"(int)((uint){a} * {b})"],
            f"({condition(names, depth - 1)} ? {a} : {b})",
            f"(in[{a} & 1023] & 15)" if chance.random() < 0.3 else a,
        ]
    )


def condition(names, depth):
    a, b = expression(names, depth), expression(names, depth)
    unsigned = "(uint)" * (chance.random() < 0.3)
    return f"({unsigned}{a} {chance.choice(['<', '<', '<=', '>', '>=', '==', '!='])} {b})"


def statement(names, depth, in_loop=False):
    def inner(more=(), loop=in_loop):
        count = chance.randrange(1, 3)
        return " ".join(statement([*names, *more], depth - 1, loop) for _ in range(count))

    i, index = f"i{depth}", expression(names, 2)
    kinds = ["store", "store", "call", "leave", "move"] + ["if", "else", "for", "for"] * 2 * depth
    match chance.choice(kinds):
        case "store":
            cast = chance.choice(TYPES)
            return f"if ((uint){index} < 9000) ((global {cast} *)out)[{index}] = 1;"
        case "call":
            return f"put(&view, (short){index} / 4);"
        case "leave":
            jump = chance.choice(["break", "continue"]) if in_loop else "return"
            return f"if {condition(names, 1)} {jump};"
        case "move":
            return chance.choice([f"view.step = {index} & 1;", f"x = (short){index};"])
        case "if":
            return f"if {condition(names, 1)} {{ {inner()} }}"
        case "else":
            return f"if {condition(names, 1)} {{ {inner()} }} else {{ {inner()} }}"
    start, stop = (f"clamp({expression(names, 1)}, -20, 50)" for _ in range(2))
    head = f"for (int {i} = {start}, end = {stop}; {i} < end; {i} += {chance.randrange(1, 4)})"
    return f"{head} {{ {inner([i], True)} }}"


print("typedef struct { short step; int *data; } View;")
print("__attribute__((noinline)) void put(View *view, int at) { view->data[at * view->step] = 1; }")
for number in range(int(sys.argv[2])):
    names = [f"(int){it}" for it in IDS] + ["x", "(int)get_global_id(0)"]
    body = " ".join(statement(names, 2) for _ in range(2))
    print(f"kernel void k{number}(global int *out, global const int *in, int n)")
    print(f"{{ View view = {{1, out}}; int x = 2; {body} }}")
