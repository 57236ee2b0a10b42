"""The devices that a workload used, and what their drivers said of them, as far as it asked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from callproof.api.semantics import Action
from callproof.trace.block import Ints
from callproof.trace.call import Call
from callproof.trace.metadata import DeviceInfo, DriverInfo

if TYPE_CHECKING:
    from callproof.trace.trace import Trace

# Every verb prints the stack, so only a sample of each function's calls is read.
_FIRST_BATCHES = 16
_LAST_CALLS = 100_000
_CALLS_AT_EACH_END = 1000
_REPEATS_READ = 32
"""Of the calls that ask one thing of one device."""

_QUERIES = {  # the parameters for: what it asks about, what it asks, and the answer
    "zeDeviceGetProperties": ("hDevice", "", "pDeviceProperties"),
    "zeDriverGetProperties": ("hDriver", "", "pDriverProperties"),
    "zeDriverGetExtensionProperties": ("hDriver", "", "pExtensionProperties"),
    "clGetDeviceInfo": ("device", "param_name", "param_value"),
    "clGetPlatformInfo": ("platform", "param_name", "param_value"),
    "urDeviceGetInfo": ("hDevice", "propName", "pPropValue"),
}
_LISTINGS = {  # the parameters for: a driver, platform or device, and the devices that it has
    "zeDeviceGet": ("hDriver", "phDevices"),
    "zeDeviceGetSubDevices": ("hDevice", "phSubdevices"),
    "clGetDeviceIDs": ("platform", "devices"),
    "clCreateSubDevices": ("in_device", "out_devices"),
}
_KINDS = {"GPU": "GPU", "CPU": "CPU", "VPU": "NPU", "FPGA": "FPGA", "ACCELERATOR": "accelerator"}


class _Subject(NamedTuple):
    """A device, a driver or a platform."""

    process: int
    api: str
    handle: int


def driver_info(trace: "Trace") -> DriverInfo:
    """A device is used once it has a queue. Failing that, it must be the only one in sight."""
    answers, queues = _Answers(trace), list(_queues(trace))
    used = {it: answers.about(it) for it in dict.fromkeys(device for device, _ in queues)}
    devices = [it for it in used.values() if it.api != "ur"]
    names = _names(devices) or _names(used.values())
    if not devices:
        asked = [answers.about(it) for it in answers.subjects("ze") or answers.subjects("cl")]
        devices = [it for it in asked if it.name in names] or ([] if names else _if_alike(asked))
        names = names or _names(it for it in devices if it.name)
    return DriverInfo(
        device_name=" and ".join(names) or None,
        devices=tuple(devices),
        under_ur=frozenset(device.api for device, under_ur in queues if under_ur),
        ip_versions=answers.ip_versions(),
    )


def _if_alike(devices: list[DeviceInfo]) -> list[DeviceInfo]:
    names, kinds = {it.name for it in devices}, {it.kind for it in devices}
    return devices if len(names - {None}) <= 1 and len(kinds - {None}) <= 1 else []


def _names(devices: Iterable[DeviceInfo]) -> tuple[str, ...]:
    names = dict.fromkeys(device.name for device in devices)
    return tuple(name or "an unnamed device" for name in names) if any(names) else ()


def _queues(trace: "Trace") -> Iterator[tuple[_Subject, bool]]:
    """The device of each queue and immediate list, and whether UR made it."""
    making = (Action.CREATE_QUEUE, Action.CREATE_IMMEDIATE_LIST)
    for name in dict.fromkeys(it.name for it in trace.functions if it.row.action in making):
        for call in _sample(trace, name):
            caller = "" if call.parent is None else trace[call.parent].name
            # v1 gives a context a list on its first device, and SYCL's context has them all.
            # The software device makes OpenCL queues of its own.
            if not caller.startswith(("urContextCreate", "ze")) and (
                device := _subject(call, call.traced.row.uses.get("device", ""))
            ):
                yield device, caller.startswith("ur")


class _Answers:
    """The queries of a trace by what they ask. An answer is decoded only when it is wanted."""

    def __init__(self, trace: "Trace") -> None:
        self._trace = trace
        self._calls: dict[tuple[_Subject, str], list[int]] = defaultdict(list)
        self._owners: dict[_Subject, _Subject] = {}
        self._listed_as: dict[_Subject, str] = {}
        for name, (about, question, _) in _QUERIES.items():
            for call in _sample(trace, name):
                if subject := _subject(call, about):
                    self._calls[subject, str(call.args.get(question, name))].append(call.id)
        for name, (about, parts) in _LISTINGS.items():
            for call in _sample(trace, name):
                for handle in _listed(call.args.get(parts), int):
                    part = _Subject(call.process, call.api, int(handle))
                    if owner := _subject(call, about):
                        self._owners[part] = owner
                    if kind := _kind(call.args.get("device_type")):
                        self._listed_as[part] = kind

    def subjects(self, api: str) -> list[_Subject]:
        return list(dict.fromkeys(subject for subject, _ in self._calls if subject.api == api))

    def about(self, device: _Subject) -> DeviceInfo:
        def answer(question: str) -> Any:
            return self._answer(device, question)

        if device.api == "ur":
            return DeviceInfo("ur", device.handle, answer("UR_DEVICE_INFO_NAME"))
        if device.api == "cl":
            return DeviceInfo(
                "cl",
                device.handle,
                name=answer("CL_DEVICE_NAME"),
                kind=_kind(answer("CL_DEVICE_TYPE")) or self._listed_as.get(device),
                platform=answer("CL_PLATFORM_NAME"),
                driver_version=answer("CL_DRIVER_VERSION"),
                extensions=tuple((answer("CL_DEVICE_EXTENSIONS") or "").split()),
            )
        properties = answer("zeDeviceGetProperties") or {}
        driver = answer("zeDriverGetProperties") or {}
        extensions = _listed(answer("zeDriverGetExtensionProperties"), dict)
        return DeviceInfo(
            "ze",
            device.handle,
            name=properties.get("name") or None,
            kind=_kind(properties.get("type")),
            driver_version=_driver_version(driver.get("driverVersion")),
            extensions=tuple(str(it.get("name")) for it in extensions),
        )

    def ip_versions(self) -> tuple[int, ...]:
        """Of all devices, used or not: UR chooses its adapter by them."""
        links = (
            link
            for subject in self.subjects("ze")
            for properties in self._decoded(subject, "zeDeviceGetProperties")
            for link in _listed(properties.get("pNext"), dict)
        )
        return tuple(sorted({link["ipVersion"] for link in links if "ipVersion" in link}))

    def _answer(self, subject: _Subject, question: str) -> Any:
        """A tile is answered for by its card, and a card by its driver."""
        lineage = [subject]
        while (owner := self._owners.get(lineage[-1])) and owner not in lineage:
            lineage.append(owner)
        return next((it for each in lineage for it in self._decoded(each, question)), None)

    def _decoded(self, subject: _Subject, question: str) -> Iterator[Any]:
        """Without the calls that asked only for the size of the answer."""
        ids = self._calls.get((subject, question), [])
        for call in map(self._trace.__getitem__, ids[:_REPEATS_READ]):
            value = call.args.get(_QUERIES[call.name][-1])
            if value and isinstance(value, str | dict | list | tuple):
                yield value


def _sample(trace: "Trace", name: str) -> Iterator[Call]:
    """The successful calls among the first and the last of one function."""

    def batches(start: int) -> Iterator[Ints]:
        return trace.batches(lambda it: it.name == name, within=range(start, len(trace)))

    if not (first := list(islice(batches(0), _FIRST_BATCHES))):
        return iter(())
    ids = np.concatenate([*first, *batches(max(int(first[-1][-1]) + 1, len(trace) - _LAST_CALLS))])
    ends = (*ids[:_CALLS_AT_EACH_END], *ids[_CALLS_AT_EACH_END:][-_CALLS_AT_EACH_END:])
    return (call for call in map(trace.__getitem__, ends) if not call.failed)


def _subject(call: Call, param: str) -> _Subject | None:
    handle = call.args.get(param)
    return _Subject(call.process, call.api, int(handle)) if isinstance(handle, int) else None


def _listed(value: object, kind: type) -> list[Any]:
    return [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, kind)]


def _kind(device_type: object) -> str | None:
    """Of Level Zero's enumerator or OpenCL's flags, if they name just one kind."""
    names = device_type if isinstance(device_type, tuple) else (device_type,)
    kinds = [kind for name in names if (kind := _KINDS.get(str(name).rpartition("_")[2]))]
    return kinds[0] if len(kinds) == 1 else None


def _driver_version(packed: object) -> str | None:
    if not isinstance(packed, int):
        return None
    return f"{packed >> 24}.{packed >> 16 & 0xFF}.{packed & 0xFFFF}"
