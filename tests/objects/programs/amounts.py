"""Memory of each kind, in known amounts: `amounts.py ur|ze|cl`."""

import sys

from callproof.api.kit import UrDevice, ZeDevice, cl, ur, ze

if sys.argv[1] == "ur":
    with UrDevice() as device:
        first, second = device.device_array(100), device.device_array(200)
        device.release(first)
        device.release(device.device_array(50), second, device.host_array(10))
        device.shared_array(7)
        buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 4096)
        part = ur.urMemBufferPartition(buffer, "READ_WRITE", "REGION", {"size": 1024})
        device.release(part, buffer, device.queue(), device.queue())
        device.release(device.queue())
elif sys.argv[1] == "ze":
    with ZeDevice() as device:
        format = {"layout": "8_8_8_8", "type": "UINT"}
        desc = {"type": "2D", "format": format, "width": 5, "height": 6, "depth": 1}
        device.release(ze.zeImageCreate(device.context, device.handle, desc))
        pool, _ = device.events(3)
        device.release(pool)
else:
    context = cl.clCreateContext(None, cl.clGetDeviceIDs(cl.clGetPlatformIDs()[0], "ALL")[:1])
    format = {"image_channel_order": "CL_RGBA", "image_channel_data_type": "CL_FLOAT"}
    sides = {"image_width": 5, "image_height": 6, "image_depth": 9, "image_array_size": 2}
    desc = {"image_type": "CL_MEM_OBJECT_IMAGE2D_ARRAY", **sides}
    image = cl.clCreateImage(context, "READ_WRITE", format, desc)
    cl.release(image, cl.clCreateBuffer(context, "READ_WRITE", 64), context)
