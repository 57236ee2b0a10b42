"""Each type name has one meaning in the package."""

import ast
import re
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "harness/callproof"
FACADES = {"Trace": ["_public.py", "trace/trace.py"]}


def type_names(source):
    """Its classes, and its aliases: whatever it assigns to a name in CamelCase."""
    module = ast.parse(source)
    yield from (it.name for it in ast.walk(module) if isinstance(it, ast.ClassDef))
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                if re.fullmatch(r"_?[A-Z]+[a-z][A-Za-z0-9]*", name):
                    yield name


def defined_twice(sources):
    homes = defaultdict(list)
    for path, source in sorted(sources.items()):
        for name in type_names(source):
            homes[name.lstrip("_")].append(path)
    return {name: paths for name, paths in homes.items() if len(paths) > 1}


def test_no_type_name_is_defined_twice():
    sources = {str(it.relative_to(PACKAGE)): it.read_text() for it in PACKAGE.rglob("*.py")}
    assert defined_twice(sources) == FACADES


def test_classes_and_aliases_count_and_constants_do_not():
    sources = {
        "a.py": "class Kind: ...\nIds = list[int]\nLIMIT = 1",
        "b.py": "_Kind = str\nIds: TypeAlias = set[int]\nLIMIT = 2",
    }
    assert defined_twice(sources) == {"Kind": ["a.py", "b.py"], "Ids": ["a.py", "b.py"]}
