"""Shares pooled memory with a child through UR, and with `all` physical memory and an event too."""

import ctypes
import subprocess
import sys

from callproof.api.kit import Array, UrDevice, ur, verify

PAGE = 1 << 16


def exported(kind, *arguments):
    outputs = {f"ppIPC{kind}HandleData": True, f"pIPC{kind}HandleDataSizeRet": True}
    data, size = getattr(ur, f"urIPCGet{kind}HandleExp")(*arguments, **outputs)
    return data, ctypes.string_at(int(data), size).hex()


def mapped(device, physical):
    address = ur.urVirtualMemReserve(device.context, None, PAGE)
    ur.urVirtualMemMap(device.context, address, PAGE, physical, 0, "READ_WRITE")
    return Array(address, 4)


def unmap(device, array):
    ur.urVirtualMemUnmap(device.context, array, PAGE)
    ur.urVirtualMemFree(device.context, array, PAGE)


def child(device, queue, memory, physical=None, event=None):
    context, handle = device.context, device.handle
    pooled = Array(ur.urIPCOpenMemHandleExp(context, handle, memory, len(memory)), 4)
    verify(device.read(queue, pooled), [5] * 4)
    device.fill(queue, pooled, 6)
    if physical:
        opened = ur.urIPCOpenPhysMemHandleExp(context, handle, physical, len(physical))
        filled, array = (
            ur.urIPCOpenEventHandleExp(context, event, len(event)),
            mapped(device, opened),
        )
        device.copy(queue, pooled, array, waits=[filled], blocking=True)
        unmap(device, array)
        ur.urIPCClosePhysMemHandleExp(context, opened)
        device.release(filled)
    ur.urQueueFinish(queue)
    ur.urIPCCloseMemHandleExp(context, pooled)


def parent(device, queue, everything):
    context, neighbour, pooled = device.context, device.device_array(4), device.device_array(4)
    device.fill(queue, pooled, 5)
    ur.urQueueFinish(queue)
    physical = ur.urPhysicalMemCreate(
        context, device.handle, PAGE, {"flags": ["ENABLE_IPC"] * everything}
    )
    array, handles = mapped(device, physical), [exported("Mem", context, pooled)]
    device.fill(queue, array, 7)
    if everything:
        filled = ur.urEventCreateExp(context, device.handle, {"flags": "IPC_EXP"})
        ur.urEnqueueEventsWaitWithBarrierExt(queue, phEvent=[filled])
        handles += [exported("PhysMem", context, physical)]
        handles += [exported("Event", filled)]
    subprocess.run([sys.executable, __file__, "child", *(it for _, it in handles)], check=True)
    verify(device.read(queue, pooled), [7 if everything else 6] * 4)
    verify(device.read(queue, array), [7] * 4)
    ur.urIPCPutMemHandleExp(context, handles[0][0])
    if everything:
        ur.urIPCPutPhysMemHandleExp(context, handles[1][0])
        ur.urIPCPutEventHandleExp(context, handles[2][0])
        device.release(filled)
    unmap(device, array)
    device.release(physical, pooled, neighbour)


with UrDevice() as device:
    queue = device.queue()
    if sys.argv[1] == "child":
        child(device, queue, *map(bytearray.fromhex, sys.argv[2:]))
    else:
        parent(device, queue, sys.argv[1] == "all")
    device.release(queue)
