#include "image_format.h"

#include "error.h"

#include <algorithm>
#include <string_view>

namespace device {
namespace {

struct Layout {
    ze_image_format_layout_t name;
    size_t channels, bytes;
    bool packed = false; // Its channels are not whole bytes.
};

constexpr Layout layouts[] = {
    {ZE_IMAGE_FORMAT_LAYOUT_8, 1, 1},
    {ZE_IMAGE_FORMAT_LAYOUT_16, 1, 2},
    {ZE_IMAGE_FORMAT_LAYOUT_32, 1, 4},
    {ZE_IMAGE_FORMAT_LAYOUT_8_8, 2, 2},
    {ZE_IMAGE_FORMAT_LAYOUT_16_16, 2, 4},
    {ZE_IMAGE_FORMAT_LAYOUT_32_32, 2, 8},
    {ZE_IMAGE_FORMAT_LAYOUT_8_8_8, 3, 3},
    {ZE_IMAGE_FORMAT_LAYOUT_16_16_16, 3, 6},
    {ZE_IMAGE_FORMAT_LAYOUT_32_32_32, 3, 12},
    {ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8, 4, 4},
    {ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16, 4, 8},
    {ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32, 4, 16},
    {ZE_IMAGE_FORMAT_LAYOUT_10_10_10_2, 4, 4, true},
    {ZE_IMAGE_FORMAT_LAYOUT_11_11_10, 3, 4, true},
    {ZE_IMAGE_FORMAT_LAYOUT_5_6_5, 3, 2, true},
    {ZE_IMAGE_FORMAT_LAYOUT_5_5_5_1, 4, 2, true},
    {ZE_IMAGE_FORMAT_LAYOUT_4_4_4_4, 4, 2, true},
};

constexpr struct {
    ze_image_format_type_t type;
    size_t bytes;
    cl_channel_type opencl;
} channelTypes[] = {
    {ZE_IMAGE_FORMAT_TYPE_UINT, 1, CL_UNSIGNED_INT8},
    {ZE_IMAGE_FORMAT_TYPE_UINT, 2, CL_UNSIGNED_INT16},
    {ZE_IMAGE_FORMAT_TYPE_UINT, 4, CL_UNSIGNED_INT32},
    {ZE_IMAGE_FORMAT_TYPE_SINT, 1, CL_SIGNED_INT8},
    {ZE_IMAGE_FORMAT_TYPE_SINT, 2, CL_SIGNED_INT16},
    {ZE_IMAGE_FORMAT_TYPE_SINT, 4, CL_SIGNED_INT32},
    {ZE_IMAGE_FORMAT_TYPE_UNORM, 1, CL_UNORM_INT8},
    {ZE_IMAGE_FORMAT_TYPE_UNORM, 2, CL_UNORM_INT16},
    {ZE_IMAGE_FORMAT_TYPE_SNORM, 1, CL_SNORM_INT8},
    {ZE_IMAGE_FORMAT_TYPE_SNORM, 2, CL_SNORM_INT16},
    {ZE_IMAGE_FORMAT_TYPE_FLOAT, 2, CL_HALF_FLOAT},
    {ZE_IMAGE_FORMAT_TYPE_FLOAT, 4, CL_FLOAT},
};

// The swizzles of x, y, z and w. A channel that the layout lacks reads as 0, or as 1 if it is
// alpha.
constexpr struct {
    size_t channels;
    std::string_view swizzles;
    cl_channel_order opencl;
} channelOrders[] = {
    {1, "R001", CL_R},    {1, "RGBA", CL_R},    {2, "RG01", CL_RG},   {2, "RGBA", CL_RG},
    {4, "RGBA", CL_RGBA}, {4, "BGRA", CL_BGRA}, {4, "ARGB", CL_ARGB}, {4, "ABGR", CL_ABGR},
};

const Layout &layoutOf(const ze_image_format_t &format) {
    const auto *layout = std::ranges::find(layouts, format.layout, &Layout::name);
    require(layout != std::end(layouts), ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT);
    return *layout;
}

bool hasSwizzles(const ze_image_format_t &format, std::string_view wanted) {
    constexpr std::string_view letters = "RGBA01"; // In the order of the enumeration.
    const ze_image_format_swizzle_t given[] = {format.x, format.y, format.z, format.w};
    return std::ranges::equal(given, wanted, [&](size_t swizzle, char letter) {
        return swizzle == ZE_IMAGE_FORMAT_SWIZZLE_X || swizzle == letters.find(letter);
    });
}

} // namespace

size_t texelSize(const ze_image_format_t &format) { return layoutOf(format).bytes; }

std::optional<cl_image_format> openclFormat(const ze_image_format_t &format) {
    const Layout &layout = layoutOf(format);
    const auto *type = std::ranges::find_if(channelTypes, [&](const auto &row) {
        return row.type == format.type && row.bytes * layout.channels == layout.bytes;
    });
    const auto *order = std::ranges::find_if(channelOrders, [&](const auto &row) {
        return row.channels == layout.channels && hasSwizzles(format, row.swizzles);
    });
    if (layout.packed || type == std::end(channelTypes) || order == std::end(channelOrders))
        return std::nullopt;
    return cl_image_format{order->opencl, type->opencl};
}

} // namespace device
