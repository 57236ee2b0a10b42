"""Level Zero programs with a fault that needs images or IPC, and their clean twins."""

import ctypes

from scenarios import main, refused
from ze_rig import Rig

from callproof.api.kit import Array, ze


def _image(rig, context=None):
    """4 by 4 texels of 4 bytes."""
    format = {"layout": "8_8_8_8", "type": "UINT"}
    desc = {"type": "2D", "format": format, "width": 4, "height": 4, "depth": 1}
    return rig.keep(ze.zeImageCreate(context or rig.context, rig.handle, desc))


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


def image_of_another_context(rig, faulty):
    image = _image(rig, faulty and rig.keep(ze.zeContextCreate(rig.driver, {})))
    ze.zeCommandListAppendImageCopyToMemory(rig.regular(), rig.array(), image)


def pool_shared_without_the_flag(rig, faulty):
    flags = ["HOST_VISIBLE", *["IPC"] * (not faulty)]
    pool = rig.keep(ze.zeEventPoolCreate(rig.context, {"flags": flags, "count": 1}))
    with refused():
        ze.zeEventPoolGetIpcHandle(pool)


def release_imported_under_copy(rig, faulty):
    plain = ctypes.create_string_buffer(8192)
    host = Array(ctypes.addressof(plain) + 4095 & ~4095, 16)
    ze.zexDriverImportExternalPointer(rig.driver, host, 4096)
    commands = rig.regular()
    rig.copy(commands, rig.array(), host)
    ze.zeCommandListClose(commands)
    rig.submit(rig.engine(), commands)
    if not faulty:
        rig.idle()
    ze.zexDriverReleaseImportedPointer(rig.driver, host)
    rig.idle()


if __name__ == "__main__":
    main(globals(), Rig)
