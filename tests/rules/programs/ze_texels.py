"""Level Zero programs with a fault in the use of an image's texels, and their clean twins."""

from pathlib import Path

from scenarios import main
from ze_rig import Rig as AnyRig

from callproof.api.kit import ze

KERNELS = Path(__file__).parents[2] / "device/kernels/images.spv"
FORMAT = {"layout": "32", "type": "SINT", "x": "R", "y": "0", "z": "0", "w": "1"}
SQUARE = {"type": "2D", "format": FORMAT, "width": 4, "height": 4}


class Rig(AnyRig):
    def image(self):
        return self.keep(ze.zeImageCreate(self.context, self.handle, SQUARE))

    def write(self, image, region=None, commands=None):
        commands = commands or self.immediate()
        ze.zeCommandListAppendImageCopyFromMemory(commands, image, self.array(), region)

    def read(self, image):
        ze.zeCommandListAppendImageCopyToMemory(self.immediate(), self.array(), image)

    def brighten(self, source, target):
        kernel = self.keep(self.kernel(self.keep(self.build(KERNELS)), "brighten"))
        self.launch(self.immediate(), kernel, (4, 4), source, target, 1)


def columns(first):
    return {"originX": first, "width": 2, "height": 4, "depth": 1}


def columns_from_two_lists(rig, faulty):
    rig.write(image := rig.image(), columns(0))
    rig.write(image, columns(2 - faulty))


def read_through_a_view(rig, faulty):
    image, other = rig.image(), rig.image()
    rig.write(image)
    viewed = image if faulty else other
    rig.read(rig.keep(ze.zeImageViewCreateExt(rig.context, rig.handle, SQUARE, viewed)))


def copy_within_an_image(rig, faulty):
    image, target = rig.image(), columns(2 - faulty)
    ze.zeCommandListAppendImageCopyRegion(rig.immediate(), image, image, target, columns(0))


def read_beside_a_kernel(rig, faulty):
    rig.brighten(source := rig.image(), target := rig.image())
    rig.read(target if faulty else source)


def destroy_under_a_kernel(rig, faulty):
    rig.brighten(source := rig.image(), rig.image())
    if not faulty:
        rig.idle()
    rig.drop(source)


if __name__ == "__main__":
    main(globals(), Rig)
