"""Level Zero programs with a fault on the linear side of an image copy, and their clean twins."""

from scenarios import main
from ze_rig import Rig

from callproof.api.kit import ze


def _image(rig):
    """4 by 4 texels of 4 bytes."""
    format = {"layout": "8_8_8_8", "type": "UINT"}
    desc = {"type": "2D", "format": format, "width": 4, "height": 4, "depth": 1}
    return rig.keep(ze.zeImageCreate(rig.context, rig.handle, desc))


def image_past_the_end(rig, faulty):
    ze.zeCommandListAppendImageCopyToMemory(rig.regular(), rig.array(16 - faulty), _image(rig))


def region_past_the_end(rig, faulty):
    rows = {"width": 4, "height": 2 + faulty, "depth": 1}
    ze.zeCommandListAppendImageCopyFromMemory(rig.regular(), _image(rig), rig.array(8), rows)


def free_under_image_copy(rig, faulty):
    commands, texels = rig.regular(), rig.array(16)
    ze.zeCommandListAppendImageCopyFromMemory(commands, _image(rig), texels)
    ze.zeCommandListClose(commands)
    rig.submit(rig.engine(), commands)
    if not faulty:
        rig.idle()
    rig.drop(texels)


if __name__ == "__main__":
    main(globals(), Rig)
