"""Copies an image after the event of another queue's write to it."""

import sys

from callproof.api.kit import UrDevice, ur

FORMAT = {"channelOrder": "RGBA", "channelType": "UNSIGNED_INT8"}
ONE_TEXEL = {"width": 1, "height": 1, "depth": 1}

with UrDevice() as device:
    if not device.info("IMAGE_SUPPORT"):
        sys.exit(77)
    first, second = device.queue(), device.queue()
    texel, square = bytearray(4), {"type": "IMAGE2D", **ONE_TEXEL}
    source, target = (
        ur.urMemImageCreate(device.context, "READ_WRITE", FORMAT, square) for _ in "st"
    )
    written = ur.urEnqueueMemImageWrite(
        first, source, False, {}, ONE_TEXEL, 0, 0, texel, phEvent=True
    )
    ur.urEnqueueMemImageCopy(second, source, target, {}, {}, ONE_TEXEL, phEventWaitList=[written])
    ur.urQueueFinish(second)
    ur.urQueueFinish(first)
    device.release(written, source, target, first, second)
