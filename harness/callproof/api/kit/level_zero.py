"""A device and a context straight through Level Zero."""

from typing import Any

from callproof.api.bindings import Handle, ze
from callproof.api.kit import values
from callproof.api.kit.closing import Closing
from callproof.api.kit.values import Argument, Array, Local, Size, Spirv, Waits

_MODE = "ASYNCHRONOUS"


class ZeDevice(Closing):
    """The first device of the first driver."""

    FOREVER = 2**64 - 1

    def __init__(self) -> None:
        ze.zeInit()
        self.driver: Handle = ze.zeDriverGet()[0]
        self.devices: list[Handle] = ze.zeDeviceGet(self.driver)
        self.handle = self.devices[0]
        self.context: Handle = ze.zeContextCreate(self.driver, {})
        ze.driver = self.driver

    def close(self) -> None:
        ze.release(self.context)

    def queue(self, *flags: str, ordinal: int = 0) -> Handle:
        return self._create("zeCommandQueueCreate", flags=flags, ordinal=ordinal, mode=_MODE)

    def immediate_list(self, *flags: str, ordinal: int = 0) -> Handle:
        description = {"flags": flags, "ordinal": ordinal, "mode": _MODE}
        return self._create("zeCommandListCreateImmediate", **description)

    def regular_list(self, *flags: str, ordinal: int = 0) -> Handle:
        return self._create("zeCommandListCreate", flags=flags, commandQueueGroupOrdinal=ordinal)

    def events(self, count: int) -> tuple[Handle, list[Handle]]:
        """A host-visible pool, and its events."""
        pool = ze.zeEventPoolCreate(self.context, {"flags": "HOST_VISIBLE", "count": count})
        scopes = {"signal": "HOST", "wait": "HOST"}
        return pool, [ze.zeEventCreate(pool, {"index": index, **scopes}) for index in range(count)]

    def counter_event(self, *flags: str) -> Handle:
        flags = flags or ("IMMEDIATE", "NON_IMMEDIATE", "HOST_VISIBLE")
        return self._create("zexCounterBasedEventCreate2", flags=flags, signalScope="HOST")

    def host_array(self, count: int) -> Array:
        return Array(ze.zeMemAllocHost(self.context, {}, 4 * count), count)

    def shared_array(self, count: int) -> Array:
        return Array(ze.zeMemAllocShared(self.context, {}, {}, 4 * count, 0, self.handle), count)

    def device_array(self, count: int) -> Array:
        return Array(ze.zeMemAllocDevice(self.context, {}, 4 * count, 0, self.handle), count)

    def release(self, *objects: Handle | Array) -> None:
        for each in objects:
            if isinstance(each, Array):
                ze.zeMemFree(self.context, each)
            else:
                ze.release(each)

    def build(self, spirv: Spirv, options: str = "") -> Handle:
        module = {"format": "IL_SPIRV", "pInputModule": values.binary(spirv)}
        return self._create("zeModuleCreate", **module, pBuildFlags=options)

    def kernel(self, module: Handle, name: str) -> Handle:
        kernel: Handle = ze.zeKernelCreate(module, {"pKernelName": name})
        return kernel

    def fill(
        self,
        commands: Handle,
        array: Array,
        value: int,
        *,
        waits: Waits = (),
        signal: Handle | None = None,
    ) -> None:
        pattern = values.int32(value)
        ze.zeCommandListAppendMemoryFill(
            commands, array, pattern, array.size, signal, waits or None
        )

    def copy(
        self,
        commands: Handle,
        target: Array,
        source: Array,
        *,
        waits: Waits = (),
        signal: Handle | None = None,
    ) -> None:
        ze.zeCommandListAppendMemoryCopy(
            commands, target, source, source.size, signal, waits or None
        )

    def launch(
        self,
        commands: Handle,
        kernel: Handle,
        size: Size,
        *arguments: Argument,
        group: Size = 1,
        waits: Waits = (),
        signal: Handle | None = None,
    ) -> None:
        for index, argument in enumerate(arguments):
            if isinstance(argument, Local):
                ze.zeKernelSetArgumentValue(kernel, index, argSize=argument.size)
            else:
                ze.zeKernelSetArgumentValue(kernel, index, values.as_bytes(argument))
        sizes, groups = ([*values.dimensions(it), 1, 1][:3] for it in (size, group))
        if any(whole % part for whole, part in zip(sizes, groups, strict=True)):
            raise ValueError(f"groups of {group} do not divide {size}")
        ze.zeKernelSetGroupSize(kernel, *groups)
        counts = {f"groupCount{axis}": sizes[n] // groups[n] for n, axis in enumerate("XYZ")}
        ze.zeCommandListAppendLaunchKernel(commands, kernel, counts, signal, waits or None)

    def _create(self, function: str, **description: Any) -> Handle:
        created: Handle = getattr(ze, function)(self.context, self.handle, description)
        return created
