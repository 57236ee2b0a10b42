"""The memory that a command reads or writes, and how its arguments give the bytes."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

Args = Mapping[str, Any]
Strides = tuple[tuple[int, int], ...]
"""For a 2D or 3D range, the count and pitch of its rows and of its slices."""


class Box(NamedTuple):
    offset: int
    width: int
    strides: Strides = ()


class ImageLayout(NamedTuple):
    texel: int
    """In bytes."""
    extent: tuple[int, int, int]
    """In texels. The layers of an array are its last dimension."""

    @property
    def size(self) -> int:
        return self.texel * math.prod(self.extent)


Geometry = Callable[[Args, ImageLayout | None], list[Box] | None]
"""The bytes, from a call's arguments and the image that it copies. None if they do not tell."""


@dataclass(frozen=True)
class Operand:
    """The strings name parameters."""

    writes: bool
    address: str | None
    """With a `buffer`, the offset into it."""
    extent: str | int | Geometry
    """A number of bytes, if they follow each other. 0: the call does not say how many."""
    buffer: str | None = None
    image: str | None = None
    """With neither an address nor a buffer, the bytes are this image's own."""

    @property
    def is_in_image(self) -> bool:
        return bool(self.image and not self.address and not self.buffer)


def reads(address: str | None, extent: str | int | Geometry = "size", **of: str) -> Operand:
    return Operand(False, address, extent, **of)


def writes(address: str | None, extent: str | int | Geometry = "size", **of: str) -> Operand:
    return Operand(True, address, extent, **of)


def pitched(pitch: str) -> Geometry:
    """UR's 2D transfers."""
    return lambda args, _: [_box((0, 0, 0), (args["width"], args["height"], 1), args[pitch], 0)]


def rectangle(origin: str, row_pitch: str, slice_pitch: str) -> Geometry:
    """The rectangular buffer transfers of UR and OpenCL. A pitch of 0 means tightly packed."""

    def boxes(args: Args, _: ImageLayout | None) -> list[Box] | None:
        start, extent = _triple(args[origin], *"xyz"), _triple(args["region"], *_EXTENT)
        if not (start and extent):
            return None
        return [_packed(start, extent, args[row_pitch], args[slice_pitch])]

    return boxes


def copy_region(region: str, row_pitch: str, slice_pitch: str) -> Geometry:
    """Level Zero's, where a depth of 0 means 2D."""

    def boxes(args: Args, _: ImageLayout | None) -> list[Box] | None:
        start = _triple(args[region], *_ORIGIN)
        if not (start and (extent := _triple(args[region], *_EXTENT))):
            return None
        slices = args[slice_pitch] if extent[2] else 0
        return [_box(start, (*extent[:2], extent[2] or 1), args[row_pitch], slices)]

    return boxes


def texels(region: str, row_pitch: str = "", slice_pitch: str = "") -> Geometry:
    """The linear side of an image copy. No region means the whole image."""

    def boxes(args: Args, image: ImageLayout | None) -> list[Box] | None:
        if not image:
            return None
        width, height, depth = _triple(args[region], *_EXTENT) or image.extent
        extent = width * image.texel, height or 1, depth or 1
        return [_packed((0, 0, 0), extent, args.get(row_pitch, 0), args.get(slice_pitch, 0))]

    return boxes


def area(region: str = "", origin: str = "") -> Geometry:
    """The texels of an image, as if its rows followed each other. No region means all of them."""

    def boxes(args: Args, image: ImageLayout | None) -> list[Box] | None:
        if not image:
            return None
        x, y, z = _triple(args.get(origin or region), *_ORIGIN) or (0, 0, 0)
        width, height, depth = _triple(args.get(region), *_EXTENT) or image.extent
        row = image.extent[0] * image.texel
        extent = width * image.texel, height or 1, depth or 1
        return [_box((x * image.texel, y, z), extent, row, row * image.extent[1])]

    return boxes


def records(count: str, size: int, offsets: str = "") -> Geometry:
    """An array of structs, unless `offsets` gives each its own place."""

    def boxes(args: Args, _: ImageLayout | None) -> list[Box] | None:
        places = args.get(offsets)
        if places is None:
            return [Box(0, args[count] * size)]
        return [Box(place, size) for place in places] if isinstance(places, list) else None

    return boxes


def describe_image(args: Args) -> ImageLayout | None:
    """From the arguments of the call that created it. None for planar and video formats."""
    texel = _texel_size(args)
    return ImageLayout(texel, _image_extent(_descriptor(args))) if texel else None


def has_own_texels(args: Args) -> bool:
    """Whether the image that a call creates is one plain array: no view of a buffer, no mipmaps."""
    desc = _descriptor(args)
    return not _is_view(desc) and all(desc.get(it, 0) <= 1 for it in _MIP_LEVELS)


def bytes_asked(args: Args) -> int:
    """Of an image or of physical memory, from the call that created it. 0 if that does not tell.

    What a driver adds for tiling and mipmaps is not known.
    """
    desc = _descriptor(args)
    if "size" in desc:
        return int(desc["size"])
    image = describe_image(args)
    return image.size if image and desc and not _is_view(desc) else 0


def _descriptor(args: Args) -> Args:
    desc = args.get("desc", args.get("pImageDesc", args.get("image_desc", args)))
    return desc if isinstance(desc, Mapping) else {}


def _is_view(desc: Args) -> bool:
    return bool(desc.get("buffer") or desc.get("mem_object"))


def _image_extent(desc: Args) -> tuple[int, int, int]:
    type_ = str(desc.get("type", desc.get("image_type", "3D")))
    *sides, layers = (
        next((desc[name] or 1 for name in names if name in desc), 1) for names in _IMAGE_SIDES
    )
    used = sides[: 3 if "3D" in type_ else 2 if "2D" in type_ else 1]
    width, height, depth, *_ = *used, layers if "ARRAY" in type_ else 1, 1
    return width, height, depth


def _texel_size(args: Args) -> int:
    desc = args.get("desc")
    if isinstance(desc, dict):
        bits = re.fullmatch(r"ZE_IMAGE_FORMAT_LAYOUT((?:_\d+)+)", desc["format"]["layout"])
        return sum(map(int, bits[1].split("_")[1:])) // 8 if bits else 0
    format = args.get("image_format", args.get("pImageFormat"))
    if not isinstance(format, dict):
        return 0
    order, type_ = format.values()
    packed = next((size for suffix, size in _PACKED_TEXELS if type_.endswith(suffix)), 0)
    channel = next((size for suffix, size in _CHANNEL_BYTES if type_.endswith(suffix)), 0)
    channels = _CHANNELS.get(order.rpartition("_")[2].upper(), 0)
    return packed or channel * channels


_ORIGIN = ("originX", "originY", "originZ")
_MIP_LEVELS = ("miplevels", "numMipLevel", "num_mip_levels")
_EXTENT = ("width", "height", "depth")
_IMAGE_SIDES = (
    *((side, f"image_{side}") for side in _EXTENT),
    ("arraylevels", "arraySize", "image_array_size"),
)
_PACKED_TEXELS = (("_565", 2), ("_555", 2), ("_101010", 4), ("_101010_2", 4))
_CHANNEL_BYTES = (("INT8", 1), ("INT16", 2), ("INT32", 4), ("HALF_FLOAT", 2), ("FLOAT", 4))
_CHANNELS = {
    **dict.fromkeys(("R", "A", "INTENSITY", "LUMINANCE", "DEPTH"), 1),
    **dict.fromkeys(("RG", "RA"), 2),
    **dict.fromkeys(("RGBA", "BGRA", "ARGB", "ABGR", "SRGBA", "SBGRA"), 4),
}

_Triple = tuple[int, int, int]


def _triple(value: Any, *fields: str) -> _Triple | None:
    """From a struct or an array. None if it was null or not recorded."""
    items = [value[name] for name in fields] if isinstance(value, dict) else value
    return (items[0], items[1], items[2]) if isinstance(items, list) and len(items) == 3 else None


def _packed(origin: _Triple, extent: _Triple, row_pitch: int, slice_pitch: int) -> Box:
    row_pitch = row_pitch or extent[0]
    return _box(origin, extent, row_pitch, slice_pitch or extent[1] * row_pitch)


def _box(origin: _Triple, extent: _Triple, row_pitch: int, slice_pitch: int) -> Box:
    """Rows and slices that touch each other are merged."""
    (x, y, z), (width, height, depth) = origin, extent
    strides = [(n, pitch) for n, pitch in ((height, row_pitch), (depth, slice_pitch)) if n > 1]
    strides = [(count, pitch) for count, pitch in strides if pitch]
    while strides and strides[0][1] == width:
        width *= strides.pop(0)[0]
    offset = x + y * row_pitch + z * slice_pitch
    return Box(offset, width, tuple(strides)) if height and depth else Box(offset, 0)
