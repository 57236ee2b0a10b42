"""What the driver said about itself, as far as the workload asked."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from callproof.trace.call import Call
from callproof.trace.metadata import DriverInfo

Answered = Callable[[str], Iterable[Call]]
"""The first few successful calls of a function."""


def driver_info(answered: Answered) -> DriverInfo:
    devices = list(_structs(answered("zeDeviceGetProperties"), "pDeviceProperties"))
    drivers = _structs(answered("zeDriverGetProperties"), "pDriverProperties")
    extensions = _structs(answered("zeDriverGetExtensionProperties"), "pExtensionProperties")
    links = [it for device in devices for it in _listed(device.get("pNext"))]
    names = [device.get("name") for device in devices]
    versions = [_driver_version(driver.get("driverVersion")) for driver in drivers]
    opencl = list(answered("clGetDeviceInfo")) if not names else []
    offered = (_first_text(_answers(opencl, "CL_DEVICE_EXTENSIONS")) or "").split()
    return DriverInfo(
        device_name=_first_text([*names, *_answers(opencl, "CL_DEVICE_NAME")]),
        version=_first_text([*versions, *_answers(opencl, "CL_DRIVER_VERSION")]),
        extensions=tuple(sorted({*offered, *(str(it.get("name")) for it in extensions)})),
        ip_versions=tuple(sorted({it["ipVersion"] for it in links if "ipVersion" in it})),
    )


def _structs(calls: Iterable[Call], param: str) -> Iterator[dict[str, Any]]:
    for call in calls:
        yield from _listed(call.args.get(param))


def _listed(value: object) -> list[dict[str, Any]]:
    return [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, dict)]


def _answers(calls: Iterable[Call], query: str) -> Iterator[object]:
    return (it.args.get("param_value") for it in calls if it.args.get("param_name") == query)


def _first_text(values: Iterable[object]) -> str | None:
    return next((value for value in values if value and isinstance(value, str)), None)


def _driver_version(packed: object) -> str | None:
    if not isinstance(packed, int):
        return None
    return f"{packed >> 24}.{packed >> 16 & 0xFF}.{packed & 0xFFFF}"
