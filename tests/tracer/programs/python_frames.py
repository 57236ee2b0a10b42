"""Makes calls from many kinds of frame, and prints what Python itself says of each stack."""

import asyncio
import ctypes
import json
import sys
import threading

ze = ctypes.CDLL("libze_loader.so.1")
driver, context = ctypes.c_void_p(), ctypes.c_void_p()
assert not ze.zeInit(0) | ze.zeDriverGet(ctypes.byref(ctypes.c_int(1)), ctypes.byref(driver))
assert not ze.zeContextCreate(driver, (ctypes.c_uint64 * 3)(0xD), ctypes.byref(context))
sort = ctypes.CDLL(None).qsort
stacks = []


def call():
    stacks.append(stack := [])
    frame = sys._getframe(1)
    while frame:
        code = frame.f_code
        stack.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    ze.zeMemFree(context, ctypes.c_void_p(len(stacks)))


class Größe:
    def __init__(self):
        call()


def generator():
    yield call()
    yield from map(lambda _: call(), [0])  # noqa: C417


async def coroutine():
    await asyncio.sleep(0)
    call()


def hot():
    for _ in range(40):  # until the interpreter has specialized it
        Größe()


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(first, second):
    call()
    return 0


call()
sort(ctypes.create_string_buffer(2), 2, 1, compare)
list(generator())
asyncio.run(coroutine())
hot()
for cell in range(20):  # each code object is likely to get the address of the last
    exec(compile("\n" * (cell % 2 * 300) + "call()", f"cell-{cell // 2}-日本", "exec"))
thread = threading.Thread(target=hot)
thread.start()
thread.join()
print(json.dumps(stacks))


def spin():
    while True:
        ze.zeMemFree(context, None)


threading.Thread(target=spin, daemon=True).start()
ctypes.CDLL(None)["__cxa_atexit"](ze.zeInit, None, None)  # called once Python has shut down
sys.exit(0)
