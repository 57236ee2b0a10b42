"""Profiles: YAML files that say which GPU and driver the software device presents itself as."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from callproof.errors import CallproofError, explained
from callproof.yamlfile import document, is_yaml
from callproof.yamlfile.diagnostics import Diagnostics
from callproof.yamlfile.document import Node, Scalar, Table
from callproof.yamlfile.reader import Reader, trap_in

_SHIPPED = Path(__file__).with_name("profiles")

_Encoder = Callable[[Reader, Node], str]
"""Spells a value as the device reads it."""


class _BadValue(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


def profile_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def profile_variables(name_or_path: str) -> dict[str, str]:
    """The variables through which the software device reads a profile."""
    path, diagnostics = _locate(name_or_path), Diagnostics()
    with explained(f"cannot read the device profile {path}"):
        root = document.read(path, diagnostics)
    if not isinstance(root, Table):
        diagnostics.stop(root.source, "the profile is not a mapping", "begin with `based_on: bmg`")
    reader = Reader(diagnostics, {})
    settings = dict(reader.table(root.without_anchors(), ("based_on", *_KEYS), "a profile").values)
    based_on = settings.pop("based_on", None)
    base = based_on and reader.choice(based_on, "device profile", profile_names())
    variables = {
        f"CALLPROOF_DEVICE_{_KEYS[key][0]}": _encode(reader, key, node)
        for key, node in settings.items()
    }
    diagnostics.raise_any()
    return profile_variables(base) | variables if base else variables


def _locate(name_or_path: str) -> Path:
    if is_yaml(name_or_path):
        return Path(name_or_path)
    if name_or_path not in profile_names():
        raise CallproofError(
            f"there is no device profile named {name_or_path!r}",
            f"The profiles are {', '.join(profile_names())}; soft:FILE.yaml reads one of your own.",
        )
    return _SHIPPED / f"{name_or_path}.yaml"


def _encode(reader: Reader, key: str, node: Node) -> str:
    _, encode, example = _KEYS[key]
    try:
        return encode(reader, node)
    except _BadValue as bad:
        text = bad.node.text if isinstance(bad.node, Scalar) else ""
        remedy = trap_in(text) if text.isdecimal() else None
        problem = f"this is not a value for {key}"
        reader.diagnostics.add(bad.node.source, problem, remedy or f"write `{key}: {example}`")
        return ""


def _matching(pattern: str, _: Reader, node: Node) -> str:
    if not isinstance(node, Scalar) or not re.fullmatch(pattern, node.text.lower(), re.ASCII):
        raise _BadValue(node)
    return node.text.lower()


_number = partial(_matching, r"0x[0-9a-f]{1,8}|0|[1-9]\d{0,8}")
_count = partial(_matching, r"[1-9]\d?")
_version = partial(_matching, r"\d{1,4}\.\d{1,4}")
_driver_version = partial(_matching, r"\d{1,3}\.\d{1,3}\.\d{1,5}")


def _switch(reader: Reader, node: Node) -> str:
    return str(int(reader.flag(node)))


def _pairs(names: str, encode: _Encoder, reader: Reader, node: Node) -> str:
    if not isinstance(node, Table):
        raise _BadValue(node)
    for name, source in node.keys.items():
        if not re.fullmatch(names, name, re.ASCII):
            raise _BadValue(Scalar(source, name))
    return ",".join(f"{name}:{encode(reader, value)}" for name, value in node.values.items())


_extensions = partial(_pairs, r"\w+", _version)


def _queue_groups(reader: Reader, node: Node) -> str:
    items = reader.items(node, may_be_empty=True)
    groups = [_pairs("compute|copy", _count, reader, item) for item in items]
    if not all(groups) or not any("compute" in group for group in groups):
        raise _BadValue(node)
    return ",".join(groups)


_KEYS: dict[str, tuple[str, _Encoder, str]] = {
    "device_id": ("ID", _number, "0xe20b"),
    "ip_version": ("IP_VERSION", _number, "0x05004000"),
    "integrated": ("INTEGRATED", _switch, "false"),
    "images": ("IMAGES", _switch, "false"),
    "linear_sub_groups": ("LINEAR_SUB_GROUPS", _switch, "true"),
    "api_version": ("API_VERSION", _version, "1.15"),
    "driver_version": ("DRIVER_VERSION", _driver_version, "1.15.39122"),
    "queue_groups": ("QUEUE_GROUPS", _queue_groups, "[compute: 1, copy: 1]"),
    "mutable_flags": ("MUTABLE_FLAGS", _number, "0x7f"),
    "graph_flags": ("GRAPH_FLAGS", _number, "1"),
    "extensions": ("EXTENSIONS", _extensions, "{ZE_experimental_module_program: 1.0}"),
    "devices": ("COUNT", _count, "2"),
    "tiles": ("TILES", partial(_matching, "[1-4]"), "2"),
    "hierarchy": ("HIERARCHY", partial(_matching, "composite|flat|combined|none"), "flat"),
    "peer_access": ("PEER_ACCESS", _switch, "false"),
    "system_memory": ("SYSTEM_MEMORY", _switch, "true"),
    "strict_memory": ("STRICT_MEMORY", _switch, "true"),
    "schedule": ("SCHEDULE", partial(_matching, "eager|lazy|reverse|random"), "lazy"),
    "seed": ("SEED", _number, "7"),
}
