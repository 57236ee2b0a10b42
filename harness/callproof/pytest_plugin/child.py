"""Calling a Python function in a process of its own, where the tracer can watch it.

Run as a script, this is that process. It imports the function's module afresh.
"""

import importlib.util
import pickle
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType


def command_for(function: FunctionType, args: Sequence[object], request: Path) -> list[str]:
    """The command that calls `function(*args)`, having written what it needs to `request`."""
    module = sys.modules[function.__module__]
    code = function.__code__
    # A function inside a test has no name to import: it is found by its line, and rebuilt.
    nested = getattr(module, function.__name__, None) is not function
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    state = (cells, function.__defaults__, function.__kwdefaults__) if nested else None
    place = (code.co_qualname, code.co_firstlineno) if nested else (function.__name__, 0)
    # The values may be of the module's own classes, so they are unpickled after its import.
    values = pickle.dumps((args, state))
    request.write_bytes(pickle.dumps((sys.path, module.__name__, module.__file__, place, values)))
    return [sys.executable, "-P", __file__, str(request)]


def _call(request: Path) -> None:
    sys.path[:], module_name, file, (name, line), values = pickle.loads(request.read_bytes())
    module = _import(module_name, file)
    args, state = pickle.loads(values)
    if state is None:
        getattr(module, name)(*args)
        return
    cells, defaults, keyword_defaults = state
    codes = _codes_in(compile(Path(file).read_bytes(), file, "exec"))
    found = [code for code in codes if (code.co_qualname, code.co_firstlineno) == (name, line)]
    if len(found) != 1:
        sys.exit(f"cannot tell which function is {name} at {file}:{line}; define it with `def`")
    function = FunctionType(found[0], vars(module), None, defaults, tuple(map(CellType, cells)))
    function.__kwdefaults__ = keyword_defaults
    function(*args)


def _import(name: str, file: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


if __name__ == "__main__":
    _call(Path(sys.argv[1]))
