"""The memory that a command reads or writes, and how its arguments give the bytes."""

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
        start = _triple(args[region], "originX", "originY", "originZ")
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
    desc = args.get("desc")
    if isinstance(desc, dict):
        bits = re.fullmatch(r"ZE_IMAGE_FORMAT_LAYOUT((?:_\d+)+)", desc["format"]["layout"])
        extent = desc["width"], desc["height"], desc["depth"]
        if desc["type"].endswith("ARRAY"):
            rows = desc["height"] if desc["type"].endswith("2DARRAY") else 1
            extent = desc["width"], rows, desc["arraylevels"]
        return ImageLayout(sum(map(int, bits[1].split("_")[1:])) // 8, extent) if bits else None
    format = args.get("image_format", args.get("pImageFormat"))
    if not isinstance(format, dict):
        return None
    order, type_ = format.values()
    packed = next((size for suffix, size in _PACKED_TEXELS if type_.endswith(suffix)), 0)
    channel = next((size for suffix, size in _CHANNEL_BYTES if type_.endswith(suffix)), 0)
    channels = _CHANNELS.get(order.rpartition("_")[2].upper(), 0)
    # UR and OpenCL always give a region, so the extent is never asked for.
    return ImageLayout(texel, (0, 0, 0)) if (texel := packed or channel * channels) else None


def bytes_asked(args: Args) -> int:
    """Of an image or of physical memory, from the call that created it. 0 if that does not tell.

    What a driver adds for tiling and mipmaps is not known.
    """
    desc = args.get("desc", args.get("pImageDesc", args.get("image_desc", args)))
    if not isinstance(desc, Mapping):
        return 0
    if "size" in desc:
        return int(desc["size"])
    image = describe_image(args)
    if not image or desc.get("buffer") or desc.get("mem_object"):  # which is only viewed
        return 0
    type_ = str(desc.get("type", desc.get("image_type", "3D")))
    width, height, depth, layers = (
        next((desc[name] or 1 for name in names if name in desc), 1) for names in _IMAGE_SIDES
    )
    height, depth = (height if re.search("[23]D", type_) else 1), (depth if "3D" in type_ else 1)
    return int(image.texel * width * height * depth * (layers if "ARRAY" in type_ else 1))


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
