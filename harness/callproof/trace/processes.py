"""What the tracer's notes say of a process: its libraries, and the APIs that it hid."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from callproof.trace.metadata import filtered
from callproof.trace.spool import Image, Spool

Model = tuple[str, str]
"""An API's name and release."""


def describe_process(
    image: Image, manifest: Mapping[str, Any], models: set[Model]
) -> dict[str, Any]:
    notes, run = image.notes, manifest["run"]
    functions = {api: names for api, _, names in manifest["tables"]}

    def loaded(kind: str, *names: str) -> bool:
        return any(PurePath(path).name.startswith(names) for path in notes[kind])

    unrecorded = {}
    if notes["ur-started"] and not notes["ur-reported"]:
        unrecorded["ur"] = (
            "UR started but reported no calls: it needs XPTI's libxptifw.so beside it or on "
            "LD_LIBRARY_PATH, a build with tracing, and UR_ENABLE_LAYERS as callproof set it"
        )
    if notes["driver"] and not any(api == "ze" for api, _ in models):
        hidden = [filtered(run["only"], run["skip"], "ze", name) for name in functions["ze"]]
        if not all(hidden):
            unrecorded["ze"] = "a Level Zero driver was used without going through libze_loader.so"
            unrecorded["ze"] += ", or the filters left out all its calls" if any(hidden) else ""
    for api, loader in ("ze", "libze_loader"), ("cl", "libOpenCL"):
        if loaded("unreachable", loader):
            unrecorded[api] = f"the system did not let the tracer take hold of {loader}"
    has_own_ur = manifest["own_ur"] and any(api == "ur" for api, _ in models)
    return {
        "pid": image.pid,
        "executable": "".join(notes["executable"]),
        "ur_release": max((release for api, release in models if api == "ur"), default=None),
        "libraries": notes["library"] + notes["driver"] + notes["unreachable"],
        "unrecorded": unrecorded,
    } | ({"ur_functions": functions["ur"]} if has_own_ur else {})


def warnings_of(spool: Spool) -> list[str]:
    unknown = sorted({path for image in spool.images for path in image.notes["unknown-ur"]})
    return list(spool.manifest["warnings"]) + [
        f"{path} is no known release of UR, so its calls are recorded without their arguments. "
        "Record with --ur-header path/to/ur_api.h"
        for path in unknown
    ]
