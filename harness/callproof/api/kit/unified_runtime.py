"""A device and a context through UR, the same on every release and adapter."""

import os
from pathlib import Path
from typing import Any

from callproof.api.bindings import CallFailed, Handle, ur
from callproof.api.kit import values
from callproof.api.kit.closing import Closing
from callproof.api.kit.values import Argument, Array, Local, Size, Spirv, Waits
from callproof.errors import CallproofError


class UrDevice(Closing):
    """The first device that `ONEAPI_DEVICE_SELECTOR` allows, Level Zero before OpenCL.

    With `devices=2`, the context has the next one too, and programs are built for both. If
    there is no next one, `devices` are the parts of the first.

    Methods that enqueue return an event if `event` is set, and None otherwise.
    """

    def __init__(self, devices: int = 1) -> None:
        ur.urLoaderInit()
        self._adapters: list[Handle] = ur.urAdapterGet()
        self.adapter, self.platform, self.devices = self._first_platform()
        self._parts = self._sub_devices() if devices > len(self.devices) else []
        self.devices = self._parts or self.devices
        if devices > len(self.devices):
            raise CallproofError(f"the workload needs {devices} devices, of {len(self.devices)}")
        self.handle: Handle = self.devices[0]
        self._others = self.devices[1:devices]
        self.context: Handle = ur.urContextCreate([self.handle, *self._others])

    def close(self) -> None:
        ur.release(self.context, *self._parts, *self._adapters)
        ur.urLoaderTearDown()

    def info(self, name: str) -> Any:
        return ur.urDeviceGetInfo(self.handle, name)

    def queue(self, *flags: str, device: Handle | None = None) -> Handle:
        queue: Handle = ur.urQueueCreate(self.context, device or self.handle, {"flags": flags})
        return queue

    def host_array(self, count: int) -> Array:
        return Array(ur.urUSMHostAlloc(self.context, size=4 * count), count)

    def shared_array(self, count: int) -> Array:
        return Array(ur.urUSMSharedAlloc(self.context, self.handle, size=4 * count), count)

    def device_array(self, count: int, device: Handle | None = None) -> Array:
        address = ur.urUSMDeviceAlloc(self.context, device or self.handle, size=4 * count)
        return Array(address, count)

    def release(self, *objects: Handle | Array) -> None:
        for each in objects:
            if isinstance(each, Array):
                ur.urUSMFree(self.context, each)
            else:
                ur.release(each)

    def program(self, spirv: Spirv) -> Handle:
        # For the software device on an OpenCL without SPIR-V: its native format is OpenCL C.
        if os.environ.get("CALLPROOF_KERNELS") == "source" and not isinstance(spirv, bytes):
            source = Path(spirv).with_suffix(".cl").read_bytes()
            native: Handle = ur.urProgramCreateWithBinary(self.context, [self.handle], [source])
            return native
        program: Handle = ur.urProgramCreateWithIL(self.context, values.binary(spirv))
        return program

    def build(self, spirv: Spirv, options: str = "") -> Handle:
        program = self.program(spirv)
        self._for_device("urProgramBuild", hProgram=program, pOptions=options)
        return program

    def compile(self, spirv: Spirv, options: str = "") -> Handle:
        program = self.program(spirv)
        self._for_device("urProgramCompile", hProgram=program, pOptions=options)
        return program

    def link(self, *programs: Handle, options: str = "") -> Handle:
        linked: Handle = self._for_device("urProgramLink", phPrograms=programs, pOptions=options)
        return linked

    def kernel(self, program: Handle, name: str) -> Handle:
        kernel: Handle = ur.urKernelCreate(program, name)
        return kernel

    def fill(
        self, queue: Handle, array: Array, value: int, *, waits: Waits = (), event: bool = False
    ) -> Any:
        pattern = values.int32(value)
        return _enqueue("urEnqueueUSMFill", waits, event, queue, array, pattern, array.size)

    def copy(
        self,
        queue: Handle,
        target: Array,
        source: Array,
        *,
        waits: Waits = (),
        event: bool = False,
        blocking: bool = False,
    ) -> Any:
        size = source.size
        return _enqueue("urEnqueueUSMMemcpy", waits, event, queue, blocking, target, source, size)

    def read(self, queue: Handle, array: Array) -> list[int]:
        """One blocking copy, into ordinary host memory."""
        host = bytearray(array.size)
        ur.urEnqueueUSMMemcpy(queue, True, host, array, array.size)
        return memoryview(host).cast("i").tolist()

    def launch(
        self,
        queue: Handle,
        kernel: Handle,
        size: Size,
        *arguments: Argument,
        group: Size | None = None,
        waits: Waits = (),
        event: bool = False,
    ) -> Any:
        sizes = values.dimensions(size)
        work = (queue, kernel, [0] * len(sizes), sizes, group and values.dimensions(group))
        if "urEnqueueKernelLaunchWithArgsExp" in ur.api.functions:
            described = self.arguments(*arguments) or None
            return _enqueue("urEnqueueKernelLaunchWithArgsExp", waits, event, *work, described)
        self.set_arguments(kernel, *arguments)
        return _enqueue("urEnqueueKernelLaunch", waits, event, *work)

    def append_launch(
        self, commands: Handle, kernel: Handle, size: Size, *arguments: Argument, **options: Any
    ) -> Any:
        """To a command buffer. The `options` are UR's, such as `pSyncPoint=True`."""
        sizes = values.dimensions(size)
        work = (commands, kernel, [0] * len(sizes), sizes, None)
        if "urCommandBufferAppendKernelLaunchWithArgsExp" in ur.api.functions:
            described = self.arguments(*arguments) or None
            return ur.urCommandBufferAppendKernelLaunchWithArgsExp(*work, described, **options)
        self.set_arguments(kernel, *arguments)
        return ur.urCommandBufferAppendKernelLaunchExp(*work, **options)

    def arguments(self, *arguments: Argument) -> list[dict[str, Any]]:
        """The `pArgs` of the functions that take arguments with the launch, from 2026.0."""
        return [{"index": index, **_described(it)} for index, it in enumerate(arguments)]

    def set_arguments(self, kernel: Handle, *arguments: Argument) -> None:
        """Through `urKernelSetArg*`, up to 2026.1."""
        for index, argument in enumerate(arguments):
            if isinstance(argument, Array):
                ur.urKernelSetArgPointer(kernel, index, pArgValue=argument)
            elif isinstance(argument, Local):
                ur.urKernelSetArgLocal(kernel, index, argument.size)
            elif isinstance(argument, Handle):
                ur.urKernelSetArgMemObj(kernel, index, hArgValue=argument)
            else:
                ur.urKernelSetArgValue(kernel, index, pArgValue=values.as_bytes(argument))

    def _for_device(self, name: str, **arguments: Any) -> Any:
        """As SYCL does, try the `Exp` form, and the plain one if that is unsupported."""
        context = {"hContext": self.context} if name == "urProgramLink" else {}
        devices = [self.handle, *self._others]
        try:
            return getattr(ur, f"{name}Exp")(phDevices=devices, **arguments, **context)
        except CallFailed as failure:
            if failure.result != "UR_RESULT_ERROR_UNSUPPORTED_FEATURE":
                raise
        return getattr(ur, name)(hContext=self.context, **arguments)

    def _sub_devices(self) -> list[Handle]:
        ways = {
            "BY_AFFINITY_DOMAIN": {"affinity_domain": "NEXT_PARTITIONABLE"},
            "EQUALLY": {"equally": 1},
        }
        offered = ur.urDeviceGetInfo(self.devices[0], "SUPPORTED_PARTITIONS")
        for way in (it for it in ways if f"UR_DEVICE_PARTITION_{it}" in offered):
            properties = {"pProperties": [{"type": way, "value": ways[way]}]}
            return list(ur.urDevicePartition(self.devices[0], properties))
        return []

    def _first_platform(self) -> tuple[Handle, Handle, list[Handle]]:
        def is_other(adapter: Handle) -> bool:
            return bool(ur.urAdapterGetInfo(adapter, "BACKEND") != "UR_BACKEND_LEVEL_ZERO")

        for adapter in sorted(self._adapters, key=is_other):
            for platform in ur.urPlatformGet(adapter):
                if devices := ur.urDeviceGetSelected(platform, "ALL"):
                    return adapter, platform, devices
        raise CallproofError("UR offers no device", "`callproof doctor` says what is missing.")


def _enqueue(function: str, waits: Waits, event: bool, *arguments: Any) -> Any:
    result = getattr(ur, function)(*arguments, phEventWaitList=list(waits) or None, phEvent=event)
    return result if event else None


def _described(argument: Argument) -> dict[str, Any]:
    if isinstance(argument, Array):
        return {"type": "POINTER", "size": 8, "value": {"pointer": argument}}
    if isinstance(argument, Local):
        return {"type": "LOCAL", "size": argument.size}
    if isinstance(argument, Handle):
        access = {"hMem": argument, "flags": "READ_WRITE"}
        return {"type": "MEM_OBJ", "size": 8, "value": {"memObjTuple": access}}
    return {"type": "VALUE", "value": {"value": values.as_bytes(argument)}}
