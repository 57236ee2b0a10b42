#include "image.h"

#include "capacity.h"
#include "entry.h"
#include "image_format.h"

namespace device {

struct Texels {
    Texels(const Device &device, size_t size)
        : pages(takeMemory(size)), size(size), charge(&device, size) {
        require(pages != nullptr, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    }

    const std::shared_ptr<std::byte> pages;
    const size_t size;
    const Charge charge;
};

namespace {

// What every OpenCL device with images has.
constexpr uint32_t maxSide = 16384, max3dSide = 2048, maxLayers = 2048, maxBufferTexels = 65536;
constexpr uint32_t maxSamplers = 16, maxReadImages = 128, maxWrittenImages = 64;

// Other OpenCL devices keep a copy of an image, which the device's own copies would not reach.
bool hasImages() { return config().images && opencl::sharesHostMemory(); }

std::array<uint32_t, 3> extentOf(const ze_image_desc_t &desc) {
    const auto side = [](uint64_t size, uint32_t most) -> uint32_t {
        require(0 < size && size <= most, ZE_RESULT_ERROR_INVALID_SIZE);
        return size;
    };
    const uint32_t layers = std::max(desc.arraylevels, 1u);
    switch (desc.type) {
    case ZE_IMAGE_TYPE_BUFFER:
        return {side(desc.width, maxBufferTexels), 1, 1};
    case ZE_IMAGE_TYPE_1D:
        return {side(desc.width, maxSide), 1, 1};
    case ZE_IMAGE_TYPE_1DARRAY:
        return {side(desc.width, maxSide), side(layers, maxLayers), 1};
    case ZE_IMAGE_TYPE_2D:
        return {side(desc.width, maxSide), side(desc.height, maxSide), 1};
    case ZE_IMAGE_TYPE_2DARRAY:
        return {side(desc.width, maxSide), side(desc.height, maxSide), side(layers, maxLayers)};
    case ZE_IMAGE_TYPE_3D:
        return {side(desc.width, max3dSide), side(desc.height, max3dSide),
                side(desc.depth, max3dSide)};
    default:
        fail(ZE_RESULT_ERROR_INVALID_ENUMERATION);
    }
}

// Checks the description too.
size_t sizeOf(const ze_image_desc_t &desc) {
    requireSupport(hasImages() && desc.miplevels <= 1);
    requireOnlyChained(desc.pNext, {});
    const auto [width, height, depth] = extentOf(desc);
    return texelSize(desc.format) * width * height * depth;
}

cl_image_desc openclDescription(const Image &image) {
    const auto [width, height, depth] = image.extent;
    switch (image.type) {
    case ZE_IMAGE_TYPE_1D:
        return {CL_MEM_OBJECT_IMAGE1D, width};
    case ZE_IMAGE_TYPE_1DARRAY:
        return {CL_MEM_OBJECT_IMAGE1D_ARRAY, width, 0, 0, height};
    case ZE_IMAGE_TYPE_2D:
        return {CL_MEM_OBJECT_IMAGE2D, width, height};
    case ZE_IMAGE_TYPE_2DARRAY:
        return {CL_MEM_OBJECT_IMAGE2D_ARRAY, width, height, 0, depth};
    case ZE_IMAGE_TYPE_3D:
        return {CL_MEM_OBJECT_IMAGE3D, width, height, depth};
    default:
        return {CL_MEM_OBJECT_IMAGE1D_BUFFER, width};
    }
}

// It owns the object, and names no allocation.
Pin keep(auto &object) { return {object.shared_from_this(), nullptr}; }

template <class Opaque> Pin bind(Argument &argument, const void *value) {
    typename Opaque::Handle handle = nullptr;
    if (value)
        std::memcpy(&handle, value, sizeof handle);
    Opaque &object = Opaque::from(handle);
    const auto id = object.forKernel();
    argument.bytes.assign(reinterpret_cast<const char *>(&id), sizeof id);
    return keep(object);
}

void getLimits(Device &, ze_device_image_properties_t &properties) {
    clear(properties);
    if (!hasImages())
        return;
    properties.maxImageDims1D = properties.maxImageDims2D = maxSide;
    properties.maxImageDims3D = max3dSide;
    properties.maxImageBufferSize = maxBufferTexels;
    properties.maxImageArraySlices = maxLayers;
    properties.maxSamplers = maxSamplers;
    properties.maxReadImageArgs = maxReadImages;
    properties.maxWriteImageArgs = maxWrittenImages;
}

void getProperties(Device &, const ze_image_desc_t &desc, ze_image_properties_t &properties) {
    requireSupport(hasImages());
    const bool isInteger = desc.format.type == ZE_IMAGE_FORMAT_TYPE_UINT ||
                           desc.format.type == ZE_IMAGE_FORMAT_TYPE_SINT;
    properties.samplerFilterFlags = 0;
    if (openclFormat(desc.format))
        properties.samplerFilterFlags = ZE_IMAGE_SAMPLER_FILTER_FLAG_POINT |
                                        (isInteger ? 0 : ZE_IMAGE_SAMPLER_FILTER_FLAG_LINEAR);
}

void create(Context &, Device &device, const ze_image_desc_t &desc, ze_image_handle_t &handle) {
    const size_t size = sizeOf(desc);
    require(size <= maxAllocationSize, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    handle = Image::create(desc, std::make_shared<Texels>(device, size)).handle();
}

void createView(Context &, Device &, const ze_image_desc_t &desc, Image &image,
                ze_image_handle_t &handle) {
    require(sizeOf(desc) == image.texels->size, ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT);
    handle = Image::create(desc, image.texels).handle();
}

void getMemoryProperties(Image &image, ze_image_memory_properties_exp_t &properties) {
    properties.size = image.texels->size;
    properties.rowPitch = image.rowPitch;
    properties.slicePitch = image.slicePitch;
}

void getAllocation(Context &, Image &image, ze_image_allocation_ext_properties_t &properties) {
    requireOnlyChained(properties.pNext, {});
    properties.id = reinterpret_cast<uintptr_t>(image.texels.get());
}

// Every image is always resident on every device.
void changeResidency(Context &, Device &, Image &) {}

void createSampler(Context &, Device &, const ze_sampler_desc_t &desc,
                   ze_sampler_handle_t &handle) {
    requireSupport(hasImages());
    require(desc.addressMode <= ZE_SAMPLER_ADDRESS_MODE_MIRROR &&
                desc.filterMode <= ZE_SAMPLER_FILTER_MODE_LINEAR,
            ZE_RESULT_ERROR_INVALID_ENUMERATION);
    handle = Sampler::create(desc).handle();
}

} // namespace

Image::Image(const ze_image_desc_t &desc, std::shared_ptr<Texels> texels)
    : type(desc.type), format(desc.format), extent(extentOf(desc)), texel(texelSize(format)),
      rowPitch(texel * extent[0]), slicePitch(rowPitch * extent[1]), texels(std::move(texels)) {}

Image::~Image() {
    if (id && !opencl::closed())
        icd->clReleaseMemObject(id);
}

ze_image_region_t Image::checked(const ze_image_region_t *region) const {
    if (!region)
        return whole();
    const auto fits = [](uint64_t origin, uint32_t size, uint32_t side) {
        return size > 0 && origin + size <= side;
    };
    require(fits(region->originX, region->width, extent[0]) &&
            fits(region->originY, region->height, extent[1]) &&
            fits(region->originZ, region->depth, extent[2]));
    return *region;
}

Copy::Side Image::at(const ze_image_region_t &region) {
    const size_t offset =
        region.originX * texel + region.originY * rowPitch + region.originZ * slicePitch;
    return {texels->pages.get() + offset, rowPitch, slicePitch, keep(*this)};
}

cl_mem Image::forKernel() {
    if (id)
        return id;
    const auto channels = openclFormat(format);
    require(channels.has_value(), ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT);
    const cl_context context = opencl::open()->context;
    constexpr cl_mem_flags inPlace = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
    cl_image_desc desc = openclDescription(*this);
    if (type == ZE_IMAGE_TYPE_BUFFER) {
        desc.buffer =
            icd->clCreateBuffer(context, inPlace, texels->size, texels->pages.get(), nullptr);
        id = icd->clCreateImage(context, 0, &*channels, &desc, nullptr, nullptr);
        icd->clReleaseMemObject(desc.buffer);
    } else {
        id = icd->clCreateImage(context, inPlace, &*channels, &desc, texels->pages.get(), nullptr);
    }
    require(id, ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT);
    return id;
}

Sampler::~Sampler() {
    if (id && !opencl::closed())
        icd->clReleaseSampler(id);
}

cl_sampler Sampler::forKernel() {
    // In the order of Level Zero's modes, whose plain clamp is to the edge.
    constexpr cl_addressing_mode modes[] = {CL_ADDRESS_NONE, CL_ADDRESS_REPEAT,
                                            CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                            CL_ADDRESS_MIRRORED_REPEAT};
    const bool linear = desc.filterMode == ZE_SAMPLER_FILTER_MODE_LINEAR;
    if (!id)
        id = icd->clCreateSampler(opencl::open()->context, desc.isNormalized != 0,
                                  modes[desc.addressMode],
                                  linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, nullptr);
    requireSupport(id);
    return id;
}

Pin bindImage(Argument &argument, const void *handle) { return bind<Image>(argument, handle); }

Pin bindSampler(Argument &argument, const void *handle) { return bind<Sampler>(argument, handle); }

Entries imageEntries() {
    return {
        ENTRY(zeDeviceGetImageProperties, getLimits),
        ENTRY(zeImageGetProperties, getProperties),
        ENTRY(zeImageCreate, create),
        ENTRY(zeImageDestroy, Image::destroy),
        ENTRY(zeImageViewCreateExt, createView),
        ENTRY(zeImageViewCreateExp, createView),
        ENTRY(zeImageGetMemoryPropertiesExp, getMemoryProperties),
        ENTRY(zeImageGetAllocPropertiesExt, getAllocation),
        ENTRY(zeContextMakeImageResident, changeResidency),
        ENTRY(zeContextEvictImage, changeResidency),
        ENTRY(zeSamplerCreate, createSampler),
        ENTRY(zeSamplerDestroy, Sampler::destroy),
    };
}

} // namespace device
