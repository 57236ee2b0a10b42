"""Reads `workload`."""

import shlex
from pathlib import Path

from callproof.errors import CallproofError
from callproof.expect.model import Workload
from callproof.recorder.injection import Injection
from callproof.yamlfile.document import List, Node, Scalar, Table
from callproof.yamlfile.reader import Reader, variable_in

WORKLOAD_KEYS = (
    "run",
    "source",
    "flags",
    "args",
    "env",
    "stdout",
    "stderr",
    "mask",
    "inject",
    "exit",
    "timeout",
)
WORKLOAD_FINDINGS = ("exit", "timeout", "stdout", "stderr")

_SHELL_OPERATORS = frozenset({"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"})
_MAX_TIMEOUT_S = 1_000_000


def read_workload(reader: Reader, node: Node, folder: Path) -> Workload:
    table = reader.table(node, WORKLOAD_KEYS, "`workload`")
    parts = table.values
    if "source" not in parts and isinstance(node, Table):
        reader.required(table, "run", "a workload without `source`")
    for key in ("source", "flags", "args") if "run" in parts else ():
        if key in parts:
            remedy = "give the whole command in `run`, or a `source` to build"
            reader.diagnostics.add(table.keys[key], f"`{key}` does not go with `run`", remedy)
    run = _words(reader, parts.get("run"))
    if "run" in parts and not (run and run[0]):
        reader.diagnostics.add(table.keys["run"], "the command is empty", "write [PROGRAM, ARG...]")
    return Workload(
        node.source,
        run=run,
        program=folder / reader.word(parts["source"]) if "source" in parts else None,
        flags=_words(reader, parts.get("flags")),
        args=_words(reader, parts.get("args")),
        env=_environment(reader, parts["env"]) if "env" in parts else {},
        stdout=reader.regex(parts["stdout"]) if "stdout" in parts else None,
        stderr=reader.regex(parts["stderr"]) if "stderr" in parts else None,
        masks=tuple(map(reader.regex, reader.items(parts["mask"]))) if "mask" in parts else (),
        inject=_injections(reader, parts["inject"]) if "inject" in parts else (),
        exit=_exit_status(reader, parts["exit"]) if "exit" in parts else 0,
        timeout=_timeout(reader, parts["timeout"]) if "timeout" in parts else None,
    )


def _words(reader: Reader, node: Node | None) -> tuple[str, ...]:
    """A list, with the lists in it spliced in, or one line split as a shell would."""
    if node is None:
        return ()
    if isinstance(node, List):
        groups = (item.items if isinstance(item, List) else (item,) for item in node.items)
        return tuple(_word(reader, word) for group in groups for word in group)
    try:
        words = shlex.split(_word(reader, node))
    except ValueError as error:
        reader.diagnostics.add(node.source, f"cannot split this: {error}", "write it as a list")
        return ("?",)
    if _SHELL_OPERATORS.intersection(words):
        reader.diagnostics.add(node.source, "no shell runs this line", 'write [sh, -c, "..."]')
    return tuple(words)


def _word(reader: Reader, node: Node) -> str:
    # Within a longer word, a `$name` that the matrix lacks may be meant for a shell.
    return reader.text(node) if variable_in(node) else reader.prose(node)


def _environment(reader: Reader, node: Node) -> dict[str, str | None]:
    if not isinstance(node, Table):
        reader.diagnostics.add(node.source, "`env` must be a mapping", "write {NAME: VALUE}")
        return {}
    for name, source in node.keys.items():
        if not name or "=" in name or "\0" in name:
            reader.diagnostics.add(source, f"`{name}` cannot name a variable", "write NAME: VALUE")
    return {
        name: None if isinstance(value, Scalar) and value.null else reader.text(value)
        for name, value in node.values.items()
    }


def _injections(reader: Reader, node: Node) -> tuple[str, ...]:
    """A null stands for none, as in a row of the matrix that is the control."""
    injections = []
    for item in reader.items(node, may_be_empty=True):
        before = reader.diagnostics.count
        text = "" if isinstance(item, Scalar) and item.null else reader.text(item)
        try:
            if text and reader.diagnostics.count == before:
                injections.append(str(Injection.parse(text)))
        except CallproofError as error:
            remedy = error.remedy[0].lower() + error.remedy[1:].removesuffix(".")
            reader.diagnostics.add(item.source, error.cause, remedy)
    return tuple(injections)


def _exit_status(reader: Reader, node: Node) -> int:
    status = reader.number(node) or 0
    if status not in range(256):
        remedy = "give 0 to 255; a signal counts as 128 plus its number"
        reader.diagnostics.add(node.source, f"{status} is not an exit status", remedy)
    return int(status)


def _timeout(reader: Reader, node: Node) -> float | None:
    seconds = reader.number(node)
    if seconds is not None and not 0 < seconds <= _MAX_TIMEOUT_S:
        remedy = f"give seconds, above 0 and up to {_MAX_TIMEOUT_S}"
        reader.diagnostics.add(node.source, "this timeout is out of range", remedy)
    return seconds
