"""Takes one UR object of each kind through its life on the OpenCL adapter."""

from pathlib import Path

from callproof import region
from callproof.api.kit import UrDevice, cl, ur, verify

KERNELS = Path(__file__).parents[1] / "kernels"

with UrDevice() as device:
    context = device.context
    queue = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    buffer = ur.urMemBufferCreate(context, "READ_WRITE", 16)
    program = device.build(KERNELS / "arithmetic.spv")
    kernel = device.kernel(program, "add")

    data = bytearray(16)
    ur.urEnqueueMemBufferWrite(queue, buffer, True, pSrc=data, size=16)
    ur.urQueueFinish(queue)  # a blocking write only promises that `data` may be reused
    event = device.launch(queue, kernel, 4, buffer, 7, event=True)
    ur.urEnqueueMemBufferRead(queue, buffer, True, pDst=data, size=16, phEventWaitList=[event])
    verify(list(memoryview(data).cast("i")), [7] * 4)

    objects = {
        "Event": event,
        "Kernel": kernel,
        "Program": program,
        "Mem": buffer,
        "Queue": queue,
        "Context": context,
    }
    with region("retain and release"):
        for kind, handle in objects.items():
            getattr(ur, f"ur{kind}Retain")(handle)
            device.release(handle)

    native = {kind: getattr(ur, f"ur{kind}GetNativeHandle")(it) for kind, it in objects.items()}
    cl.clRetainCommandQueue(native["Queue"])  # for the twin that owns it
    for name, owned in [("borrowed round trip", False), ("owned round trip", True)]:
        with region(name):
            owner = {"isNativeHandleOwned": owned}
            twin = ur.urQueueCreateWithNativeHandle(native["Queue"], context, device.handle, owner)
            verify(ur.urQueueGetNativeHandle(twin), native["Queue"])
            ur.urQueueFinish(twin)
            device.release(twin)

    with region("parent before child"):
        parent = ur.urContextCreate([device.handle])
        child = ur.urMemBufferCreate(parent, "READ_WRITE", 16)
        device.release(parent, child)

    with region("last release"):
        device.release(event, kernel, program, buffer, queue)
