"""Copies one image to another, and reads that."""

import sys

from callproof.api.kit import UrDevice, ur

FORMAT = {"channelOrder": "RGBA", "channelType": "UNSIGNED_INT8"}
ONE_TEXEL = {"width": 1, "height": 1, "depth": 1}

with UrDevice() as device:
    if not device.info("IMAGE_SUPPORT"):
        sys.exit(77)
    queue, out, square = device.queue(), bytearray(4), {"type": "IMAGE2D", **ONE_TEXEL}
    source, target = (
        ur.urMemImageCreate(device.context, "READ_WRITE", FORMAT, square) for _ in "st"
    )
    ur.urEnqueueMemImageWrite(queue, source, True, {}, ONE_TEXEL, 0, 0, bytearray(b"copy"))
    ur.urEnqueueMemImageCopy(queue, source, target, {}, {}, ONE_TEXEL)
    ur.urEnqueueMemImageRead(queue, target, True, {}, ONE_TEXEL, 0, 0, out)
    device.release(source, target, queue)
sys.exit(None if out == b"copy" else "the target was not written")
