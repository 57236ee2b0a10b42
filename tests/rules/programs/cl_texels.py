"""OpenCL programs with a fault in the use of an image's texels, and their clean twins."""

from cl_faults import Rig
from scenarios import main

from callproof.api.kit import cl

FORMAT = {"image_channel_order": "CL_RGBA", "image_channel_data_type": "CL_UNSIGNED_INT8"}


def layers_from_two_queues(rig, faulty):
    desc = {"image_type": "CL_MEM_OBJECT_IMAGE1D_ARRAY", "image_width": 4, "image_array_size": 4}
    image, buffer = (
        rig.keep(cl.clCreateImage(rig.context, "READ_WRITE", FORMAT, desc)),
        rig.buffer(),
    )
    for layer in (0, 2 - faulty):
        cl.clEnqueueCopyBufferToImage(rig.queue(), buffer, image, 0, [0, layer, 0], [4, 2, 1])


if __name__ == "__main__":
    main(globals(), Rig)
