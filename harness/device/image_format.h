// Level Zero's image formats, and their counterparts in OpenCL.
#pragma once

#include "oneapi.h"

#include <optional>

namespace device {

// In bytes. Fails for the planar and packed video formats.
size_t texelSize(const ze_image_format_t &format);

// None if OpenCL cannot say it. Such an image can be copied, but is of no use to a kernel.
std::optional<cl_image_format> openclFormat(const ze_image_format_t &format);

} // namespace device
