"""What the tracer's notes say of a process: its libraries, and the APIs that it hid."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from callproof.api.catalog import CUSTOM_RELEASE
from callproof.trace.metadata import filtered, unreached
from callproof.trace.spool import Image, Spool

Model = tuple[str, str]
"""An API's name and release."""

_TracerNotes = Mapping[str, list[str]]
_PARTS = {
    "ur": ("ur-part", "ur-started"),
    "ze": ("ze-loader", "ze-driver", "ze-layer"),
    "cl": ("cl-loader", "cl-driver"),
}
"""The notes that show a process to have each API."""
_TITLES = {"ze": "Level Zero", "cl": "OpenCL"}


def describe_process(
    image: Image, manifest: Mapping[str, Any], models: set[Model]
) -> dict[str, Any]:
    notes, called = image.notes, {api for api, _ in models}
    unrecorded = {}
    if notes["ur-started"] and not notes["ur-reported"]:
        unrecorded["ur"] = (
            "UR started but reported no calls: it needs XPTI's libxptifw.so beside it or on "
            "LD_LIBRARY_PATH, a build with tracing, and UR_ENABLE_LAYERS as callproof set it"
        )
    for api in _TITLES:
        if reason := next(_escapes(api, notes, called, manifest), None):
            unrecorded[api] = reason
    has_own_ur = ("ur", CUSTOM_RELEASE) in models
    return {
        "pid": image.pid,
        "executable": "".join(notes["executable"]),
        "ur_release": max((release for api, release in models if api == "ur"), default=None),
        "libraries": notes["library"] + notes["driver"],
        "apis": [api for api, kinds in _PARTS.items() if any(notes[it] for it in kinds)],
        "inherited": _inherited(notes),
        "unrecorded": unrecorded,
    } | ({"ur_functions": sorted(manifest["own_ur"]["functions"])} if has_own_ur else {})


def _inherited(notes: _TracerNotes) -> list[str]:
    """A driver that the process has and did not load came through `fork`, and UR along with it."""
    apis = [api for api in _TITLES if set(notes[f"{api}-driver"]) - set(notes["driver"])]
    return ["ur", *apis] if apis and notes["ur-started"] else apis


def _escapes(
    api: str, notes: _TracerNotes, called: set[str], manifest: Mapping[str, Any]
) -> Iterator[str]:
    """Why calls of Level Zero or OpenCL may have gone around the tracer."""
    title = _TITLES[api]
    for loader in notes[f"{api}-loader"]:
        if loader in notes["unreachable"]:
            yield f"the system did not let the tracer take hold of {PurePath(loader).name}"
    for name in notes[f"{api}-table"]:
        yield f"a {title} driver served {name} as a table, and calls through that are not recorded"

    bypass = f"the {title} driver {{}} was used without going through a loader"
    for driver in notes[f"{api}-bypassed"]:
        yield bypass.format(PurePath(driver).name)
    # OpenCL's loader opens its drivers at its first call, which a filter may have left out.
    if notes["cl-loader"] and any(_hidden("cl", manifest)):
        called = called | {"cl"}
    for driver in _silent_drivers(api, notes, called):
        hidden = _hidden(api, manifest)
        if not all(hidden):
            filters = ", or the filters left out all its calls" if any(hidden) else ""
            yield bypass.format(PurePath(driver).name) + filters


def _hidden(api: str, manifest: Mapping[str, Any]) -> list[bool]:
    """For each function, whether the filters left it out."""
    run, names = manifest["run"], next(names for it, _, names in manifest["tables"] if it == api)
    return [bool(filtered(run["only"], run["skip"], api, name)) for name in names]


def _silent_drivers(api: str, notes: _TracerNotes, called: set[str]) -> list[str]:
    """Those whose API has no call, unless they were loaded for the other API."""
    if api in called or (api == "cl" and notes["ze-driver"]):
        return []
    serves_opencl = notes["cl-driver"] if "cl" in called else []
    return [
        it for it in notes[f"{api}-driver"] if it in notes["driver"] and it not in serves_opencl
    ]


def warnings_of(spool: Spool) -> list[str]:
    def noted(kind: str) -> list[str]:
        return sorted({text for image in spool.images for text in image.notes[kind]})

    return [
        *spool.manifest["warnings"],
        *map(unreached, spool.unreached),
        *(
            f"{library} is no known release of UR, so its calls are recorded as {header} "
            "declares them"
            for library, _, header in (it.partition("\n") for it in noted("ur-by-header-beside"))
        ),
        *(
            f"{library} is no known release of UR, so its calls are recorded without their "
            "arguments. Record with --ur-header path/to/ur_api.h"
            for library in noted("unknown-ur")
        ),
    ]
