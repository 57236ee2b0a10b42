"""Profiles: YAML files that say which GPU and driver the software device presents itself as."""

import re
from collections.abc import Callable
from pathlib import Path

from callproof.errors import CallproofError, explained

_SHIPPED = Path(__file__).with_name("profiles")


def profile_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def profile_variables(name_or_path: str) -> dict[str, str]:
    """The variables through which the software device reads a profile."""
    variables = {}
    for key, value in (settings := _read(_locate(name_or_path))).items():
        if key == "based_on":
            continue
        if key not in _KEYS:
            raise CallproofError(
                f"{name_or_path}: a profile has no key {key!r}",
                f"The keys are based_on, {', '.join(_KEYS)}.",
            )
        variable, encode, example = _KEYS[key]
        try:
            variables[f"CALLPROOF_DEVICE_{variable}"] = encode(value)
        except ValueError:
            raise CallproofError(
                f"{name_or_path}: {value!r} is not a value for {key}", f"Write `{key}: {example}`."
            ) from None
    if "based_on" not in settings:
        return variables
    if settings["based_on"] not in profile_names():
        raise _unknown(settings["based_on"])
    return profile_variables(str(settings["based_on"])) | variables


def _locate(name_or_path: str) -> Path:
    if name_or_path.endswith((".yaml", ".yml")):
        return Path(name_or_path)
    if name_or_path not in profile_names():
        raise _unknown(name_or_path)
    return _SHIPPED / f"{name_or_path}.yaml"


def _unknown(name: object) -> CallproofError:
    return CallproofError(
        f"there is no device profile named {name!r}",
        f"The profiles are {', '.join(profile_names())}; soft:FILE.yaml reads one of your own.",
    )


def _read(path: Path) -> dict[str, object]:
    import yaml

    try:
        with explained(f"cannot read the device profile {path}"), path.open("rb") as file:
            # Every scalar stays text, or version 1.10 would become the number 1.1.
            settings = yaml.load(file, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise CallproofError(f"the device profile {path} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise CallproofError(
            f"the device profile {path} is not a mapping", "Start it with `based_on: bmg`."
        )
    return settings


def _matching(pattern: str) -> Callable[[object], str]:
    def encode(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError
        return value

    return encode


_number = _matching(r"0x[0-9a-fA-F]{1,8}|0|[1-9]\d{0,8}")
_count = _matching(r"[1-9]\d?")
_version = _matching(r"\d{1,4}\.\d{1,4}")


def _switch(value: object) -> str:
    return str(int(_matching("true|false")(value) == "true"))


def _pairs(mapping: object, key: str, encode: Callable[[object], str]) -> str:
    if not isinstance(mapping, dict):
        raise ValueError
    return ",".join(f"{_matching(key)(name)}:{encode(value)}" for name, value in mapping.items())


def _extensions(value: object) -> str:
    return _pairs(value, r"\w+", _version)


def _queue_groups(value: object) -> str:
    if not isinstance(value, list) or not all(value):
        raise ValueError
    groups = ",".join(_pairs(group, "compute|copy", _count) for group in value)
    if "compute" not in groups:
        raise ValueError
    return groups


_KEYS: dict[str, tuple[str, Callable[[object], str], str]] = {
    "device_id": ("ID", _number, "0xe20b"),
    "ip_version": ("IP_VERSION", _number, "0x05004000"),
    "integrated": ("INTEGRATED", _switch, "false"),
    "api_version": ("API_VERSION", _version, "1.15"),
    "driver_version": ("DRIVER_VERSION", _matching(r"\d{1,3}\.\d{1,3}\.\d{1,5}"), "1.15.39122"),
    "queue_groups": ("QUEUE_GROUPS", _queue_groups, "[compute: 1, copy: 1]"),
    "mutable_flags": ("MUTABLE_FLAGS", _number, "0x7f"),
    "graph_flags": ("GRAPH_FLAGS", _number, "1"),
    "extensions": ("EXTENSIONS", _extensions, "{ZE_experimental_module_program: 1.0}"),
    "devices": ("COUNT", _count, "2"),
    "schedule": ("SCHEDULE", _matching("eager|lazy|random"), "lazy"),
    "seed": ("SEED", _number, "7"),
}
