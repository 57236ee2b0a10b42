"""What `--anonymous` takes out of the description of a run."""

import re
from typing import Any

_FOLDERS = re.compile(r"(?<![\w.])(?:/[^/:,\s'\"]+)+/")


def anonymous(facts: Any) -> Any:
    """Without the host's name and without the folders of any path."""
    if isinstance(facts, str):
        return _FOLDERS.sub("", facts)
    if isinstance(facts, dict):
        return {key: None if key == "host" else anonymous(it) for key, it in facts.items()}
    return [anonymous(it) for it in facts] if isinstance(facts, list | tuple) else facts
