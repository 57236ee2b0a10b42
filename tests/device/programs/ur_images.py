"""On the last device: makes an image, changes a texel, runs a kernel, and prints the result."""

import array
from pathlib import Path

from callproof.api.kit import UrDevice, ur

KERNELS = Path(__file__).parents[1] / "kernels/images.spv"
FORMAT = {"channelOrder": "R", "channelType": "SIGNED_INT32"}
SQUARE = {"type": "IMAGE2D", "width": 2, "height": 2, "depth": 1}

with UrDevice() as gpu:
    ur.release(gpu.context)
    gpu.handle, gpu.context = gpu.devices[-1], ur.urContextCreate(gpu.devices)
    assert gpu.info("IMAGE_SUPPORT")
    first, out = bytearray(array.array("i", [1, 2, 3, 4])), bytearray(16)
    copied = ["READ_WRITE", "ALLOC_COPY_HOST_POINTER"]
    source = ur.urMemImageCreate(gpu.context, copied, FORMAT, SQUARE, first)
    target = ur.urMemImageCreate(gpu.context, "READ_WRITE", FORMAT, SQUARE)
    queue, program = gpu.queue(), gpu.build(KERNELS)
    kernel = gpu.kernel(program, "brighten")

    one, nine = {"width": 1, "height": 1, "depth": 1}, bytearray(array.array("i", [9]))
    ur.urEnqueueMemImageWrite(queue, source, False, {"x": 1, "y": 1}, one, 0, 0, nine)
    gpu.launch(queue, kernel, (2, 2), source, target, 100)
    ur.urEnqueueMemImageRead(queue, target, True, {}, one | {"width": 2, "height": 2}, 0, 0, out)
    print(memoryview(out).cast("i").tolist())
    gpu.release(kernel, program, source, target, queue)
