"""A driver's images as arrays of bytes at made-up addresses, so that their uses can be compared."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from callproof.api.semantics import Action
from callproof.api.semantics.operands import ImageLayout
from callproof.objects import Allocation, Object
from callproof.order.accesses import Access, Through
from callproof.order.launches import Launch, Pointer
from callproof.spirv import AccessKind, Reach
from callproof.trace import Trace

ANY_TEXELS = {it: Reach(0, it, anywhere=True) for it in (AccessKind.READ, AccessKind.WRITE)}
"""Which texels a kernel touches is not worked out."""


class DeviceImage(NamedTuple):
    object: Object | None
    layout: ImageLayout | None
    texels: Allocation | None
    """Shared with its views. None if it is not known where they lie."""


def has_level_zero_images(trace: Trace) -> bool:
    return any(
        it.api.name == "ze" and it.row.action is Action.CREATE_IMAGE for it in trace.functions
    )


def given_to(
    launch: Launch, call: int, words: Mapping[int, int], images: Mapping[int, DeviceImage]
) -> Iterator[tuple[DeviceImage, Access | None]]:
    """The images among a launch's arguments, and what the kernel may do with each."""
    for index, handle in words.items():
        if not (image := images.get(handle)):
            continue
        if launch.kernel:
            use = launch.kernel.image_use(index)
        else:  # the value may be an address where an image once was
            destroyed = image.object and image.object.destroyed
            use = None if destroyed and destroyed < call else AccessKind.WRITE
        if use:
            yield image, _anywhere_in(image.texels, launch, index, use) if image.texels else None


def _anywhere_in(texels: Allocation, launch: Launch, index: int, use: AccessKind) -> Access:
    through = Through(launch, ANY_TEXELS[use], Pointer(texels.base, index, None), True)
    return Access(use.writes, texels.base, texels.size, (), texels, texels, through, partial=True)
