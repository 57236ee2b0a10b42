"""Reads the YAML that users write: text with positions, and all of its mistakes at once."""


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))
